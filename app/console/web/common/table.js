// Tables of items, and of the rows that SQL gives.
import { html } from "./dom.js";
import { count } from "./format.js";
import { button } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Item
 * @typedef {object} TableColumn
 * @property {Child} title
 * @property {(item: Item) => Child} cell
 * @property {string} [class]
 * @property {"ascending" | "descending"} [sorted]
 */

/**
 * @template Item
 * @param {string} label
 * @param {TableColumn<Item>[]} columns
 * @param {Item[]} items
 * @param {(item: Item) => string | number} keyOf Lets an update find the item's row again.
 */
export function table(label, columns, items, keyOf) {
  const heads = columns.map((column) =>
    html("th", { scope: "col", class: column.class, "aria-sort": column.sorted }, column.title),
  );
  const rows = items.map((item) =>
    html(
      "tr",
      { "data-key": keyOf(item) },
      ...columns.map((column) => html("td", { class: column.class }, column.cell(item))),
    ),
  );
  return scrollingTable(label, heads, rows);
}

/**
 * @param {string} label
 * @param {HTMLElement[]} heads
 * @param {HTMLElement[]} rows
 */
export function scrollingTable(label, heads, rows) {
  return html(
    "div",
    { class: "table-box", "data-key": "table" },
    html(
      "table",
      { "aria-label": label },
      html("thead", {}, html("tr", {}, ...heads)),
      html("tbody", {}, ...rows),
    ),
  );
}

/** @param {Column} column */
function classOf(column) {
  return /^((TINY|SMALL|BIG)?INT(EGER)?|DECIMAL|FLOAT|DOUBLE)\b/.test(column.type)
    ? "number"
    : null;
}

/** @param {Column[]} columns */
export function sqlHeads(columns) {
  return columns.map((column) =>
    html(
      "th",
      { scope: "col", class: classOf(column) },
      html("span", { class: "column-name" }, column.name),
      html("small", { title: column.type }, column.type),
    ),
  );
}

/**
 * @param {Column[]} columns
 * @param {Row} row
 */
export function sqlCells(columns, row) {
  return columns.map((column) => {
    const value = Object.hasOwn(row, column.name) ? row[column.name] : null;
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const content = value === null ? html("span", { class: "null" }, "NULL") : text;
    return html("td", { class: classOf(column), title: text.length > 40 && text }, content);
  });
}

/** Keeps a long list quick by showing its beginning, and more on request. */
export class Pager {
  /**
   * @param {number} pageSize
   * @param {() => void} redraw
   */
  constructor(pageSize, redraw) {
    this.pageSize = pageSize;
    this.shown = pageSize;
    this.redraw = redraw;
  }

  /**
   * @template Item
   * @param {Item[]} items
   */
  visible(items) {
    return items.slice(0, this.shown);
  }

  /** @param {number} total */
  footer(total) {
    const onclick = () => {
      this.shown += this.pageSize;
      this.redraw();
    };
    return (
      total > this.shown &&
      html(
        "div",
        { class: "card-foot", "data-key": "more" },
        `The first ${count(this.shown)} of ${count(total)}`,
        button("Show more", { class: "small", onclick }),
      )
    );
  }
}
