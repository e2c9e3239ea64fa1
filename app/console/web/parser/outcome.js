// What a rule has made of each sample line.
import { html } from "../common/dom.js";
import { count, counted, sentence } from "../common/format.js";
import { scrollingTable, sqlCells, sqlHeads } from "../common/table.js";

/** @param {ParsingJob} job */
export function outcomeSummary({ results }) {
  const parsed = results.filter(({ row }) => row).length;
  const health = parsed === results.length ? "healthy" : "warning";
  return html(
    "span",
    { class: `pill ${health}` },
    `${count(parsed)} of ${counted(results.length, "line")} parsed`,
  );
}

/**
 * @param {ParsingJob} job
 * @param {string[]} lines
 */
export function outcomeTable({ columns, results }, lines) {
  const rows = results.map(({ row, reason = "" }, index) => {
    const cells = row
      ? sqlCells(columns, row)
      : [
          html(
            "td",
            { class: "unparsed", colspan: columns.length },
            html("b", {}, sentence(reason)),
            " ",
            !reason.includes(lines[index]) && lines[index],
          ),
        ];
    return html("tr", {}, html("td", { class: "number muted" }, String(index + 1)), ...cells);
  });
  const box = scrollingTable(
    "Parsed lines",
    [html("th", { scope: "col", class: "number line-number" }, "Line"), ...sqlHeads(columns)],
    rows,
  );
  box.classList.add("sql-rows");
  return box;
}
