// The records of one topic: the newest, those that match, or each as it comes.
import { get, parseExactly } from "../common/api.js";
import { inform } from "../common/dialog.js";
import { html, keepAtEnd, patch } from "../common/dom.js";
import { UNKNOWN, count, counted, dateTime } from "../common/format.js";
import { table } from "../common/table.js";
import { latestOnly, poll } from "../common/timing.js";
import {
  button,
  emptyState,
  errorSlot,
  field,
  loading,
  notice,
  options,
  textInput,
  toggle,
} from "../common/widgets.js";

const PAGE_SIZE = 100;
const MOST_KEPT = 500;
const FOLLOW_MS = 1000;
/** A cell shows one line, so more would only cost time. */
const CELL_LENGTH = 400;

/** @type {[string, string][]} */
const STARTS = [
  ["", "The newest"],
  ["1min", "1 minute ago"],
  ["10min", "10 minutes ago"],
  ["1h", "1 hour ago"],
  ["1d", "1 day ago"],
  ["earliest", "The beginning"],
  ["time", "A time…"],
];

/** @param {string} value */
function indented(value) {
  try {
    return JSON.stringify(parseExactly(value), null, 2);
  } catch {
    return value;
  }
}

/** @param {TopicRecord} record */
function showRecord({ partition, offset, timestamp, key, value, is_cut: isCut }) {
  inform(
    `Partition ${partition}, offset ${offset}`,
    html("p", { class: "muted" }, dateTime(timestamp)),
    isCut && notice("info", "The record is longer than is shown."),
    key !== null && html("h3", {}, "Key"),
    key !== null && html("pre", { class: "inset" }, key),
    html("h3", {}, "Value"),
    html("pre", { class: "inset" }, value === null ? "NULL" : indented(value)),
  );
}

/** @param {TopicRecord} record */
function valueCell(record) {
  const content =
    record.value === null
      ? html("span", { class: "null" }, "NULL")
      : record.value.slice(0, CELL_LENGTH);
  return html("span", {}, content);
}

/** @type {import("../common/table.js").TableColumn<TopicRecord>[]} */
const COLUMNS = [
  { title: "Time", class: "muted wide-only", cell: ({ timestamp }) => dateTime(timestamp) },
  {
    title: "Partition",
    class: "number muted wide-only",
    cell: ({ partition }) => String(partition),
  },
  {
    title: "Offset",
    class: "number",
    cell: (record) =>
      html(
        "button",
        {
          type: "button",
          class: "link",
          title: "Show the whole record",
          onclick: () => showRecord(record),
        },
        String(record.offset),
      ),
  },
  { title: "Key", class: "record-key", cell: ({ key }) => key?.slice(0, CELL_LENGTH) ?? UNKNOWN },
  { title: "Value", class: "record-value", cell: valueCell },
];

export class Records {
  /** @type {TopicRecord[]} */
  #records = [];
  #scanned = 0;
  #isAtEnd = true;
  /** @type {Record<string, string>} The query of the next call. */
  #query = {};

  /**
   * @param {string} topic
   * @param {AbortSignal} signal
   */
  constructor(topic, signal) {
    this.topic = topic;
    this.failure = errorSlot();
    this.body = html("div", { class: "records" });
    this.footer = html("div", { class: "card-foot" });
    this.reading = latestOnly(
      signal,
      (readSignal) => this.#read(readSignal),
      (error) => this.#fail(error),
    );
    this.follow = toggle("Follow live", (isOn) =>
      isOn ? this.reading.start() : this.reading.abort(),
    );
    this.grep = textInput({ class: "mono", placeholder: "ERROR.*timeout" });
    this.start = html("select", { onchange: () => this.#chooseStart() }, ...options(STARTS));
    this.time = html("input", { type: "datetime-local", step: 1, required: true, disabled: true });
    this.timeField = field("Time", this.time);
    this.timeField.hidden = true;

    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.#search();
    };
    const form = html(
      "form",
      { class: "record-search", onsubmit },
      field("Key or value matches", this.grep),
      field("From", this.start),
      this.timeField,
      button("Search", { type: "submit", icon: "search" }),
      this.follow.element,
    );
    this.elements = [form, this.failure.element, this.body, this.footer];
    this.#search();
  }

  #chooseStart() {
    this.time.disabled = this.start.value !== "time";
    this.timeField.hidden = this.time.disabled;
    if (this.time.disabled) {
      this.#search();
    }
  }

  #search() {
    const since = this.time.disabled ? this.start.value : new Date(this.time.value).toISOString();
    this.#query = { ...(this.grep.value && { grep: this.grep.value }), ...(since && { since }) };
    this.#records = [];
    this.#scanned = 0;
    this.failure.show(null);
    patch(this.body, loading("Reading…"));
    patch(this.footer);
    this.reading.start();
  }

  /** @param {unknown} error */
  #fail(error) {
    this.failure.show(error);
    if (this.#records.length === 0) {
      patch(this.body);
    }
  }

  /** @param {AbortSignal} signal */
  async #read(signal) {
    await this.#readPage(signal);
    if (this.follow.input.checked) {
      poll(signal, () => this.#readPage(signal), this.failure.show, FOLLOW_MS);
    }
  }

  /** @param {AbortSignal} signal */
  async #readPage(signal) {
    const { since, grep, cursor } = this.#query;
    const limit = String(cursor && this.follow.input.checked ? MOST_KEPT : PAGE_SIZE);
    /** @type {TopicRecords} */
    const page = await get(
      `topics/${this.topic}/records?${new URLSearchParams({ ...this.#query, limit })}`,
      signal,
    );
    signal.throwIfAborted();
    this.#query = { ...(grep && { grep }), cursor: page.cursor };
    this.#records = [...this.#records, ...page.records].slice(-MOST_KEPT);
    this.#scanned += page.scanned;
    this.#isAtEnd = page.at_end;
    this.failure.show(null);
    const showsNewest = this.follow.input.checked || !(since || cursor);
    if (showsNewest) {
      keepAtEnd(this.body, () => this.#draw());
    } else {
      this.#draw();
    }
  }

  #draw() {
    const isFiltered = "grep" in this.#query;
    const hasKeys = this.#records.some(({ key }) => key !== null);
    const columns = COLUMNS.filter(({ title }) => title !== "Key" || hasKeys);
    patch(
      this.body,
      this.#records.length > 0
        ? table(
            "Records",
            columns,
            this.#records,
            ({ partition, offset }) => `${partition} ${offset}`,
          )
        : emptyState(
            "search",
            isFiltered ? "No record matches" : "No records",
            this.#isAtEnd
              ? "Follow the topic to wait for one, or start earlier."
              : "There is more to read.",
          ),
    );
    const isFollowing = this.follow.input.checked;
    patch(
      this.footer,
      html(
        "span",
        {},
        counted(this.#records.length, "record"),
        isFiltered && `, of ${count(this.#scanned)} read`,
        isFollowing && !this.#isAtEnd && ". Behind the end of the topic",
      ),
      !isFollowing &&
        !this.#isAtEnd &&
        button("Read on", { class: "small", onclick: () => this.reading.start() }),
    );
  }
}
