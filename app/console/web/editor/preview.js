// The rows of a query, a view or a table, shown while they come.
import { problemsOf, stream } from "../common/api.js";
import { html, patch } from "../common/dom.js";
import { count, counted } from "../common/format.js";
import { Pager, scrollingTable, sqlCells, sqlHeads } from "../common/table.js";
import { latestOnly } from "../common/timing.js";
import { button, emptyState, loading, options, problemNotice } from "../common/widgets.js";
import { Changelog } from "./changelog.js";

const SECONDS = 120;
const LIMITS = [1000, 10000];
const REDRAW_MS = 200;

const ENDINGS = {
  running: "Running",
  finished: "The input has ended",
  limit: "Stopped at the limit",
  time: `Stopped after ${SECONDS / 60} minutes`,
  failed: "Failed",
  stopped: "Stopped",
};

const WHY_NO_ROWS =
  "A window gives rows only once its time is over, and a topic may have no new records.";

export class Preview {
  /** @type {keyof typeof ENDINGS | null} */
  #state = null;
  /** @type {Column[]} */
  #columns = [];
  /** @type {Problem[]} */
  #problems = [];
  #changelog = new Changelog();
  #pager = new Pager(100, () => this.#draw());
  #isDrawDue = false;

  /**
   * @param {() => {sql: string, jid?: string}} script
   * @param {AbortSignal} signal
   * @param {() => void} onStart
   */
  constructor(script, signal, onStart) {
    this.script = script;
    this.onStart = onStart;
    this.task = latestOnly(
      signal,
      (runSignal) => this.#run(runSignal),
      (error) => this.#end("failed", problemsOf(error)),
    );
    this.subject = html("select", { "aria-label": "What to preview" });
    this.limit = html(
      "select",
      { "aria-label": "Limit" },
      ...options(LIMITS.map((limit) => [String(limit), `Up to ${count(limit)}`])),
    );
    this.switch = html("span");
    this.controls = html("div", { class: "actions" }, this.subject, this.limit, this.switch);
    this.element = html("div", { class: "preview" });
    this.offer([]);
    this.#draw();
  }

  /** @param {Relation[]} tables */
  offer(tables) {
    /** @type {[string, string][]} */
    const named = tables.map(({ name, kind }) => [
      name,
      `${kind === "view" ? "View" : "Table"} ${name}`,
    ]);
    const chosen = this.subject.value;
    patch(this.subject, ...options([["", "The last query"], ...named]));
    this.subject.value = tables.some(({ name }) => name === chosen) ? chosen : "";
  }

  start() {
    this.#columns = [];
    this.#changelog = new Changelog();
    this.#end("running", []);
    this.onStart();
    this.task.start();
  }

  /** @param {AbortSignal} signal */
  async #run(signal) {
    const request = {
      ...this.script(),
      view: this.subject.value || undefined,
      limit: Number(this.limit.value),
      seconds: SECONDS,
    };
    for await (const parts of /** @type {AsyncGenerator<PreviewPart[]>} */ (
      stream("sql/preview", request, signal)
    )) {
      signal.throwIfAborted();
      parts.forEach((part) => this.#take(part));
      this.#drawSoon();
    }
    if (this.#state === "running") {
      this.#end("failed", [{ message: "The connection ended before the preview did." }]);
    }
  }

  /** @param {PreviewPart} part */
  #take({ columns, op, row, end, problem }) {
    if (columns) {
      this.#columns = columns;
    } else if (op && row) {
      this.#changelog.apply(op, row);
    } else if (end) {
      this.#end(end, problem ? [problem] : []);
    }
  }

  /**
   * @param {keyof typeof ENDINGS} state
   * @param {Problem[]} problems
   */
  #end(state, problems) {
    this.#state = state;
    this.#problems = problems;
    this.#draw();
  }

  #drawSoon() {
    if (!this.#isDrawDue) {
      this.#isDrawDue = true;
      setTimeout(() => this.#draw(), REDRAW_MS);
    }
  }

  #draw() {
    this.#isDrawDue = false;
    const stop = () => {
      this.task.abort();
      this.#end("stopped", []);
    };
    patch(
      this.switch,
      this.#state === "running"
        ? button("Stop", { icon: "stop", onclick: stop })
        : button("Preview", {
            icon: "play",
            class: "accented",
            title: "Ctrl+Enter",
            onclick: () => this.start(),
          }),
    );
    if (this.#state === null) {
      patch(
        this.element,
        emptyState(
          "table",
          "Try the query before you submit it",
          "A preview reads the real input for a short while, and writes nothing.",
        ),
      );
      return;
    }
    const rows = this.#changelog.rows();
    patch(
      this.element,
      this.#problems.length > 0 &&
        html(
          "div",
          { class: "slot", role: "alert", "data-key": "problems" },
          problemNotice(this.#problems),
        ),
      rows.length > 0 ? this.#table(rows) : this.#nothing(),
      this.#footer(rows.length, this.#state),
    );
  }

  /** @param {[number, Row][]} rows */
  #table(rows) {
    const lines = this.#pager
      .visible(rows)
      .map(([place, row]) => html("tr", { "data-key": place }, ...sqlCells(this.#columns, row)));
    const box = scrollingTable("Preview", sqlHeads(this.#columns), lines);
    box.classList.add("sql-rows");
    box.append(this.#pager.footer(rows.length) || "");
    return box;
  }

  #nothing() {
    if (this.#state === "running") {
      return loading(this.#columns.length > 0 ? `Waiting for rows. ${WHY_NO_ROWS}` : "Starting…");
    }
    return (
      this.#state !== "failed" &&
      emptyState("table", "No rows", this.#state === "finished" ? "" : WHY_NO_ROWS)
    );
  }

  /**
   * @param {number} rowCount
   * @param {keyof typeof ENDINGS} state
   */
  #footer(rowCount, state) {
    const { isUpdating, changeCount } = this.#changelog;
    const health = state === "running" ? "healthy" : "inactive";
    const caveat = state === "finished" ? "" : ", so it covers only the input read so far";
    return html(
      "div",
      { class: "card-foot", "data-key": "footer" },
      html("span", { class: `dot ${health}`, role: "status" }, ENDINGS[state]),
      html(
        "span",
        {},
        counted(rowCount, "row"),
        isUpdating && ` after ${counted(changeCount, "change")}. This result updates${caveat}.`,
      ),
    );
  }
}
