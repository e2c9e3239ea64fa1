// What could stand at the cursor.
import {
  KEYWORDS,
  TYPES,
  isComment,
  optionValue,
  quoteName,
  statements,
  tokenize,
  unquote,
} from "./language.js";

/** @import { Token } from "./language.js" */
/** @typedef {{reference: Reference, tables: Relation[]}} Vocabulary */
/** @typedef {{name: string, text: string, detail?: string}} Suggestion */

const MOST_SUGGESTIONS = 60;

/**
 * The options that a WITH clause may have, given its connector and its formats.
 * @param {Token[]} statement
 * @param {Reference} reference
 * @returns {Name[]}
 */
function tableOptions(statement, { connectors, formats }) {
  const connector = connectors.find(({ name }) => name === optionValue(statement, "connector"));
  const formatOptions = ["", "key.", "value."].flatMap((prefix) => {
    const format = formats.find(({ name }) => name === optionValue(statement, `${prefix}format`));
    return (format?.options ?? []).map((option) => ({ ...option, name: prefix + option.name }));
  });
  return [
    { name: "connector", help: "What the table reads or writes." },
    ...(connector?.options ?? []),
    ...formatOptions,
  ];
}

/**
 * @param {Token[]} statement
 * @param {Token[]} before The statement's tokens before the string.
 * @param {Reference} reference
 * @returns {Name[]}
 */
function namesInString(statement, before, reference) {
  const words = before.map(({ text }) => text.toUpperCase());
  const isSetting = words[0] === "SET" || words[0] === "RESET";
  const opening = words.lastIndexOf("(");
  if (!isSetting && (words[opening - 1] !== "WITH" || words.includes(")", opening))) {
    return [];
  }
  const keys = isSetting ? reference.settings : tableOptions(statement, reference);
  if (words.at(-1) !== "=") {
    return keys;
  }
  const key = unquote(before[before.length - 2].text);
  if (key === "connector") {
    return reference.connectors;
  }
  if (/^((key|value)\.)?format$/.test(key)) {
    return reference.formats;
  }
  return (keys.find(({ name }) => name === key)?.choices ?? []).map((name) => ({ name }));
}

/**
 * @param {Relation[]} tables
 * @returns {Suggestion[]}
 */
function columnsOf(tables) {
  return tables.flatMap((table) =>
    table.columns.map(({ name, type }) => ({ name, text: quoteName(name), detail: type })),
  );
}

/**
 * The table that a statement means by a name or an alias, or else all that it mentions.
 * @param {string | null} qualifier
 * @param {Token[]} statement
 * @param {Relation[]} tables
 */
function tablesMeant(qualifier, statement, tables) {
  const names = statement
    .map(({ text }) => unquote(text))
    .filter((name) => name.toUpperCase() !== "AS");
  const named = tables.filter(
    (table) =>
      table.name === qualifier ||
      names.some((name, index) => name === table.name && names[index + 1] === qualifier),
  );
  const mentioned = tables.filter((table) => names.includes(table.name));
  return [named, mentioned].find((found) => found.length > 0) ?? tables;
}

/**
 * @param {Token[]} statement
 * @param {Token[]} before The statement's tokens before the word.
 * @param {Vocabulary} vocabulary
 * @returns {Suggestion[]}
 */
function wordsAfter(statement, before, { reference, tables }) {
  const previous = before.at(-1)?.text.toUpperCase() ?? "";
  if (previous === ".") {
    return columnsOf(tablesMeant(unquote(before.at(-2)?.text ?? ""), statement, tables));
  }
  const columns = columnsOf(tablesMeant(null, statement, tables));
  const relations = tables.map(({ name, kind }) => ({ name, text: quoteName(name), detail: kind }));
  const wantsTable = ["FROM", "JOIN", "INTO", "TABLE"].includes(previous);
  return [
    ...(wantsTable ? [...relations, ...columns] : [...columns, ...relations]),
    ...KEYWORDS.map((name) => ({ name, text: name })),
    ...TYPES.map((name) => ({ name, text: name })),
    ...reference.functions
      .filter(({ name }) => /^\w+$/.test(name))
      .map(({ name, help }) => ({ name, text: name, detail: help })),
  ];
}

/**
 * Those that begin with what was typed come first, then those with a part that does.
 * @param {Suggestion[]} suggestions
 * @param {string} typed
 */
function matching(suggestions, typed) {
  const wanted = typed.toLowerCase();
  /** @param {string[]} separators */
  const following = (separators) =>
    suggestions.filter(({ name }) =>
      separators.some((separator) => `^${name.toLowerCase()}`.includes(separator + wanted)),
    );
  const found = [...following(["^"]), ...following(["_", ".", "-"])];
  return [...new Map(found.map((suggestion) => [suggestion.text, suggestion])).values()].slice(
    0,
    MOST_SUGGESTIONS,
  );
}

/**
 * @param {string} sql
 * @param {number} cursor
 * @param {Vocabulary} vocabulary
 * @returns {{start: number, end: number, typed: string, suggestions: Suggestion[]}} What to replace, and with what.
 */
export function suggest(sql, cursor, vocabulary) {
  const last = tokenize(sql.slice(0, cursor)).at(-1);
  const touched = last?.end === cursor ? last.text : "";
  const isInString = touched.startsWith("'") && touched.split("'").length % 2 === 0;
  const isInWord = /^(`[^`]*|[\p{L}_][\p{L}\p{N}_$]*)$/u.test(touched);
  const start = isInString || isInWord ? cursor - touched.length : cursor;
  const typed = sql.slice(start, cursor).replace(/^['`]/, "");
  const rest = isInString ? /^[\w.*-]*'/ : /^\w*`?/;
  const end = cursor + (start < cursor ? (rest.exec(sql.slice(cursor))?.[0].length ?? 0) : 0);
  if (last && touched && isComment(last)) {
    return { start, end, typed, suggestions: [] };
  }

  // A quote that is still open would swallow the rest of the script, so a sign takes its place.
  const all = statements(tokenize(`${sql.slice(0, start)}?${sql.slice(end)}`));
  const statement = all.findLast(([first]) => first.start <= start) ?? [];
  const before = statement.filter((token) => token.end <= start);
  const candidates = isInString
    ? namesInString(statement, before, vocabulary.reference).map(({ name, help }) => ({
        name,
        text: `'${name}'`,
        detail: help,
      }))
    : wordsAfter(statement, before, vocabulary);
  return { start, end, typed, suggestions: matching(candidates, typed) };
}
