// Signs the user in, and shows the page that the address names.
import { ApiError, TOKEN_REFUSED, get, hasToken, problemsOf } from "./common/api.js";
import { html, patch, setTitle } from "./common/dom.js";
import { icon } from "./common/icons.js";
import { themeSwitch } from "./common/theme.js";
import { button, emptyState, linkButton, problemNotice } from "./common/widgets.js";
import { showEditor } from "./editor/page.js";
import { showJobList } from "./jobs/list.js";
import { showJob } from "./jobs/page.js";
import { showParser } from "./parser/page.js";
import { showSignIn } from "./sign-in.js";
import { showTopics } from "./topics/page.js";

/**
 * @typedef {object} Section
 * @property {string} name The first part of its addresses.
 * @property {string} label
 * @property {import("./common/icons.js").IconName} icon
 * @property {(root: HTMLElement, context: PageContext) => void | Promise<void>} show
 * @property {boolean} [isForReaders] Whether the read-only token may use it.
 */

/** @type {Section[]} */
const SECTIONS = [
  {
    name: "jobs",
    label: "Jobs",
    icon: "jobs",
    isForReaders: true,
    show: (root, context) => (context.path[0] ? showJob : showJobList)(root, context),
  },
  { name: "editor", label: "SQL editor", icon: "code", show: showEditor },
  { name: "topics", label: "Topics", icon: "topics", show: showTopics },
  { name: "parser", label: "Parse logs", icon: "parser", show: showParser },
];

let session = new AbortController();
let page = new AbortController();

/** @param {Problem[]} problems */
function signIn(problems = []) {
  session.abort();
  page.abort();
  showSignIn(start, problems);
}

function signOut() {
  sessionStorage.clear(); // Drafts may hold passwords.
  signIn();
}

/**
 * @param {Config} config
 * @param {HTMLElement} navigation
 */
function header(config, navigation) {
  return html(
    "header",
    {},
    html(
      "a",
      { class: "brand", href: "#/jobs", title: `weir ${config["weir-version"]}` },
      html("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }),
      "weir",
    ),
    navigation,
    html(
      "div",
      { class: "actions" },
      config["read-only"] && html("span", { class: "pill inactive" }, "Read-only"),
      themeSwitch,
      button("Sign out", { class: "quiet", icon: "leave", onclick: signOut }),
    ),
  );
}

/** @param {HTMLElement} root */
function showNoSuchPage(root) {
  setTitle("No such page");
  const text = "The address is wrong, or your token may not use it.";
  root.append(
    emptyState("search", "There is no such page", text, linkButton("All jobs", "#/jobs", "jobs")),
  );
}

/**
 * @param {Config} config
 * @param {HTMLElement} navigation
 */
async function route(config, navigation) {
  page.abort();
  page = new AbortController();
  const { signal } = page;
  const [name, ...path] = location.hash.replace(/^#\/?/, "").split("/");
  const sections = SECTIONS.filter((section) => section.isForReaders || !config["read-only"]);
  const current = sections.find((section) => section.name === (name || "jobs"));
  patch(
    navigation,
    ...sections.map((section) =>
      html(
        "a",
        { href: `#/${section.name}`, "aria-current": section === current && "page" },
        icon(section.icon),
        section.label,
      ),
    ),
  );

  const root = html("main");
  document.querySelector("main")?.replaceWith(root);
  scrollTo(0, 0);
  // Pages put these parts into the paths of calls, so a link must not smuggle others in.
  if (!current || !path.every((part) => /^(?!\.\.?$)[\w.-]*$/.test(part))) {
    showNoSuchPage(root);
    return;
  }
  setTitle(current.label);
  try {
    await current.show(root, { config, signal, path });
  } catch (error) {
    root.replaceChildren(problemNotice(problemsOf(error)));
  }
}

async function start() {
  /** @type {Config} */
  let config;
  try {
    config = await get("config");
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 401)) {
      signIn(problemsOf(error));
    }
    return;
  }
  const navigation = html("nav", { "aria-label": "Sections" });
  document.body.replaceChildren(header(config, navigation), html("main"));
  session.abort();
  session = new AbortController();
  addEventListener("hashchange", () => route(config, navigation), { signal: session.signal });
  await route(config, navigation);
}

addEventListener(TOKEN_REFUSED, () =>
  signIn([{ message: "The server does not accept this token." }]),
);
if (hasToken()) {
  start();
} else {
  signIn();
}
