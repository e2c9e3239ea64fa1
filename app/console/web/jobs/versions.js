// The SQL of a job, in each of its versions.
import { get } from "../common/api.js";
import { html, patch } from "../common/dom.js";
import { dateTime } from "../common/format.js";
import { latestOnly } from "../common/timing.js";
import { button, errorSlot, loading, options } from "../common/widgets.js";
import { highlighted } from "../editor/code.js";
import { openInEditor } from "../editor/draft.js";

/**
 * @param {Config} config
 * @param {AbortSignal} signal
 * @returns {JobPanel}
 */
export function versionsPanel(config, signal) {
  let jid = "";
  let newest = 0;
  const failure = errorSlot();
  const choice = html("select", { "aria-label": "Version", onchange: () => load.start() });
  const edit = button("Edit from this version", { icon: "edit", hidden: true });
  const body = html("div", {}, loading());

  const load = latestOnly(
    signal,
    async (loadSignal) => {
      /** @type {{sql: string}} */
      const { sql } = await get(`jobs/${jid}/versions/${choice.value}`, loadSignal);
      failure.show(null);
      body.replaceChildren(highlighted(sql));
      edit.hidden = config["read-only"];
      edit.onclick = () => openInEditor({ sql }, jid);
    },
    failure.show,
  );

  return {
    element: html(
      "section",
      { class: "card" },
      html("div", { class: "card-head" }, choice, edit),
      failure.element,
      body,
    ),
    async update(job) {
      if (job.version === newest) {
        return;
      }
      /** @type {{versions: {version: number, time: number}[]}} */
      const { versions } = await get(`jobs/${job.jid}/versions`, signal);
      ({ jid, version: newest } = job);
      patch(
        choice,
        ...options(
          versions.map(({ version, time }) => [
            String(version),
            `Version ${version}${version === newest ? " (current)" : ""}, ${dateTime(time)}`,
          ]),
        ),
      );
      await load.start();
    },
  };
}
