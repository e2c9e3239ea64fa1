// The buttons that change a job.
import { ApiError, call, get, problemsOf } from "../common/api.js";
import { ask } from "../common/dialog.js";
import { html, patch } from "../common/dom.js";
import { sentence } from "../common/format.js";
import { sleep } from "../common/timing.js";
import { button, linkButton, notice, problemNotice } from "../common/widgets.js";
import { hasEnded } from "./status.js";

/**
 * @typedef {object} SavepointStatus
 * @property {{id: string}} status
 * @property {{location?: string, warning?: string, "failure-cause"?: {"stack-trace": string}} | null} [operation]
 */

const WAIT_MS = 500;

export class JobActions {
  /**
   * @param {string} jid
   * @param {AbortSignal} signal
   * @param {() => void} onChange
   */
  constructor(jid, signal, onChange) {
    this.path = `jobs/${jid}`;
    this.signal = signal;
    this.onChange = onChange;
    this.buttons = html("div", { class: "actions" });
    this.outcome = html("div", { class: "slot", role: "status" });
  }

  /** @param {Job} job */
  update(job) {
    const start = () => this.#run(() => call("POST", `${this.path}/start`, {}));
    const stop = () => this.#run(() => call("PATCH", `${this.path}?mode=cancel`));
    patch(
      this.buttons,
      hasEnded(job)
        ? button("Start", { icon: "play", class: "primary", onclick: start })
        : button("Stop", {
            icon: "stop",
            disabled: job.state === "CANCELLING",
            title: "Stop after a last checkpoint. The job can go on from there.",
            onclick: stop,
          }),
      linkButton("Edit", `#/editor/${job.jid}`, "edit"),
      button("Savepoint", {
        icon: "save",
        title: "Save a copy of the job's state, from which a job can start.",
        onclick: () => this.#run(() => this.#savepoint()),
      }),
      button("Start over", { icon: "restart", onclick: () => this.#startOver(job) }),
      button("Delete", { icon: "trash", onclick: () => this.#delete(job) }),
    );
  }

  /** @param {() => Promise<unknown>} action */
  async #run(action) {
    patch(this.outcome);
    await action().catch((error) => patch(this.outcome, problemNotice(problemsOf(error))));
    this.onChange();
  }

  async #savepoint() {
    patch(this.outcome, notice("info", "Taking a savepoint…"));
    /** @type {{"request-id": string}} */
    const { "request-id": id } = await call("POST", `${this.path}/savepoints`, {});
    /** @type {SavepointStatus} */
    let reply;
    do {
      await sleep(WAIT_MS);
      reply = await get(`${this.path}/savepoints/${id}`, this.signal);
    } while (reply.status.id !== "COMPLETED");
    const cause = reply.operation?.["failure-cause"];
    if (cause) {
      throw new ApiError(0, [{ message: "The savepoint failed.", hint: cause["stack-trace"] }]);
    }
    const warning = reply.operation?.warning;
    patch(
      this.outcome,
      notice("check", "The savepoint is in ", html("code", {}, reply.operation?.location)),
      ...(warning ? [notice("warning", sentence(warning))] : []),
    );
  }

  /** @param {Job} job */
  #startOver(job) {
    ask({
      title: `Start ${job.name} over?`,
      content: [
        html(
          "p",
          {},
          "The job forgets how far it has read and all that it has counted, and starts as if it were new.",
        ),
        notice(
          "warning",
          "What it has written stays, so its output may then hold the same rows twice.",
        ),
      ],
      verb: "Discard state and start",
      isDangerous: true,
      action: async () => {
        await this.#stopAndWait();
        await call("POST", `${this.path}/start`, { fresh: true });
        this.onChange();
      },
    });
  }

  async #stopAndWait() {
    const isOver = async () => hasEnded(await get(this.path, this.signal));
    if (!(await isOver())) {
      await call("PATCH", `${this.path}?mode=cancel`);
      while (!(await isOver())) {
        await sleep(WAIT_MS);
      }
    }
  }

  /** @param {Job} job */
  #delete(job) {
    ask({
      title: `Delete ${job.name}?`,
      content: [
        html(
          "p",
          {},
          "This stops the job, and removes its SQL with all versions, its state and its log. It cannot be undone. What the job has written stays.",
        ),
      ],
      verb: "Delete job",
      isDangerous: true,
      action: async () => {
        await call("DELETE", this.path);
        location.hash = "#/jobs";
      },
    });
  }
}
