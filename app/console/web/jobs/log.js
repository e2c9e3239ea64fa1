// What a job has printed, followed as it grows.
import { get } from "../common/api.js";
import { html, keepAtEnd } from "../common/dom.js";

/** Beyond this many characters, the oldest text goes. */
const MOST_KEPT = 500000;

/**
 * @param {AbortSignal} signal
 * @returns {JobPanel}
 */
export function logPanel(signal) {
  const box = html("pre", {
    class: "log",
    tabindex: 0,
    role: "log",
    "aria-label": "The job's log",
    "data-empty": "The job has printed nothing.",
  });
  let query = "";
  let kept = 0;

  /** @param {string} text */
  function append(text) {
    box.append(text);
    kept += text.length;
    while (kept > MOST_KEPT && box.firstChild !== box.lastChild) {
      kept -= box.firstChild?.nodeValue?.length ?? 0;
      box.firstChild?.remove();
    }
  }

  return {
    element: html("section", { class: "card" }, box),
    async update({ jid }) {
      /** @type {{text: string, next: number}} */
      const { text, next } = await get(`jobs/${jid}/logs${query}`, signal);
      query = `?from=${next}`;
      if (text !== "") {
        keepAtEnd(box, () => append(text));
      }
    },
  };
}
