// As much of SQL's spelling as the editor needs. It is the server that knows the grammar.

/** @param {string} text */
function words(text) {
  return text.trim().split(/\s+/);
}

export const KEYWORDS = words(`
  ALL ALTER AND ARRAY AS ASC BEGIN BETWEEN BY CASE CAST CONSTRAINT CREATE CROSS CUBE CUMULATE CURRENT
  DESC DESCRIPTOR DISTINCT DROP ELSE END ENFORCED ESCAPE EXCEPT EXECUTE EXISTS FALSE FETCH FILTER
  FOLLOWING FOR FROM FULL FUNCTION GROUP GROUPING HAVING HOP IF IN INNER INSERT INTERSECT INTERVAL
  INTO IS JOIN KEY LATERAL LEFT LIKE LIMIT MATCH_RECOGNIZE METADATA MINUS NATURAL NOT NULL OF OFFSET
  ON OR ORDER OUTER OVER PARTITION PARTITIONED PRECEDING PRIMARY QUALIFY RANGE RIGHT ROLLUP ROW ROWS
  SELECT SESSION SET SIMILAR STATEMENT SYSTEM_TIME TABLE TABLESAMPLE TEMPORARY THEN TO TRUE TUMBLE
  UNBOUNDED UNION UNNEST USING VALUES VIEW VIRTUAL WATERMARK WHEN WHERE WINDOW WITH`);

export const TYPES = words(`
  BIGINT BOOLEAN BYTES CHAR DATE DAY DECIMAL DOUBLE FLOAT HOUR INT INTEGER MAP MINUTE MONTH SECOND
  SMALLINT STRING TIME TIMESTAMP TIMESTAMP_LTZ TINYINT VARCHAR YEAR`);

const RESERVED = new Set([...KEYWORDS, ...TYPES]);

/** A comment, a string, a quoted name, a word or any other sign. The first three may lack an end. */
const TOKEN =
  /--.*|\/\*[^]*?(?:\*\/|$)|'[^']*(?:''[^']*)*'?|`[^`]*(?:``[^`]*)*`?|[\p{L}\p{N}_$]+|\S/gu;

/** @typedef {{text: string, start: number, end: number}} Token */

/**
 * @param {string} sql
 * @returns {Token[]}
 */
export function tokenize(sql) {
  return Array.from(sql.matchAll(TOKEN), ({ 0: text, index: start }) => ({
    text,
    start,
    end: start + text.length,
  }));
}

/** @param {Token} token */
export function isComment({ text }) {
  return text.startsWith("--") || text.startsWith("/*");
}

/**
 * @param {Token[]} tokens
 * @returns {Token[][]} Without comments. Each has its semicolon, if there is one.
 */
export function statements(tokens) {
  /** @type {Token[][]} */
  const found = [[]];
  for (const token of tokens.filter((each) => !isComment(each))) {
    found[found.length - 1].push(token);
    if (token.text === ";") {
      found.push([]);
    }
  }
  return found.filter((statement) => statement.length > 0);
}

/**
 * The text of a string, or the name that a word or a quoted name stands for.
 * @param {string} text
 */
export function unquote(text) {
  const quote = text[0];
  return quote === "'" || quote === "`" ? text.slice(1, -1).replaceAll(quote + quote, quote) : text;
}

/** @param {string} name */
export function quoteName(name) {
  const isPlain = /^[A-Za-z_]\w*$/.test(name) && !RESERVED.has(name.toUpperCase());
  return isPlain ? name : `\`${name.replaceAll("`", "``")}\``;
}

/**
 * The value of the first `'key' = 'value'` among the tokens.
 * @param {Token[]} tokens
 * @param {string} key
 */
export function optionValue(tokens, key) {
  const at = tokens.findIndex(
    ({ text }, index) => text === `'${key}'` && tokens[index + 1]?.text === "=",
  );
  return at >= 0 && tokens[at + 2] ? unquote(tokens[at + 2].text) : undefined;
}
