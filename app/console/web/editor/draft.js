// What is being written, kept until the tab closes. There is one draft of a new job, and one of
// each job that is being edited.

/**
 * @typedef {object} Draft
 * @property {string} sql
 * @property {string} [name] A name to suggest for the job.
 * @property {string} [replaced] The text that another page has just put this one in place of.
 * @property {number} [version] The version of the job when the edit began.
 */

/** @param {string | undefined} jid */
function keyOf(jid) {
  return `weir.draft.${jid ?? "new"}`;
}

/**
 * @param {string | undefined} jid
 * @returns {Draft | null}
 */
export function loadDraft(jid) {
  return JSON.parse(sessionStorage.getItem(keyOf(jid)) ?? "null");
}

/**
 * @param {string | undefined} jid
 * @param {Draft} draft
 */
export function storeDraft(jid, draft) {
  sessionStorage.setItem(keyOf(jid), JSON.stringify(draft));
}

/** @param {string | undefined} jid */
export function dropDraft(jid) {
  sessionStorage.removeItem(keyOf(jid));
}

/**
 * @param {Draft} draft
 * @param {string} [jid] The job that it is to update.
 */
export function openInEditor(draft, jid) {
  storeDraft(jid, { ...draft, replaced: loadDraft(jid)?.sql });
  location.hash = jid ? `#/editor/${jid}` : "#/editor";
}
