// The tables and views of the script, beside the editor.
import { html } from "../common/dom.js";
import { button, emptyState, linkButton } from "../common/widgets.js";

const EXAMPLE = `-- A table says where rows come from. This one makes them up.
CREATE TABLE orders (
    product_id INT,
    amount     INT,
    ordered_at AS PROCTIME()
) WITH (
    'connector' = 'datagen',
    'rows-per-second' = '50',
    'fields.product_id.min' = '1',
    'fields.product_id.max' = '5',
    'fields.amount.min' = '5',
    'fields.amount.max' = '200'
);

-- A query on a stream never ends. Its result is updated as rows arrive.
SELECT product_id, COUNT(*) AS orders, SUM(amount) AS revenue
FROM orders
GROUP BY product_id;
`;

/**
 * @param {Config} config
 * @param {(sql: string) => void} useExample
 */
export function firstSteps(config, useExample) {
  return emptyState(
    "code",
    "Where to begin",
    "A topic's DDL can be made from its records. The example needs no data.",
    config["has-kafka"] && linkButton("Pick a topic", "#/topics", "topics"),
    button("Use an example", { onclick: () => useExample(EXAMPLE) }),
  );
}

/** @param {Relation[]} tables */
export function outline(tables) {
  if (tables.length === 0) {
    return [emptyState("table", "No tables yet", "Those that the script declares appear here.")];
  }
  return tables.map(({ name, kind, columns }) =>
    html(
      "details",
      { "data-key": name, open: tables.length <= 2 },
      html("summary", {}, html("b", {}, name), html("small", {}, kind)),
      html(
        "dl",
        {},
        ...columns.flatMap((column) => [
          html("dt", { title: column.name }, column.name),
          html("dd", { title: column.type }, column.type),
        ]),
      ),
    ),
  );
}
