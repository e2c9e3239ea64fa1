// The SQL editor, for a new job or for an edit of an existing one.
import { call, get, problemsOf } from "../common/api.js";
import { html, patch, setTitle } from "../common/dom.js";
import { Tabs } from "../common/tabs.js";
import { latestOnly } from "../common/timing.js";
import { button, cardHead, emptyState, linkButton, notice, pageHead } from "../common/widgets.js";
import { createEditor } from "./code.js";
import { enableCompletion } from "./completion.js";
import { dropDraft, loadDraft, storeDraft } from "./draft.js";
import { firstSteps, outline } from "./outline.js";
import { Preview } from "./preview.js";
import { Problems } from "./problems.js";
import { submitJob, updateJob } from "./submit.js";

const VALIDATION_DELAY_MS = 400;

/** @typedef {{job: Job, sql: string}} Original */

class EditorPage {
  /**
   * @param {HTMLElement} root
   * @param {PageContext} context
   * @param {Reference} reference
   * @param {Original | null} original The job that is edited.
   */
  constructor(root, { config, signal }, reference, original) {
    this.config = config;
    this.original = original;
    this.jid = original?.job.jid;
    this.draft = loadDraft(this.jid) ?? { sql: original?.sql ?? "" };
    /** @type {import("./suggestions.js").Vocabulary} */
    this.vocabulary = { reference, tables: [] };
    this.notes = html("div", { class: "slot" });
    this.outline = html("div", { class: "outline" });
    this.plan = html("div", { class: "plan" });
    this.preview = new Preview(
      () => this.#script(),
      signal,
      () => tabs.select("preview"),
    );
    const tabs = new Tabs("Results", [
      { id: "preview", label: "Result", element: this.preview.element },
      { id: "plan", label: "Plan", element: this.plan },
    ]);
    const source = html("section", { class: "card source" });
    root.classList.add("workbench");
    root.append(
      this.#head(),
      this.notes,
      html(
        "div",
        { class: "writing" },
        source,
        html("aside", { class: "card" }, cardHead("Tables and views"), this.outline),
      ),
      html(
        "section",
        { class: "card results" },
        html("div", { class: "card-head" }, tabs.list, this.preview.controls),
        tabs.panel,
      ),
    );

    const preview = () => this.preview.start();
    this.editor = createEditor(source, this.draft.sql, {
      "Ctrl-Enter": preview,
      "Cmd-Enter": preview,
    });
    this.problems = new Problems(this.editor);
    source.append(this.problems.element);
    this.validation = latestOnly(
      signal,
      (checkSignal) => this.#validate(checkSignal),
      (error) => this.problems.show(problemsOf(error)),
    );
    enableCompletion(this.editor, this.vocabulary);
    this.editor.on("changes", () => {
      this.#keepDraft();
      this.validation.start(VALIDATION_DELAY_MS);
    });
    const resizing = new ResizeObserver(() => this.editor.refresh());
    resizing.observe(this.editor.getWrapperElement());
    signal.addEventListener("abort", () => {
      resizing.disconnect();
      this.editor.closeHint();
    });
  }

  begin() {
    this.#explainDraft();
    this.#keepDraft();
    this.validation.start();
    this.editor.setCursor(this.original ? 0 : this.editor.lineCount());
    this.editor.focus();
  }

  #script() {
    return { sql: this.editor.getValue(), jid: this.jid };
  }

  #head() {
    const job = this.original?.job;
    const submission = () => ({
      sql: this.editor.getValue(),
      tables: this.vocabulary.tables,
      config: this.config,
    });
    const keys = "Ctrl+Space completes a name. Ctrl+Enter previews.";
    if (!job) {
      return pageHead(
        "SQL editor",
        keys,
        button("Submit job", {
          icon: "submit",
          class: "primary",
          onclick: () => submitJob(submission(), this.draft.name ?? ""),
        }),
      );
    }
    setTitle(`Edit ${job.name}`);
    return pageHead(
      `Edit ${job.name}`,
      `The job goes on with version ${job.version} until you update it. ${keys}`,
      linkButton("Back to the job", `#/jobs/${job.jid}`, "jobs"),
      button("Update job", {
        icon: "submit",
        class: "primary",
        onclick: () => updateJob(submission(), job),
      }),
    );
  }

  #keepDraft() {
    const sql = this.editor.getValue();
    if (sql === (this.original?.sql ?? "")) {
      dropDraft(this.jid);
    } else {
      storeDraft(this.jid, {
        sql,
        name: this.draft.name,
        version: this.draft.version ?? this.original?.job.version,
      });
    }
  }

  /** Offers the way back if the text is not what the user would expect to find. */
  #explainDraft() {
    const { sql, replaced, version } = this.draft;
    if (replaced && replaced !== sql) {
      this.#offerText("This script has replaced your earlier draft.", "Bring it back", replaced);
    } else if (this.original && sql !== this.original.sql) {
      const { job } = this.original;
      const isStale = version !== undefined && version !== job.version;
      const text = isStale
        ? `You began this draft from version ${version}. The job has since been updated to version ${job.version}.`
        : `This draft differs from version ${job.version}.`;
      this.#offerText(text, "Discard the draft", this.original.sql);
    }
  }

  /**
   * @param {string} text
   * @param {string} label
   * @param {string} sql
   */
  #offerText(text, label, sql) {
    const onclick = () => {
      this.draft.version = undefined;
      this.editor.setValue(sql);
      patch(this.notes);
    };
    patch(
      this.notes,
      notice("info", `${text} `, html("button", { type: "button", class: "link", onclick }, label)),
    );
  }

  /** @param {AbortSignal} signal */
  async #validate(signal) {
    const isBlank = this.editor.getValue().trim() === "";
    /** @type {Validation} */
    const { valid, problems, tables, explanation } = isBlank
      ? { valid: true, problems: [], tables: [] }
      : await call("POST", "sql/validate", this.#script(), signal);
    signal.throwIfAborted();
    // A statement that is half typed must not take away the names that would complete it.
    const earlier = valid
      ? []
      : this.vocabulary.tables.filter(
          (old) =>
            !tables.some(({ name }) => name === old.name) &&
            this.editor.getValue().includes(old.name),
        );
    this.vocabulary.tables = [...tables, ...earlier];
    this.problems.show(problems, isBlank ? "" : "No problems");
    this.preview.offer(this.vocabulary.tables);
    patch(
      this.outline,
      ...(isBlank
        ? [firstSteps(this.config, (sql) => this.editor.setValue(sql))]
        : outline(this.vocabulary.tables)),
    );
    patch(
      this.plan,
      explanation
        ? html("pre", { class: "code", tabindex: 0 }, explanation)
        : emptyState("jobs", "No plan", "It appears once the script has a query and no errors."),
    );
  }
}

/**
 * @param {string} jid
 * @param {AbortSignal} signal
 * @returns {Promise<Original>}
 */
async function loadOriginal(jid, signal) {
  /** @type {Job} */
  const job = await get(`jobs/${jid}`, signal);
  /** @type {{sql: string}} */
  const { sql } = await get(`jobs/${jid}/versions/${job.version}`, signal);
  return { job, sql: CodeMirror.splitLines(sql).join("\n") };
}

/**
 * @param {HTMLElement} root
 * @param {PageContext} context
 */
export async function showEditor(root, context) {
  const {
    signal,
    path: [jid],
  } = context;
  /** @type {[Reference, Original | null]} */
  const [reference, original] = await Promise.all([
    get("sql/reference", signal),
    jid ? loadOriginal(jid, signal) : null,
  ]);
  signal.throwIfAborted();
  new EditorPage(root, context, reference, original).begin();
}
