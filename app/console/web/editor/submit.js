// The dialogs that submit a new job and update an existing one.
import { ApiError, call } from "../common/api.js";
import { ask } from "../common/dialog.js";
import { html } from "../common/dom.js";
import { sentence } from "../common/format.js";
import { field, notice, options, textInput } from "../common/widgets.js";
import { dropDraft } from "./draft.js";
import { knownBrokers, queryWithoutOutput, withOutput } from "./output.js";

/**
 * @typedef {object} Submission
 * @property {string} sql
 * @property {Relation[]} tables
 * @property {Config} config
 */

/**
 * Asks where a bare query is to write. A script that writes already needs no fields.
 * @param {Submission} submission
 * @param {string} name
 * @param {string} [jid]
 * @returns {{fields: HTMLElement[], finishedSql: () => Promise<string>}}
 */
function outputForm({ sql, tables, config }, name, jid) {
  if (!queryWithoutOutput(sql)) {
    return { fields: [], finishedSql: async () => sql };
  }
  const brokers = knownBrokers(sql, config);
  const topic = textInput({
    required: true,
    pattern: String.raw`[\w.\-]{1,249}`,
    title: "Letters, digits, dots, dashes and underscores",
    value: `${name.replace(/[^\w.-]+/g, "-") || "query"}-results`,
  });
  const topicField = field(
    "Output topic",
    topic,
    "Each row becomes a JSON record. If the result updates, each change becomes one, in Debezium's form. The topic must exist, unless the cluster creates topics on demand.",
  );
  const kind = html(
    "select",
    { onchange: showTopic },
    ...(brokers ? options([["kafka", "A Kafka topic"]]) : []),
    ...options([["nowhere", "Nowhere: only measure the query"]]),
  );
  function showTopic() {
    topic.disabled = kind.value !== "kafka";
    topicField.hidden = topic.disabled;
  }
  showTopic();
  const explanation =
    "Your script ends in a query, and a job must write its rows somewhere. The table that you choose here is added to the job's SQL. For any other, declare it and use INSERT INTO.";
  return {
    fields: [notice("info", explanation), field("Write the rows to", kind), topicField],
    finishedSql: () =>
      withOutput(
        sql,
        brokers && !topic.disabled ? { topic: topic.value, brokers } : null,
        tables,
        jid,
      ),
  };
}

/**
 * @param {Submission} submission
 * @param {string} suggestedName
 */
export function submitJob(submission, suggestedName) {
  const name = textInput({ required: true, maxlength: 80, value: suggestedName });
  const output = outputForm(submission, suggestedName);
  ask({
    title: "Submit the job",
    content: [field("Job name", name, "It cannot be changed later."), ...output.fields],
    verb: "Submit and start",
    action: async () => {
      /** @type {{jid: string}} */
      const { jid } = await call("POST", "jobs", {
        name: name.value.trim(),
        sql: await output.finishedSql(),
      });
      dropDraft(undefined);
      location.hash = `#/jobs/${jid}`;
    },
  });
}

/**
 * @param {Job} job
 * @param {{sql: string, allowNonRestoredState?: boolean}} version
 */
async function storeVersion({ jid }, version) {
  await call("PUT", `jobs/${jid}`, version);
  dropDraft(jid);
  location.hash = `#/jobs/${jid}`;
}

/**
 * The hint lists all operators, and marks with "!" those whose state does not carry over.
 * @param {Problem} problem
 */
function lostParts({ message, hint = "" }) {
  const marked = [...hint.matchAll(/^! (drops|starts empty)? *(.*)/gm)];
  return marked.length > 0
    ? marked.map(([, fate, part]) => (fate ? `${fate}: ${part}` : part))
    : [`${message}\n${hint}`];
}

/**
 * @param {Job} job
 * @param {string} sql
 * @param {Problem[]} losses
 */
function offerStateLoss(job, sql, losses) {
  ask({
    title: "This edit would lose state",
    content: [
      html(
        "p",
        {},
        "Nothing has changed yet. Part of what the job remembers does not fit the new SQL:",
      ),
      html(
        "ul",
        { class: "inset" },
        ...losses.flatMap(lostParts).map((part) => html("li", {}, sentence(part))),
      ),
      notice(
        "warning",
        "If you go on, those steps start empty: their counts, open windows and joined rows begin again from where the job now is.",
      ),
    ],
    verb: "Update and lose that state",
    isDangerous: true,
    action: () => storeVersion(job, { sql, allowNonRestoredState: true }),
  });
}

/**
 * @param {Submission} submission
 * @param {Job} job
 */
export function updateJob(submission, job) {
  const output = outputForm(submission, job.name, job.jid);
  ask({
    title: `Update ${job.name}?`,
    content: [
      html(
        "p",
        {},
        "The job stops after a last checkpoint, and goes on from there with the new SQL. The earlier versions are kept.",
      ),
      ...output.fields,
    ],
    verb: "Update and run",
    action: async () => {
      const sql = await output.finishedSql();
      await storeVersion(job, { sql }).catch((error) => {
        if (!(error instanceof ApiError && error.status === 409)) {
          throw error;
        }
        offerStateLoss(job, sql, error.problems);
      });
    },
  });
}
