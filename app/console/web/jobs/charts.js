// The charts of a job's last quarter of an hour.
import { html, patch } from "../common/dom.js";
import * as format from "../common/format.js";
import { THEME_CHANGED } from "../common/theme.js";
import { emptyState } from "../common/widgets.js";

/**
 * @typedef {object} Subject
 * @property {string} title
 * @property {[name: string, label: string][]} series
 * @property {(value: format.Figure) => string} show
 * @property {number[]} [units] Ticks fall on round numbers of the largest that fits.
 * @property {number} [least] The axis goes at least this far, so that noise looks small.
 */

const BYTES = { show: format.bytes, units: [2 ** 30, 2 ** 20, 2 ** 10], least: 2 ** 10 };
const TIME = { show: format.duration, units: [86400000, 3600000, 60000, 1000], least: 10 };

/** @type {Subject[]} */
const SUBJECTS = [
  {
    title: "Throughput",
    series: [
      ["records_per_second", "Read"],
      ["rows_written_per_second", "Written"],
    ],
    show: format.rate,
  },
  { title: "Lag", series: [["lag", "Lag"]], show: format.short, least: 10 },
  { title: "Event-time delay", series: [["event_time_delay_ms", "Delay"]], ...TIME },
  {
    title: "Load",
    series: [
      ["busy_ratio", "Busy"],
      ["blocked_ratio", "Waiting"],
    ],
    show: format.percent,
    least: 0.1,
  },
  { title: "CPU cores", series: [["cpu_cores", "Cores"]], show: format.short, least: 0.1 },
  { title: "Memory", series: [["memory_bytes", "Memory"]], ...BYTES },
  { title: "State", series: [["state_bytes", "State"]], ...BYTES },
  { title: "Checkpoint time", series: [["checkpoint_duration_ms", "Time"]], ...TIME },
];

const TIME_STEPS_MS = [30000, 60000, 120000, 300000, 600000];
const SHORTEST_SPAN_MS = 60000;

/**
 * A canvas cannot use the variables of the style sheet, so an element resolves them.
 * @param {string} variable
 */
function color(variable) {
  const probe = document.body.appendChild(html("span", { style: `color: var(${variable})` }));
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

function palette() {
  return {
    lines: [color("--series-0"), color("--series-1")],
    area: color("--series-area"),
    grid: color("--line"),
    text: color("--muted"),
  };
}

/**
 * The step of an axis with two or three of them.
 * @param {Subject} subject
 * @param {number} highest
 */
function valueStep({ units = [], least = 1 }, highest) {
  const top = Math.max(highest, least);
  const unit = units.find((size) => size <= top) ?? 1;
  const rough = top / unit / 3;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return { stepSize: step, max: Math.ceil(top / step) * step };
}

/**
 * @param {number[]} times
 * @param {ReturnType<typeof palette>} colors
 * @returns {import("chart.js").ScaleOptions<"linear">}
 */
function timeAxis(times, colors) {
  const max = times.at(-1) ?? Date.now();
  const min = Math.min(times[0] ?? max, max - SHORTEST_SPAN_MS);
  const step = TIME_STEPS_MS.find((each) => (max - min) / each <= 3.5) ?? (max - min) / 3;
  const first = Math.ceil(min / step) * step;
  const ticks = Array.from({ length: Math.floor((max - first) / step) + 1 }, (_, index) => ({
    value: first + index * step,
  }));
  return {
    type: "linear",
    min,
    max,
    grid: { display: false, drawBorder: false },
    afterBuildTicks: (axis) => (axis.ticks = ticks),
    ticks: {
      color: colors.text,
      maxRotation: 0,
      align: "inner",
      callback: (time) => format.timeOfDay(Number(time)).slice(0, step < 60000 ? 8 : 5),
    },
  };
}

/**
 * @param {Subject} subject
 * @param {JobHistory} history
 * @param {ReturnType<typeof palette>} colors
 * @returns {import("chart.js").ChartOptions<"line">}
 */
function chartOptions(subject, history, colors) {
  const values = subject.series.flatMap(([name]) => history[name] ?? []);
  const { stepSize, max } = valueStep(subject, Math.max(...values.map(Number)));
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    elements: { point: { radius: 0 }, line: { borderWidth: 1.75, borderJoinStyle: "round" } },
    plugins: {
      legend: { display: false },
      tooltip: {
        displayColors: false,
        callbacks: {
          title: ([point]) => format.timeOfDay(point.parsed.x),
          label: (point) => `${point.dataset.label}: ${subject.show(point.parsed.y)}`,
        },
      },
    },
    scales: {
      x: timeAxis(history.time, colors),
      y: {
        min: 0,
        max,
        grid: { color: colors.grid, drawBorder: false, drawTicks: false },
        ticks: {
          color: colors.text,
          padding: 6,
          stepSize,
          callback: (value) => subject.show(Number(value)),
        },
      },
    },
  };
}

class SubjectChart {
  /** @param {Subject} subject */
  constructor(subject) {
    const canvas = html("canvas", { role: "img", "aria-label": `Chart: ${subject.title}` });
    this.subject = subject;
    this.legend = html("span", { class: "legend" });
    this.element = html(
      "figure",
      { class: "card chart" },
      html("figcaption", {}, html("h2", {}, subject.title), this.legend),
      html("div", {}, canvas),
    );
    /** @type {import("chart.js").Chart<"line", (number | null)[], number>} */
    this.chart = new Chart(canvas, {
      type: "line",
      data: { datasets: [] },
      options: { maintainAspectRatio: false },
    });
  }

  /**
   * @param {JobHistory} history
   * @param {ReturnType<typeof palette>} colors
   */
  draw(history, colors) {
    const { series, show } = this.subject;
    this.chart.data.labels = history.time;
    this.chart.data.datasets = series.map(([name, label], index) => ({
      label,
      data: history[name] ?? [],
      borderColor: colors.lines[index],
      backgroundColor: colors.area,
      fill: index === 0,
    }));
    this.chart.options = chartOptions(this.subject, history, colors);
    this.chart.update();
    patch(
      this.legend,
      ...series.map(([name, label], index) =>
        series.length > 1
          ? html("span", { class: `dot series-${index}` }, label)
          : html("b", {}, show(history[name]?.at(-1))),
      ),
    );
  }
}

export class Charts {
  /** @type {JobHistory} */
  #history = { time: [] };

  /** @param {AbortSignal} signal */
  constructor(signal) {
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.font.size = 11;
    this.charts = SUBJECTS.map((subject) => new SubjectChart(subject));
    this.nothing = html(
      "div",
      { class: "card no-charts", hidden: true },
      emptyState(
        "jobs",
        "No recent figures",
        "The charts cover the last 15 minutes in which the job ran.",
      ),
    );
    this.element = html(
      "div",
      { class: "charts" },
      this.nothing,
      ...this.charts.map((chart) => chart.element),
    );
    addEventListener(THEME_CHANGED, () => this.update(this.#history), { signal });
    signal.addEventListener("abort", () => this.charts.forEach(({ chart }) => chart.destroy()));
  }

  /** @param {JobHistory} history */
  update(history) {
    this.#history = history;
    const colors = palette();
    this.nothing.hidden = history.time.length > 0;
    this.charts.forEach((chart) => (chart.element.hidden = history.time.length === 0));
    this.charts.forEach((chart) => chart.draw(history, colors));
  }
}
