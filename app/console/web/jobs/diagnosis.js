// What is wrong with a job, and what to do about it.
import { html } from "../common/dom.js";
import { sentence } from "../common/format.js";
import { notice } from "../common/widgets.js";

/** @type {Record<string, string>} */
const TITLES = {
  poison_record: "Some records cannot be processed",
  slow_sink: "The output is the bottleneck",
  slow_lookup: "A lookup is the bottleneck",
  held_watermark: "A partition holds results back",
  hot_key: "One key takes most of the work",
  unbounded_state: "State grows without bound",
  late_rows: "Rows arrive too late",
};

/** @type {Record<string, string>} */
const STATE_TITLES = {
  FAILED: "The job has failed",
  RESTARTING: "The job has failed, and will try again",
};

/**
 * The last report of a job that was stopped is no longer news.
 * @param {Job} job
 * @param {JobReport} report
 */
export function currentDiagnoses(job, report) {
  return job.health === "inactive" ? [] : report.diagnoses;
}

/**
 * @param {"warning" | "error"} gravity
 * @param {string} title
 * @param {string} problem
 * @param {string | null | undefined} remedy
 */
function explained(gravity, title, problem, remedy) {
  return notice(
    gravity,
    html("h2", {}, title),
    html("p", {}, sentence(problem)),
    remedy && html("p", {}, html("b", {}, "What to do: "), remedy),
  );
}

/**
 * @param {Job} job
 * @param {JobReport} report
 */
export function diagnosisNotices(job, report) {
  const diagnoses = currentDiagnoses(job, report);
  const isFailing = job.health === "failing";
  const notices = diagnoses.map(({ kind, problem, remedy }) =>
    job.state === "FAILED" && kind === "poison_record"
      ? explained("error", "A record stops the job", problem, remedy)
      : explained("warning", TITLES[kind] ?? kind, problem, remedy),
  );
  const isPoisoned =
    job.state === "FAILED" && diagnoses.some(({ kind }) => kind === "poison_record");
  if (job.problem && job.health !== "warning" && !isPoisoned) {
    const title = STATE_TITLES[job.state] ?? "The job is not running";
    notices.unshift(explained(isFailing ? "error" : "warning", title, job.problem, job.remedy));
  }
  return notices;
}
