// A script's errors: underlined in the editor, and listed below it.
import { html, patch } from "../common/dom.js";
import { sentence } from "../common/format.js";
import { icon } from "../common/icons.js";
import { tokenize } from "./language.js";

/**
 * The token at a problem's position. At the end of a line or of the script, the one before it.
 * @param {CodeMirror.Editor} editor
 * @param {Problem} problem
 */
function rangeOf(editor, { line: lineNumber = 1, column = 1 }) {
  const line = Math.min(lineNumber - 1, editor.lastLine());
  // The server counts characters, and the editor UTF-16 units.
  const ch = [...editor.getLine(line)].slice(0, column - 1).join("").length;
  const index = editor.indexFromPos({ line, ch });
  const token = tokenize(editor.getValue()).findLast(({ start }) => start <= index);
  return {
    from: editor.posFromIndex(token?.start ?? index),
    to: editor.posFromIndex(token?.end ?? index),
  };
}

export class Problems {
  /** @type {CodeMirror.TextMarker[]} */
  #marks = [];

  /** @param {CodeMirror.Editor} editor */
  constructor(editor) {
    this.editor = editor;
    this.element = html("div", { class: "problems", role: "status", "aria-label": "Problems" });
  }

  /**
   * @param {Problem[]} problems
   * @param {string} otherwise What to say if there are none.
   */
  show(problems, otherwise = "") {
    this.#marks.splice(0).forEach((mark) => mark.clear());
    const items = problems.map((problem) => this.#mark(problem));
    const verdict =
      items.length === 0 &&
      otherwise &&
      html("p", { class: "problem valid" }, icon("check"), otherwise);
    const cursorBottom = this.editor.cursorCoords(true, "window").bottom;
    const isCovered = () => cursorBottom > this.element.getBoundingClientRect().top;
    const wasCovered = isCovered();
    patch(this.element, ...items, verdict);
    // A list that grows must not hide the line that is being typed.
    if (isCovered() && !wasCovered) {
      this.editor.refresh();
      this.editor.scrollIntoView(null);
    }
  }

  /** @param {Problem} problem */
  #mark(problem) {
    const { message, hint, line, column } = problem;
    const text = html(
      "span",
      {},
      sentence(message),
      hint && html("span", { class: "muted" }, ` ${/[.?!]$/.test(message) ? "" : "— "}${hint}`),
    );
    if (!line) {
      return html("p", { class: "problem" }, icon("error"), text);
    }
    const { from, to } = rangeOf(this.editor, problem);
    const title = [sentence(message), hint].filter(Boolean).join("\n");
    this.#marks.push(
      this.editor.markText(from, to, { className: "underlined", attributes: { title } }),
    );
    const onclick = () => {
      this.editor.focus();
      this.editor.setSelection(from, to);
    };
    return html(
      "button",
      { type: "button", class: "problem", onclick },
      icon("error"),
      html("code", {}, `${line}:${column ?? 1}`),
      text,
    );
  }
}
