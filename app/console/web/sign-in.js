// The page that asks for the token.
import { storeToken } from "./common/api.js";
import { html, setTitle } from "./common/dom.js";
import { themeSwitch } from "./common/theme.js";
import { button, field, problemNotice } from "./common/widgets.js";

/**
 * @param {() => void} onToken
 * @param {Problem[]} problems Why the user is here again.
 */
export function showSignIn(onToken, problems) {
  const token = html("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    pattern: String.raw`\s*[!-~]+\s*`,
    title: "Letters, digits and punctuation",
  });

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    storeToken(token.value.trim());
    onToken();
  }
  const help =
    "The server's WEIR_TOKEN, or the one in the file that it named when it started. It is kept until this tab closes.";
  const form = html(
    "form",
    { class: "card", onsubmit },
    html("img", { src: "console/icon.svg", alt: "", width: 44, height: 44 }),
    html(
      "div",
      {},
      html("h1", {}, "Sign in to weir"),
      html("p", { class: "muted" }, "Write, run and watch streaming SQL."),
    ),
    problems.length > 0 && html("div", { role: "alert" }, problemNotice(problems)),
    field("Access token", token, help),
    button("Sign in", { type: "submit", class: "primary" }),
  );
  setTitle("Sign in");
  document.body.replaceChildren(html("main", { class: "sign-in" }, form, themeSwitch));
  token.focus();
}
