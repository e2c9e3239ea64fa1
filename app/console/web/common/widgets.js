// The small parts that all pages are made of.
import { problemsOf } from "./api.js";
import { html, patch } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/**
 * @param {string} label
 * @param {Attributes & {icon?: IconName}} attributes
 */
export function button(label, { icon: name, ...attributes }) {
  const classes = `button ${attributes.class ?? ""}`;
  return html(
    "button",
    { type: "button", ...attributes, class: classes },
    name && icon(name),
    label,
  );
}

/**
 * @param {string} label
 * @param {string} href
 * @param {IconName} name
 */
export function linkButton(label, href, name, kind = "") {
  return html("a", { class: `button ${kind}`, href }, icon(name), label);
}

let fieldCount = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export function field(label, control, help) {
  control.id = `field-${++fieldCount}`;
  const helpId = `${control.id}-help`;
  if (help) {
    control.setAttribute("aria-describedby", helpId);
  }
  return html(
    "div",
    { class: "field" },
    html("label", { for: control.id }, label),
    control,
    help && html("small", { id: helpId }, help),
  );
}

/** @param {Attributes} attributes */
export function textInput(attributes = {}) {
  return html("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });
}

/**
 * @param {string} label
 * @param {() => void} oninput
 */
export function searchBox(label, oninput) {
  const input = textInput({ type: "search", placeholder: label, "aria-label": label, oninput });
  return {
    element: html("div", { class: "search" }, icon("search"), input),
    /** @param {string} text */
    matches: (text) => text.toLowerCase().includes(input.value.trim().toLowerCase()),
  };
}

/** @param {[value: string, label: string][]} choices */
export function options(choices) {
  return choices.map(([value, label]) => html("option", { value, "data-key": value }, label));
}

/**
 * @param {string} label
 * @param {(isOn: boolean) => void} onChange
 */
export function toggle(label, onChange) {
  const input = html("input", { type: "checkbox", onchange: () => onChange(input.checked) });
  return { input, element: html("label", { class: "toggle" }, input, label) };
}

/**
 * @param {string} title
 * @param {Child} subtitle
 * @param {Child[]} actions
 */
export function pageHead(title, subtitle, ...actions) {
  return html(
    "div",
    { class: "page-head" },
    html("div", {}, html("h1", {}, title), html("p", { class: "muted" }, subtitle)),
    html("div", { class: "actions" }, ...actions),
  );
}

/**
 * @param {string} title
 * @param {Child[]} controls
 */
export function cardHead(title, ...controls) {
  return html("div", { class: "card-head" }, html("h2", {}, title), ...controls);
}

/**
 * @param {IconName} name
 * @param {string} title
 * @param {string} [text]
 * @param {Child[]} actions
 */
export function emptyState(name, title, text, ...actions) {
  return html(
    "div",
    { class: "empty", "data-key": "empty" },
    icon(name),
    html("h3", {}, title),
    text && html("p", {}, text),
    html("div", { class: "actions" }, ...actions),
  );
}

export function loading(text = "Loading…") {
  return html("div", { class: "loading", role: "status", "data-key": "loading" }, text);
}

/**
 * @param {"info" | "check" | "warning" | "error"} kind
 * @param {Child[]} content
 */
export function notice(kind, ...content) {
  return html("div", { class: `notice ${kind}` }, icon(kind), html("div", {}, ...content));
}

/** @param {Problem[]} problems */
export function problemNotice(problems) {
  return notice(
    "error",
    ...problems.flatMap(({ message, hint, line }) => [
      html("p", { class: "message" }, line ? `Line ${line}: ${message}` : sentence(message)),
      hint && html("p", {}, hint),
    ]),
  );
}

/** A place for the latest failure. It takes no room while there is none. */
export function errorSlot() {
  const element = html("div", { class: "slot", role: "alert" });
  return {
    element,
    /** @param {unknown} error Null clears it. */
    show: (error) => patch(element, error !== null && problemNotice(problemsOf(error))),
  };
}
