// The operators of a job, as its author would name them.
import { inform } from "../common/dialog.js";
import { html } from "../common/dom.js";
import * as format from "../common/format.js";

/** Steps that the planner adds to spread the work, and that nothing in the SQL asks for. */
const INTERNAL = new Set(["exchange", "pre-reduce", "group keys", "distinct values"]);

/** @type {Record<string, string>} */
const LABELS = { source: "Read", sink: "Write", "lookup-join": "Look up", calc: "Compute" };

/** @typedef {{operator: Operator, id: number, inputs: number[], members: number[]}} Step */

/** @param {Operator} operator */
export function operatorTitle({ name, table }) {
  const label = LABELS[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("-", " ");
  return table ? `${label} ${table}` : label;
}

/**
 * The description, less the table's name, which the title has.
 * @param {Operator} operator
 */
export function operatorSummary({ description, table }) {
  const opening = `${table} (`;
  return description.startsWith(opening)
    ? description.slice(opening.length).replace(")", "")
    : description;
}

/**
 * Folds each internal operator into the first step that reads it, so that its time still counts.
 * @param {Operator[]} operators Each after its inputs.
 * @param {(operator: Operator) => boolean} mustShow
 * @returns {Step[]}
 */
export function foldInternalSteps(operators, mustShow) {
  /** @type {Step[]} */
  const steps = [];
  /** @type {{sources: number[], unclaimed: number[]}[]} */
  const outputs = [];
  for (const operator of operators) {
    const { id } = operator;
    const inputs = [...new Set(operator.inputs.flatMap((input) => outputs[input].sources))];
    const members = [id, ...operator.inputs.flatMap((input) => outputs[input].unclaimed.splice(0))];
    if (INTERNAL.has(operator.name) && !mustShow(operator)) {
      outputs[id] = { sources: inputs, unclaimed: members };
    } else {
      outputs[id] = { sources: [id], unclaimed: [] };
      steps.push({ operator, id, inputs, members });
    }
  }
  return steps;
}

/** @param {Operator} operator */
export function showOperator(operator) {
  const {
    lookup_hits: hits = 0,
    lookup_misses: misses = 0,
    lookup_requests: requests = 0,
  } = operator;
  /** @type {[string, number | undefined, (value: format.Figure) => string][]} */
  const figures = [
    ["Rows in", operator.rows_in, format.count],
    ["Rows out", operator.rows_out, format.count],
    ["Bytes in", operator.bytes_in, format.bytes],
    ["Bytes out", operator.bytes_out, format.bytes],
    ["Busy", operator.busy_ms, format.duration],
    ["Waiting for a server", operator.blocked_ms, format.duration],
    ["Entries in its state", operator.state_entries, format.count],
    ["Size of its state", operator.state_bytes, format.bytes],
    ["Dead letters", operator.dead_letters, format.count],
    ["Late rows", operator.late_rows, format.count],
    ["Lookups found in the cache", hits / (hits + misses), format.percent],
    ["Time per request", requests && (operator.lookup_ms ?? 0) / requests, format.duration],
  ];
  const rows = figures
    .filter(([, value]) => value)
    .flatMap(([label, value, show]) => [html("dt", {}, label), html("dd", {}, show(value))]);
  inform(
    operatorTitle(operator),
    html(
      "p",
      { class: "muted" },
      `#${operator.id} ${operator.name} in the plan. Figures are totals of this run.`,
    ),
    operator.description && html("pre", { class: "inset" }, operator.description),
    operator.top_key &&
      html(
        "p",
        {},
        "The commonest key, ",
        html("code", {}, operator.top_key.key),
        `, has ${format.percent(operator.top_key.share)} of the rows.`,
      ),
    html("dl", {}, ...rows),
  );
}
