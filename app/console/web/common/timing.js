// When things run: polls that rest while the tab is hidden, and work that waits for the typing.

export const POLL_MS = 2000;

/**
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Runs `task` now, and again `intervalMs` after each run, until the signal aborts.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} task
 * @param {(error: unknown) => void} report Is given null after a run that went well.
 * @returns {() => void} Asks for a run without the wait.
 */
export function poll(signal, task, report, intervalMs = POLL_MS) {
  let wake = () => {};
  document.addEventListener("visibilitychange", () => wake(), { signal });

  async function loop() {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = () => resolve(null)));
      if (document.hidden) {
        await woken;
        continue;
      }
      const error = await task().then(
        () => null,
        (failure) => failure,
      );
      if (!signal.aborted) {
        report(error);
        await Promise.race([woken, sleep(intervalMs)]);
      }
    }
  }
  loop();
  return () => wake();
}

/**
 * A task of which only the newest run counts: a new one aborts the one before it.
 * @param {AbortSignal} pageSignal
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(error: unknown) => void} report Is given the failure of a run that was not aborted.
 */
export function latestOnly(pageSignal, task, report) {
  let current = new AbortController();
  return {
    abort: () => current.abort(),
    async start(delayMs = 0) {
      current.abort();
      current = new AbortController();
      const signal = AbortSignal.any([pageSignal, current.signal]);
      try {
        await sleep(delayMs);
        signal.throwIfAborted();
        await task(signal);
      } catch (error) {
        if (!signal.aborted) {
          report(error);
        }
      }
    },
  };
}
