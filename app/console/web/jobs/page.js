// One job: what is wrong with it, its main figures, and tabs for the rest.
import { ApiError, get } from "../common/api.js";
import { html, patch, setTitle } from "../common/dom.js";
import * as format from "../common/format.js";
import { Tabs } from "../common/tabs.js";
import { poll } from "../common/timing.js";
import { emptyState, errorSlot, linkButton, loading } from "../common/widgets.js";
import { JobActions } from "./actions.js";
import { Charts } from "./charts.js";
import { checkpointsPanel, failuresPanel, partitionsPanel, rejectsPanel } from "./details.js";
import { diagnosisNotices } from "./diagnosis.js";
import { Graph } from "./graph.js";
import { logPanel } from "./log.js";
import { hasEnded, liveMetrics, statusPill } from "./status.js";
import { versionsPanel } from "./versions.js";

/**
 * @param {string} jid
 * @param {AbortSignal} signal
 * @returns {JobPanel}
 */
function overviewPanel(jid, signal) {
  const graph = new Graph();
  const charts = new Charts(signal);
  return {
    element: html("div", { class: "overview" }, graph.element, charts.element),
    async update(job, report) {
      graph.update(job, report);
      charts.update(await get(`jobs/${jid}/history`, signal));
    },
  };
}

/** @param {Job} job */
function heading(job) {
  const { workers } = liveMetrics(job);
  const restarts = job.metrics?.restarts;
  const facts = [
    `Version ${job.version}`,
    job.state === "RUNNING" && `Running for ${format.duration(job.duration)}`,
    hasEnded(job) && job["end-time"] > 0 && `Ended ${format.dateTime(job["end-time"])}`,
    workers && format.counted(workers, "worker"),
    restarts && format.counted(restarts, "restart"),
  ];
  return [
    html(
      "div",
      { class: "title" },
      html("a", { class: "crumb", href: "#/jobs" }, "Jobs"),
      html("h1", {}, job.name),
      statusPill(job),
    ),
    html("p", { class: "muted" }, facts.filter(Boolean).join(" · ")),
  ];
}

/**
 * @param {Job} job
 * @param {JobReport} report
 */
function tiles(job, report) {
  const live = liveMetrics(job);
  const readsFiles =
    report.splits.length > 0 && report.splits.every((split) => split.unit === "bytes");
  const limit = report.memory_limit_bytes;
  const figures = [
    [
      "Records read",
      format.rate(live.records_per_second),
      `${format.short(job.metrics?.records_read ?? 0)} in this run`,
    ],
    [
      "Rows written",
      format.rate(live.rows_written_per_second),
      `${format.short(job.metrics?.rows_written ?? 0)} in this run`,
    ],
    ["Lag", (readsFiles ? format.bytes : format.short)(live.lag), "Waiting to be read"],
    ["Event-time delay", format.duration(live.event_time_delay_ms), "Behind the clock"],
    [
      "Memory",
      format.bytes(live.memory_bytes),
      limit ? `Limit ${format.bytes(limit)}` : "Resident",
    ],
    ["State", format.bytes(report.state_bytes), "Remembered on disk"],
  ];
  return figures.map(([label, value, note]) =>
    html(
      "div",
      { class: "tile", role: "group", "aria-label": label },
      html("span", {}, label),
      html("strong", {}, value),
      html("small", {}, note),
    ),
  );
}

/**
 * @param {HTMLElement} root
 * @param {PageContext} context
 */
export function showJob(root, { config, signal, path: [jid, tabId] }) {
  const panels = [
    { id: "overview", label: "Overview", ...overviewPanel(jid, signal) },
    { id: "partitions", label: "Partitions", ...partitionsPanel() },
    { id: "checkpoints", label: "Checkpoints", ...checkpointsPanel() },
    { id: "bad-rows", label: "Bad and late rows", ...rejectsPanel() },
    { id: "failures", label: "Failures", ...failuresPanel(signal) },
    { id: "log", label: "Log", ...logPanel(signal) },
    { id: "sql", label: "SQL", ...versionsPanel(config, signal) },
  ];
  const tabs = new Tabs("Details of the job", panels, (id) => {
    history.replaceState(null, "", `#/jobs/${jid}/${id}`);
    refreshNow();
  });
  tabs.select(tabId);
  const actions = new JobActions(jid, signal, () => refreshNow());
  const head = html("div");
  const diagnosis = html("section", { class: "slot", "aria-label": "Diagnosis" });
  const figures = html("div", { class: "tiles" });
  const failure = errorSlot();
  const placeholder = loading();
  root.append(failure.element, placeholder);

  async function refresh() {
    /** @type {[Job, JobReport]} */
    const [job, report] = await Promise.all([
      get(`jobs/${jid}`, signal),
      get(`jobs/${jid}/report`, signal),
    ]);
    if (placeholder.isConnected) {
      showFrame();
    }
    setTitle(job.name);
    patch(head, ...heading(job));
    patch(diagnosis, ...diagnosisNotices(job, report));
    patch(figures, ...tiles(job, report));
    actions.update(job);
    const rejected = (report.dead_letters ?? 0) + (report.late_rows ?? 0) || report.rejects.length;
    tabs.setBadges({ "bad-rows": rejected > 0 && format.short(rejected) });
    await panels.find((panel) => panel.id === tabs.current)?.update(job, report);
  }

  function showFrame() {
    placeholder.replaceWith(
      html("div", { class: "page-head" }, head, !config["read-only"] && actions.buttons),
      actions.outcome,
      diagnosis,
      figures,
      tabs.list,
      tabs.panel,
    );
  }

  const gone = new AbortController();
  const refreshNow = poll(AbortSignal.any([signal, gone.signal]), refresh, (error) => {
    if (error instanceof ApiError && error.status === 404) {
      gone.abort();
      root.replaceChildren(
        emptyState(
          "search",
          "There is no such job",
          "It may have been deleted.",
          linkButton("All jobs", "#/jobs", "jobs"),
        ),
      );
    } else {
      failure.show(error);
    }
  });
}
