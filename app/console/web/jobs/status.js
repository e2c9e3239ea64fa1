// A job's state and health, in one word.
import { html } from "../common/dom.js";

/** @type {Record<string, string>} */
const STATE_LABELS = {
  CREATED: "Waiting",
  INITIALIZING: "Starting",
  RUNNING: "Healthy",
  RESTARTING: "Restarting",
  CANCELLING: "Stopping",
  CANCELED: "Stopped",
  FAILED: "Failed",
  FINISHED: "Finished",
};

/** @param {Job} job */
export function hasEnded(job) {
  return ["CANCELED", "FAILED", "FINISHED"].includes(job.state);
}

/** @param {Job} job */
export function statusPill(job) {
  const label = job.health === "warning" ? "Warning" : (STATE_LABELS[job.state] ?? job.state);
  return html("span", { class: `pill ${job.health}` }, label);
}

/**
 * The figures that mean something only while the job runs.
 * @param {Job} job
 */
export function liveMetrics(job) {
  return (job.state === "RUNNING" && job.metrics) || {};
}
