// The fields that say how a line is taken apart.
import { html } from "../common/dom.js";
import { button, field, options, textInput } from "../common/widgets.js";

/** @type {[string, string][]} */
const RULES = [
  ["regex", "A regular expression"],
  ["delimiter", "A delimiter"],
  ["json", "JSON"],
];
const READY_PATTERNS = ["nginx", "syslog"];

export class RuleForm {
  /** @param {() => void} onChange Is called for changes that are not typed. */
  constructor(onChange) {
    this.kind = html("select", { name: "rule" }, ...options(RULES));
    this.pattern = html("textarea", {
      name: "pattern",
      class: "mono",
      rows: 3,
      spellcheck: "false",
      placeholder: String.raw`(?<level>\w+) (?<message>.*)`,
    });
    this.delimiter = textInput({ name: "delimiter", class: "mono", placeholder: "Guessed" });
    this.columns = textInput({
      name: "columns",
      class: "mono",
      placeholder: "time, level, message",
    });

    const ready = READY_PATTERNS.map((name) =>
      button(name, {
        class: "small",
        onclick: () => {
          this.pattern.value = name;
          onChange();
        },
      }),
    );
    this.groups = {
      regex: html(
        "div",
        { class: "fields" },
        field("Pattern", this.pattern, "Each named group, (?<name>…), becomes a column."),
        html("div", { class: "actions muted" }, "Ready patterns:", ...ready),
      ),
      delimiter: html(
        "div",
        { class: "fields" },
        field("Delimiter", this.delimiter, String.raw`One character, or \t for a tab.`),
        field("Column names", this.columns, "With commas between them."),
      ),
      json: html(
        "p",
        { class: "muted" },
        "Each line is a JSON object. The columns and their types are worked out from the sample.",
      ),
    };
    this.elements = [field("Split by", this.kind), ...Object.values(this.groups)];
  }

  showFields() {
    Object.entries(this.groups).forEach(
      ([kind, group]) => (group.hidden = kind !== this.kind.value),
    );
  }

  /** The rule's part of the request, or null while it is incomplete. */
  value() {
    const rule = this.kind.value;
    if (rule === "regex") {
      const pattern = this.pattern.value.replace(/\n+$/, "");
      return pattern === "" ? null : { rule, pattern };
    }
    if (rule === "delimiter") {
      const names = this.columns.value
        .split(",")
        .map((name) => name.trim())
        .filter(Boolean);
      return {
        rule,
        delimiter: this.delimiter.value.replace("\\t", "\t") || undefined,
        columns: names.length > 0 ? names : undefined,
      };
    }
    return { rule };
  }
}
