// The form that makes a parsing job from sample lines and a rule.
import { call, get } from "../common/api.js";
import { html, patch } from "../common/dom.js";
import { latestOnly } from "../common/timing.js";
import {
  button,
  cardHead,
  emptyState,
  errorSlot,
  field,
  options,
  pageHead,
  textInput,
} from "../common/widgets.js";
import { openInEditor } from "../editor/draft.js";
import { outcomeSummary, outcomeTable } from "./outcome.js";
import { RuleForm } from "./rule.js";

const TYPING_DELAY_MS = 350;
const SAMPLE_SIZE = 20;
const MOST_LINES = 1000;
const DRAFT_KEY = "weir.parser";

class ParserPage {
  /** @type {string[]} The records that were last taken from a topic. */
  #taken = [];

  /**
   * @param {HTMLElement} root
   * @param {PageContext} context
   */
  constructor(root, { config, signal }) {
    this.signal = signal;
    this.failure = errorSlot();
    this.sampleFailure = errorSlot();
    this.trial = latestOnly(
      signal,
      (trialSignal) => this.#tryRule(trialSignal),
      (error) => this.#show(null, [], error),
    );
    this.rule = new RuleForm(() => this.changed());
    this.lines = html("textarea", {
      name: "lines",
      class: "mono",
      rows: 10,
      wrap: "off",
      spellcheck: "false",
      placeholder: "Paste a few lines of the log",
    });
    this.topic = textInput({ name: "topic", list: "topic-names", placeholder: "logs" });
    this.output = textInput({
      name: "output",
      placeholder: "The topic's name, with -parsed after it",
    });
    this.topicNames = html("datalist", { id: "topic-names" });
    this.open = button("Open in the editor", { icon: "code", class: "primary", disabled: true });
    this.summary = html("span", { role: "status" });
    this.outcome = html("div");

    const take =
      config["has-kafka"] &&
      button("Take lines from it", { icon: "topics", onclick: () => this.takeSample() });
    this.form = html(
      "div",
      { class: "parser", oninput: () => this.changed() },
      html(
        "section",
        { class: "card" },
        cardHead("1. Sample"),
        html(
          "div",
          { class: "card-body" },
          html("div", { class: "field-row" }, field("Topic", this.topic), take),
          this.topicNames,
          this.sampleFailure.element,
          field("Sample lines", this.lines),
        ),
      ),
      html(
        "section",
        { class: "card" },
        cardHead("2. Rule"),
        html(
          "div",
          { class: "card-body" },
          ...this.rule.elements,
          field("Output topic", this.output),
        ),
      ),
    );
    root.append(
      pageHead(
        "Parse logs",
        "Turn lines of text into columns, and get the job that does it for a whole topic.",
        this.open,
      ),
      this.form,
      html(
        "section",
        { class: "card" },
        cardHead("3. What each line gives", this.summary),
        this.failure.element,
        this.outcome,
      ),
    );
  }

  get #controls() {
    return [...this.form.querySelectorAll("input, textarea, select")].map(
      (control) => /** @type {HTMLInputElement} */ (control),
    );
  }

  restore() {
    /** @type {Record<string, string>} */
    const values = JSON.parse(sessionStorage.getItem(DRAFT_KEY) ?? "{}");
    this.#controls.forEach((control) => (control.value = values[control.name] ?? control.value));
    this.changed();
  }

  changed() {
    sessionStorage.setItem(
      DRAFT_KEY,
      JSON.stringify(Object.fromEntries(this.#controls.map(({ name, value }) => [name, value]))),
    );
    this.rule.showFields();
    this.open.disabled = true;
    this.trial.start(TYPING_DELAY_MS);
  }

  async offerTopics() {
    /** @type {{topics: Topic[]}} */
    const { topics } = await get("topics", this.signal);
    patch(this.topicNames, ...options(topics.map(({ name }) => [name, ""])));
  }

  async takeSample() {
    const topic = this.topic.value.trim();
    if (topic === "") {
      this.topic.focus();
      return;
    }
    try {
      /** @type {TopicRecords} */
      const { records } = await get(
        `topics/${encodeURIComponent(topic)}/records?limit=${SAMPLE_SIZE}`,
        this.signal,
      );
      this.sampleFailure.show(records.length > 0 ? null : "The topic has no records.");
      this.#taken = records.flatMap(({ value }) => value ?? []);
      this.lines.value = this.#taken.join("\n") || this.lines.value;
      this.changed();
    } catch (error) {
      this.sampleFailure.show(error);
    }
  }

  /** Until the user edits them, records stay whole, although a stack trace has many lines. */
  #sample() {
    const text = this.lines.value;
    const lines = text === this.#taken.join("\n") ? this.#taken : text.split("\n");
    return lines.filter((line) => line.trim() !== "").slice(0, MOST_LINES);
  }

  /** @param {AbortSignal} signal */
  async #tryRule(signal) {
    const lines = this.#sample();
    const rule = this.rule.value();
    if (lines.length === 0 || rule === null) {
      this.#show(null, lines, null);
      return;
    }
    const topics = {
      topic: this.topic.value.trim() || undefined,
      output_topic: this.output.value.trim() || undefined,
    };
    this.#show(
      await call("POST", "sql/parser", { lines, ...rule, ...topics }, signal),
      lines,
      null,
    );
  }

  /**
   * @param {ParsingJob | null} job
   * @param {string[]} lines
   * @param {unknown} error
   */
  #show(job, lines, error) {
    const name = `parse-${this.topic.value.trim() || "logs"}`.slice(0, 80);
    this.failure.show(error);
    this.open.disabled = job === null;
    this.open.onclick = job && (() => openInEditor({ sql: job.sql, name }));
    patch(this.summary, job && outcomeSummary(job));
    const hint =
      error === null &&
      emptyState("parser", "Give some lines and a rule", "The columns appear here as you type.");
    patch(this.outcome, job ? outcomeTable(job, lines) : hint);
  }
}

/**
 * @param {HTMLElement} root
 * @param {PageContext} context
 */
export async function showParser(root, context) {
  const page = new ParserPage(root, context);
  const [topic] = context.path;
  page.restore();
  if (topic) {
    // A reload must not take new lines in place of those that the user has edited.
    history.replaceState(null, "", "#/parser");
    page.topic.value = topic;
    await page.takeSample();
  }
  if (context.config["has-kafka"]) {
    await page.offerTopics().catch(page.sampleFailure.show);
  }
}
