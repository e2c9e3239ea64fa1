// The tabs of a job that are tables.
import { get } from "../common/api.js";
import { html, patch } from "../common/dom.js";
import * as format from "../common/format.js";
import { Pager, table } from "../common/table.js";
import { emptyState, loading } from "../common/widgets.js";

/** @import { Child } from "../common/dom.js" */

const NOTABLY_BEHIND_MS = 10000;
const REJECT_KINDS = {
  dead_letter: ["Dead letter", "warning"],
  late_row: ["Late row", "inactive"],
  poison: ["Poison record", "failing"],
};

/**
 * @param {(job: Job, report: JobReport) => Child[] | Promise<Child[]>} content
 * @returns {JobPanel}
 */
function panel(content) {
  const element = html("section", { class: "card" }, loading());
  return {
    element,
    update: async (job, report) => patch(element, ...(await content(job, report))),
  };
}

/** @param {string} text */
function introduction(text) {
  return html("p", { class: "card-head muted" }, text);
}

/**
 * @param {Split} split
 * @param {number} amount
 */
function inUnitOf(split, amount) {
  return split.unit === "bytes" ? format.bytes(amount) : format.count(amount);
}

/**
 * @param {Split} split
 * @param {number} newest The highest watermark of all.
 */
function progress({ idle, watermark }, newest) {
  const behindMs = newest - (watermark ?? newest);
  if (!idle && behindMs >= NOTABLY_BEHIND_MS) {
    return html("span", { class: "pill warning" }, `${format.duration(behindMs)} behind`);
  }
  return html("span", { class: `pill ${idle ? "inactive" : "healthy"}` }, idle ? "Idle" : "Active");
}

export function partitionsPanel() {
  const pager = new Pager(200, () => patch(partitions.element, ...content()));
  /** @type {Split[]} */
  let splits = [];

  function content() {
    if (splits.length === 0) {
      return [
        emptyState("topics", "No partitions", "The job is not reading any partition or file."),
      ];
    }
    const newest = splits.reduce(
      (most, { watermark }) => Math.max(most, watermark ?? most),
      -Infinity,
    );
    return [
      introduction(
        "A watermark is the event time up to which a partition is taken to be complete. A window closes once all partitions that are not idle have passed its end.",
      ),
      table(
        "Partitions",
        [
          { title: "Table", cell: (split) => split.table },
          { title: "Partition or file", class: "text", cell: (split) => split.name },
          { title: "Position", class: "number", cell: (split) => inUnitOf(split, split.position) },
          { title: "Lag", class: "number", cell: (split) => inUnitOf(split, split.lag) },
          {
            title: "Watermark",
            class: "number",
            cell: (split) => format.dateTime(split.watermark),
          },
          { title: "Progress", cell: (split) => progress(split, newest) },
        ],
        pager.visible(splits),
        (split) => `${split.table} ${split.name}`,
      ),
      pager.footer(splits.length),
    ];
  }
  const partitions = panel((_, report) => {
    splits = report.splits;
    return content();
  });
  return partitions;
}

export function checkpointsPanel() {
  return panel((_, { checkpoints: { completed, resumed_from: resumedFrom, history } }) => {
    const purpose =
      "A checkpoint saves the job's progress and makes its output visible. After a crash the job goes on from the last one.";
    if (history.length === 0) {
      return [emptyState("save", "No checkpoint in this run", purpose)];
    }
    const origin = resumedFrom ? `, since it resumed from number ${resumedFrom}` : "";
    return [
      introduction(`${purpose} This run has completed ${format.count(completed)}${origin}.`),
      table(
        "Checkpoints",
        [
          { title: "Number", cell: ({ id }) => String(id) },
          { title: "Completed", cell: ({ time }) => format.dateTime(time) },
          {
            title: "Took",
            class: "number",
            cell: (checkpoint) => format.duration(checkpoint.duration_ms),
          },
          { title: "Size", class: "number", cell: ({ bytes }) => format.bytes(bytes) },
        ],
        history,
        ({ id }) => id,
      ),
    ];
  });
}

/** @param {Reject} reject */
function origin({ source, split, offset, operator }) {
  const place = [split, offset !== undefined && `offset ${offset}`].filter(Boolean).join(", ");
  return html("div", {}, source ?? operator, html("p", { class: "muted" }, place));
}

/** @param {Reject} reject */
function reasonAndRecord({ reason, field, record }) {
  return html(
    "div",
    {},
    field && html("code", {}, `${field}: `),
    format.sentence(reason),
    record && html("pre", { class: "inset" }, record),
  );
}

export function rejectsPanel() {
  return panel(
    (_, { rejects, dead_letters: dead = 0, late_rows: late = 0, parse_failures: unparsed = 0 }) => {
      const meaning =
        "A dead letter is a record that could not be read or processed. A late row came after its window had closed.";
      if (rejects.length + dead + late + unparsed === 0) {
        return [emptyState("check", "No bad or late rows in this run", meaning)];
      }
      const totals = `${format.counted(dead, "dead letter")}, ${format.counted(late, "late row")} and ${format.counted(unparsed, "parse failure")}`;
      return [
        introduction(`${meaning} This run has had ${totals}.`),
        rejects.length > 0 &&
          table(
            "The latest bad and late rows",
            [
              { title: "Time", cell: ({ time }) => format.dateTime(time) },
              {
                title: "Kind",
                cell: ({ kind }) =>
                  html("span", { class: `pill ${REJECT_KINDS[kind][1]}` }, REJECT_KINDS[kind][0]),
              },
              { title: "From", cell: origin },
              { title: "Reason and record", class: "text", cell: reasonAndRecord },
            ],
            rejects,
            (reject) => JSON.stringify([reject.time, reject.split, reject.offset]),
          ),
      ];
    },
  );
}

/** @param {AbortSignal} signal */
export function failuresPanel(signal) {
  return panel(async ({ jid }) => {
    /** @type {{exceptionHistory: {entries: {exceptionName: string, stacktrace: string, timestamp: number}[]}}} */
    const {
      exceptionHistory: { entries },
    } = await get(`jobs/${jid}/exceptions`, signal);
    if (entries.length === 0) {
      return [emptyState("check", "No failures", "If the job fails, the cause appears here.")];
    }
    return [
      introduction(
        "The job restarts by itself after a fault that may pass, but not after an error in its data.",
      ),
      table(
        "Failures",
        [
          { title: "Time", cell: ({ timestamp }) => format.dateTime(timestamp) },
          { title: "Kind", cell: ({ exceptionName }) => html("code", {}, exceptionName) },
          { title: "Cause", class: "text", cell: ({ stacktrace }) => format.sentence(stacktrace) },
        ],
        entries,
        ({ timestamp }) => timestamp,
      ),
    ];
  });
}
