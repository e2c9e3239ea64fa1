// Modal dialogs.
import { html } from "./dom.js";
import { button, errorSlot } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} title
 * @param {Child[]} content
 */
function open(title, ...content) {
  const dialog = html(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    html("h2", {}, title),
    ...content,
  );
  // It belongs to the page, and goes when the user leaves that.
  document.querySelector("main")?.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function inform(title, ...content) {
  const close = button("Close", { autofocus: true, onclick: () => dialog.close() });
  const dialog = open(title, ...content, html("div", { class: "actions" }, close));
}

/**
 * The dialog stays open, with the reason, if `action` fails.
 * @param {object} question
 * @param {string} question.title
 * @param {Child[]} question.content
 * @param {string} question.verb
 * @param {boolean} [question.isDangerous]
 * @param {() => Promise<unknown>} question.action
 */
export function ask({ title, content, verb, isDangerous, action }) {
  const failure = errorSlot();
  const cancel = button("Cancel", { onclick: () => dialog.close() });
  const confirm = button(verb, { type: "submit", class: isDangerous ? "danger" : "primary" });

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    failure.show(null);
    await action().then(() => dialog.close(), failure.show);
    confirm.disabled = false;
  }
  const dialog = open(
    title,
    html(
      "form",
      { onsubmit },
      ...content,
      failure.element,
      html("div", { class: "actions" }, cancel, confirm),
    ),
  );
}
