// CodeMirror, set up for weir's SQL.
import { html } from "../common/dom.js";
import { KEYWORDS, TYPES } from "./language.js";

/** @param {string[]} names */
function lookupTable(names) {
  return Object.fromEntries(names.map((name) => [name.toLowerCase(), true]));
}

/** @param {CodeMirror.StringStream} stream Just past a backquote. */
function quotedName(stream) {
  stream.match(/^[^`]*`?/);
  return "variable-2";
}

const MODE = {
  name: "sql",
  keywords: lookupTable(KEYWORDS),
  builtin: lookupTable(TYPES),
  dateSQL: {},
  backslashStringEscapes: false,
  hooks: { "`": quotedName },
};

/**
 * @param {HTMLElement} parent It must be in the page.
 * @param {string} value
 * @param {CodeMirror.KeyMap} keys
 */
export function createEditor(parent, value, keys) {
  return CodeMirror(parent, {
    value,
    mode: MODE,
    theme: "weir",
    lineNumbers: true,
    matchBrackets: true,
    indentUnit: 4,
    smartIndent: false,
    screenReaderLabel: "SQL",
    placeholder: "-- Declare tables with CREATE TABLE, then write a query.",
    // Tab leaves the editor, as it does any other control.
    extraKeys: {
      Tab: false,
      "Shift-Tab": false,
      "Ctrl-/": "toggleComment",
      "Cmd-/": "toggleComment",
      ...keys,
    },
  });
}

/**
 * SQL in colour, to be read only.
 * @param {string} sql
 */
export function highlighted(sql) {
  const block = html("pre", {
    class: "code cm-s-weir",
    tabindex: 0,
    role: "group",
    "aria-label": "SQL",
  });
  CodeMirror.runMode(sql, MODE, (text, style) =>
    block.append(style ? html("span", { class: `cm-${style}` }, text) : text),
  );
  return block;
}
