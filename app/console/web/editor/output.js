// Turns a script that ends in a query into a job, by giving the query somewhere to write.
import { ApiError, call } from "../common/api.js";
import { optionValue, quoteName, statements, tokenize } from "./language.js";

/** @import { Token } from "./language.js" */

/** @param {Token[]} statement */
function isQuery([first]) {
  return ["SELECT", "WITH", "VALUES", "TABLE", "("].includes(first.text.toUpperCase());
}

/**
 * The last query of a script that writes nothing.
 * @param {string} sql
 */
export function queryWithoutOutput(sql) {
  const all = statements(tokenize(sql));
  const writes = all.some((statement) =>
    statement.some(({ text }) => text.toUpperCase() === "INSERT"),
  );
  return writes ? undefined : all.findLast(isQuery);
}

/**
 * The brokers that the script's tables use, or else the server's own.
 * @param {string} sql
 * @param {Config} config
 */
export function knownBrokers(sql, config) {
  const ofServer = config.variables?.includes("KAFKA_BOOTSTRAP") ? "${KAFKA_BOOTSTRAP}" : undefined;
  return optionValue(tokenize(sql), "properties.bootstrap.servers") ?? ofServer;
}

/**
 * Other queries become views, since a job has nobody to show their rows to.
 * @param {string} sql
 * @param {string} table
 * @param {Record<string, string>} options
 */
function writingTo(sql, table, options) {
  const lines = Object.entries(options).map(
    ([key, value]) => `    '${key}' = '${value.replaceAll("'", "''")}'`,
  );
  const queries = statements(tokenize(sql)).filter(isQuery);
  return queries.reduceRight((text, [{ start }], index) => {
    const head =
      index === queries.length - 1
        ? `CREATE TABLE ${quoteName(table)} WITH (\n${lines.join(",\n")}\n) AS\n`
        : `CREATE VIEW query_${index + 1} AS\n`;
    return text.slice(0, start) + head + text.slice(start);
  }, sql);
}

/**
 * The options by which the script's first Kafka table reaches its cluster, but for a reader's own.
 * @param {string} sql
 */
function connectionOptions(sql) {
  const table =
    statements(tokenize(sql)).find((statement) =>
      optionValue(statement, "properties.bootstrap.servers"),
    ) ?? [];
  const keys = table.flatMap(
    ({ text }) => /^'(properties\.(?:security|sasl|ssl)\..*)'$/.exec(text)?.[1] ?? [],
  );
  return Object.fromEntries(keys.map((key) => [key, optionValue(table, key) ?? ""]));
}

/**
 * @param {string} sql
 * @param {{topic: string, brokers: string} | null} destination Null discards the rows.
 * @param {Relation[]} tables Those that the script has.
 * @param {string | undefined} jid
 */
export async function withOutput(sql, destination, tables, jid) {
  let table = destination?.topic.replace(/\W/g, "_") ?? "discarded";
  while (tables.some(({ name }) => name === table)) {
    table += "_out";
  }
  if (destination === null) {
    return writingTo(sql, table, { connector: "blackhole" });
  }
  const kafka = {
    connector: "kafka",
    topic: destination.topic,
    "properties.bootstrap.servers": destination.brokers,
    ...connectionOptions(sql),
  };
  /** @type {Problem[]} */
  let problems = [];
  // Plain JSON cannot say that a row has changed, so the server refuses it for such a query.
  for (const format of ["json", "debezium-json"]) {
    const job = writingTo(sql, table, { ...kafka, format });
    ({ problems } = /** @type {Validation} */ (
      await call("POST", "sql/validate", { sql: job, jid })
    ));
    if (problems.length === 0) {
      return job;
    }
  }
  // Their positions are in a text that the user has not seen.
  throw new ApiError(
    400,
    problems.map(({ message, hint }) => ({ message, hint })),
  );
}
