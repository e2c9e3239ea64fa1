// The list of all jobs.
import { get } from "../common/api.js";
import { html, patch } from "../common/dom.js";
import * as format from "../common/format.js";
import { Pager, table } from "../common/table.js";
import { poll } from "../common/timing.js";
import {
  emptyState,
  errorSlot,
  linkButton,
  loading,
  pageHead,
  searchBox,
} from "../common/widgets.js";
import { liveMetrics, statusPill } from "./status.js";

/** @typedef {{"memory-used"?: number, "memory-budget"?: number}} Overview */

/**
 * @typedef {object} JobColumn
 * @property {string} title
 * @property {string} class
 * @property {(job: Job) => import("../common/dom.js").Child} cell
 * @property {(a: Job, b: Job) => number} compare
 */

/** @type {[Health, string][]} */
const HEALTHS = [
  ["failing", "Failing"],
  ["warning", "With warnings"],
  ["healthy", "Healthy"],
  ["inactive", "Not running"],
];
const names = new Intl.Collator(undefined, { numeric: true });

/** @param {Job} job */
function gravity(job) {
  return HEALTHS.findIndex(([health]) => health === job.health);
}

/**
 * @param {string} title
 * @param {keyof NonNullable<Job["metrics"]>} metric
 * @param {(value: format.Figure) => string} show
 * @returns {JobColumn}
 */
function figureColumn(title, metric, show, classes = "number") {
  return {
    title,
    class: classes,
    cell: (job) => show(liveMetrics(job)[metric]),
    compare: (a, b) => (liveMetrics(a)[metric] ?? -1) - (liveMetrics(b)[metric] ?? -1),
  };
}

/** @param {Job} job */
function nameAndProblem(job) {
  return html(
    "div",
    {},
    html("a", { href: `#/jobs/${job.jid}` }, job.name),
    job.problem && html("p", { class: "muted", title: job.problem }, format.sentence(job.problem)),
  );
}

/** @type {JobColumn[]} */
const COLUMNS = [
  {
    title: "Status",
    class: "job-status",
    cell: statusPill,
    compare: (a, b) => gravity(a) - gravity(b),
  },
  {
    title: "Job",
    class: "job-name",
    cell: nameAndProblem,
    compare: (a, b) => names.compare(a.name, b.name),
  },
  figureColumn("Read", "records_per_second", format.rate),
  figureColumn("Written", "rows_written_per_second", format.rate, "number wide-only"),
  figureColumn("Lag", "lag", format.short, "number wide-only"),
  figureColumn("Delay", "event_time_delay_ms", format.duration, "number wide-only"),
  figureColumn("Memory", "memory_bytes", format.bytes, "number wide-only"),
];

/** How the list was last filtered and sorted, which outlasts a visit to a job. */
const view = { health: /** @type {Health | null} */ (null), sortedBy: COLUMNS[0], direction: 1 };

class JobList {
  /** @param {Config} config */
  constructor(config) {
    this.config = config;
    /** @type {Job[]} */
    this.jobs = [];
    /** @type {Overview} */
    this.overview = {};
    this.search = searchBox("Filter by name or problem", () => this.draw());
    this.pager = new Pager(100, () => this.draw());
    this.tiles = html("div", { class: "tiles" });
    this.total = html("span", { class: "muted" });
    this.body = html("div", {}, loading());
  }

  draw() {
    const matching = this.jobs
      .filter((job) => (view.health ?? job.health) === job.health)
      .filter((job) => this.search.matches(`${job.name}\n${job.problem ?? ""}`))
      .sort(
        (a, b) => view.direction * view.sortedBy.compare(a, b) || names.compare(a.name, b.name),
      );
    const all = format.counted(this.jobs.length, "job");
    patch(
      this.total,
      matching.length < this.jobs.length ? `${format.count(matching.length)} of ${all}` : all,
    );
    patch(this.tiles, ...HEALTHS.map((health) => this.#healthTile(...health)), this.#memoryTile());
    if (matching.length === 0) {
      patch(this.body, this.#nothing());
      return;
    }
    const columns = COLUMNS.map((column) => this.#sortable(column));
    patch(
      this.body,
      table("Jobs", columns, this.pager.visible(matching), (job) => job.jid),
      this.pager.footer(matching.length),
    );
  }

  /**
   * @param {Health} health
   * @param {string} label
   */
  #healthTile(health, label) {
    const number = this.jobs.filter((job) => job.health === health).length;
    const onclick = () => {
      view.health = view.health === health ? null : health;
      this.draw();
    };
    return html(
      "button",
      { type: "button", class: "tile", "aria-pressed": String(view.health === health), onclick },
      html("span", { class: `dot ${health}` }, label),
      html("strong", {}, format.count(number)),
    );
  }

  #memoryTile() {
    const { "memory-used": used, "memory-budget": budget } = this.overview;
    return html(
      "div",
      { class: "tile", title: "What processes share with each other is not counted." },
      html("span", {}, "Memory"),
      html("strong", {}, format.bytes(used), html("small", {}, ` of ${format.bytes(budget)}`)),
    );
  }

  /**
   * @param {JobColumn} column
   * @returns {import("../common/table.js").TableColumn<Job>}
   */
  #sortable(column) {
    const isSorted = column === view.sortedBy;
    const onclick = () => {
      const usualDirection = column.class.includes("number") ? -1 : 1;
      view.direction = isSorted ? -view.direction : usualDirection;
      view.sortedBy = column;
      this.draw();
    };
    const order = view.direction > 0 ? "ascending" : "descending";
    return {
      ...column,
      title: html("button", { type: "button", onclick }, column.title),
      sorted: isSorted ? order : undefined,
    };
  }

  #nothing() {
    if (this.jobs.length > 0) {
      return emptyState("search", "No job matches", "Change the filter to see the others.");
    }
    if (this.config["read-only"]) {
      return emptyState("jobs", "No jobs yet");
    }
    return emptyState(
      "jobs",
      "No jobs yet",
      "A job is a SQL query that keeps running: it reads each record as it arrives, and writes the results to a topic or a table.",
      this.config["has-kafka"] && linkButton("Start from a topic", "#/topics", "topics", "primary"),
      linkButton("Write SQL", "#/editor", "code"),
    );
  }
}

/**
 * @param {HTMLElement} root
 * @param {PageContext} context
 */
export function showJobList(root, { config, signal }) {
  const list = new JobList(config);
  const failure = errorSlot();
  root.append(
    pageHead(
      "Jobs",
      "What runs on this server, and how it is doing.",
      !config["read-only"] && linkButton("New job", "#/editor", "plus", "primary"),
    ),
    failure.element,
    list.tiles,
    html(
      "section",
      { class: "card" },
      html("div", { class: "card-head" }, list.search.element, list.total),
      list.body,
    ),
  );

  async function refresh() {
    /** @type {[{jobs: Job[]}, Overview]} */
    const [{ jobs }, overview] = await Promise.all([
      get("jobs/overview", signal),
      get("overview", signal),
    ]);
    list.jobs = jobs;
    list.overview = overview;
    list.draw();
  }
  poll(signal, refresh, failure.show);
}
