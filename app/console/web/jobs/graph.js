// The way that rows take through a job, with the rate and the load of each step.
import { html, patch, svg } from "../common/dom.js";
import * as format from "../common/format.js";
import { icon } from "../common/icons.js";
import { cardHead, emptyState, toggle } from "../common/widgets.js";
import { currentDiagnoses } from "./diagnosis.js";
import { NODE_HEIGHT, NODE_WIDTH, layOut } from "./layout.js";
import { foldInternalSteps, operatorSummary, operatorTitle, showOperator } from "./operators.js";

/** Rates are averaged over this long. */
const RATE_SPAN_MS = 10000;
/** A graph wider than this takes the whole width of the page. */
const COLUMN_WIDTH = 1.5 * NODE_WIDTH;
/** A graph shrinks to fit, but scrolls rather than get smaller than this. */
const LEAST_ZOOM = 0.75;
const PADDING = 24;

export class Graph {
  /** @type {JobReport[]} Of this run, oldest first. */
  #reports = [];
  /** @type {Set<number | undefined>} */
  #diagnosed = new Set();
  #isRunning = false;

  constructor() {
    this.showAll = toggle("Internal steps", () => this.#draw());
    this.body = html("div", { class: "graph-box" });
    this.element = html(
      "section",
      { class: "card graph", "aria-label": "Data flow" },
      cardHead("Data flow", this.showAll.element),
      this.body,
    );
  }

  /**
   * @param {Job} job
   * @param {JobReport} report
   */
  update(job, report) {
    const earlier = this.#reports.filter(
      (each) =>
        each.start_time === report.start_time &&
        each.time < report.time &&
        each.time >= report.time - RATE_SPAN_MS,
    );
    this.#reports = [...earlier, report];
    this.#diagnosed = new Set(currentDiagnoses(job, report).map(({ operator }) => operator));
    this.#isRunning = job.state === "RUNNING";
    this.#draw();
  }

  get #latest() {
    return this.#reports[this.#reports.length - 1];
  }

  /**
   * Until there are two reports, it is the average of the whole run.
   * @param {number} id
   * @param {"rows_in" | "rows_out" | "busy_ms"} counter
   */
  #perSecond(id, counter) {
    const oldest = this.#reports.length > 1 ? this.#reports[0] : null;
    const growth =
      (this.#latest.operators[id][counter] ?? 0) - (oldest?.operators[id]?.[counter] ?? 0);
    const spanMs = this.#latest.time - (oldest?.time ?? this.#latest.start_time);
    return spanMs > 0 ? (1000 * growth) / spanMs : 0;
  }

  #draw() {
    if (!this.#latest?.operators.length) {
      patch(
        this.body,
        emptyState("jobs", "Nothing to show yet", "The steps appear once the job runs."),
      );
      return;
    }
    const steps = foldInternalSteps(
      this.#latest.operators,
      ({ id }) => this.showAll.input.checked || this.#diagnosed.has(id),
    );
    const { width, height, corners, edges } = layOut(steps);
    this.element.classList.toggle("wide", width > COLUMN_WIDTH);
    const zoom = Math.max(LEAST_ZOOM, Math.min(1, (this.body.clientWidth - 2 * PADDING) / width));
    patch(
      this.body,
      html(
        "div",
        {
          class: "graph-area",
          style: `width: ${width}px; height: ${height}px; zoom: ${zoom.toFixed(2)}`,
        },
        svg(
          "svg",
          { width, height, "aria-hidden": "true" },
          ...edges.map((d) => svg("path", { d })),
        ),
        ...steps.map((step) => this.#node(step, corners[step.id])),
      ),
    );
  }

  /**
   * @param {import("./operators.js").Step} step
   * @param {{x: number, y: number}} corner
   */
  #node({ operator, id, inputs, members }, { x, y }) {
    const counter = operator.name === "sink" ? "rows_in" : "rows_out";
    const rows = this.#isRunning
      ? format.rate(this.#perSecond(id, counter))
      : `${format.short(operator[counter] ?? 0)} rows`;
    const busyMs = members.reduce((sum, member) => sum + this.#perSecond(member, "busy_ms"), 0);
    const busy = this.#isRunning
      ? Math.min(1, busyMs / 1000 / Math.max(1, this.#latest.workers))
      : 0;
    const isDiagnosed = this.#diagnosed.has(id);
    const classes = [
      "node",
      ["source", "sink"].includes(operator.name) && "endpoint",
      inputs.length > 0 && "fed",
      isDiagnosed && "diagnosed",
    ];
    return html(
      "button",
      {
        type: "button",
        class: classes.filter(Boolean).join(" "),
        "data-key": id,
        title: operator.description,
        style: `left: ${x}px; top: ${y}px; width: ${NODE_WIDTH}px; height: ${NODE_HEIGHT}px`,
        onclick: () => showOperator(operator),
      },
      html(
        "b",
        {},
        isDiagnosed && icon("warning"),
        isDiagnosed && html("span", { class: "unseen" }, "Diagnosed: "),
        operatorTitle(operator),
      ),
      html("span", { class: "node-rate" }, rows),
      html("small", {}, operatorSummary(operator)),
      html("small", { class: "node-busy" }, this.#isRunning && `${format.percent(busy)} busy`),
      busy >= 0.01 &&
        html("span", { class: "node-load", style: `width: ${(busy * 100).toFixed(1)}%` }),
    );
  }
}
