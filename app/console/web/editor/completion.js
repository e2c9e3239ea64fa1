// The list of suggestions, which opens while the user types and on Ctrl-Space.
import { html } from "../common/dom.js";
import { suggest } from "./suggestions.js";

/** @import { Vocabulary } from "./suggestions.js" */

/**
 * @param {CodeMirror.Editor} editor
 * @param {Vocabulary} vocabulary
 * @returns {CodeMirror.Hints}
 */
function hints(editor, vocabulary) {
  const cursor = editor.indexFromPos(editor.getCursor());
  const { start, end, typed, suggestions } = suggest(editor.getValue(), cursor, vocabulary);
  // After a whole word, Enter must begin a new line and not choose a longer word.
  const isWhole =
    editor.getValue()[start] !== "'" &&
    suggestions.some(({ text }) => text.toLowerCase() === typed.toLowerCase());
  const list = (isWhole ? [] : suggestions).map(({ name, text, detail }) => ({
    text,
    /** @param {HTMLElement} item */
    render: (item) => item.append(html("span", {}, name), html("small", {}, detail)),
  }));
  return { list, from: editor.posFromIndex(start), to: editor.posFromIndex(end) };
}

/**
 * @param {CodeMirror.Editor} editor
 * @param {Vocabulary} vocabulary It is read anew for each list.
 */
export function enableCompletion(editor, vocabulary) {
  const open = () =>
    editor.showHint({ hint: () => hints(editor, vocabulary), completeSingle: false });
  editor.addKeyMap({ "Ctrl-Space": open });
  editor.on("inputRead", (_, { origin }) => {
    const { line, ch } = editor.getCursor();
    const isWorthAList = /([A-Za-z_]\w+|[A-Za-z_`]\w*\.|[(,=\s]')$/.test(
      editor.getLine(line).slice(0, ch),
    );
    if (origin === "+input" && isWorthAList && !editor.state.completionActive) {
      open();
    }
  });
}
