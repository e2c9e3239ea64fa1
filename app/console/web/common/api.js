// Calls the server. Paths are relative, so that a proxy may put a prefix before them.

const TOKEN_KEY = "weir.token";

/** It is dispatched on `window` when the server refuses the token. */
export const TOKEN_REFUSED = "weir-token-refused";

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {Problem[]} problems
   */
  constructor(status, problems) {
    super(problems[0]?.message);
    this.status = status;
    this.problems = problems;
  }
}

/**
 * @param {unknown} error
 * @returns {Problem[]}
 */
export function problemsOf(error) {
  return error instanceof ApiError ? error.problems : [{ message: String(error) }];
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** @param {string} token */
export function storeToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/**
 * @typedef {object} Call
 * @property {AbortSignal} [signal]
 * @property {object} [body]
 * @property {string} [accept]
 */

/**
 * @param {string} method
 * @param {string} path
 * @param {Call} call
 */
async function send(method, path, { signal, body, accept = "application/json" }) {
  const headers = {
    Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`,
    Accept: accept,
    ...(body && { "Content-Type": "application/json" }),
  };
  const options = { method, headers, signal, body: JSON.stringify(body) };
  const response = await fetch(path, { ...options, cache: "no-store" }).catch(() => {
    signal?.throwIfAborted();
    throw new ApiError(0, [{ message: "The server does not answer." }]);
  });
  if (response.status === 401) {
    sessionStorage.removeItem(TOKEN_KEY);
    dispatchEvent(new Event(TOKEN_REFUSED));
  }
  if (!response.ok) {
    // A proxy's error page is no JSON.
    const reply = await response.json().catch(() => null);
    const unexplained = { message: `The server answered with status ${response.status}.` };
    throw new ApiError(response.status, reply?.problems ?? [unexplained]);
  }
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(path, signal) {
  return (await send("GET", path, { signal })).json();
}

/**
 * @template T
 * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function call(method, path, body, signal) {
  return parseExactly(await (await send(method, path, { body, signal })).text());
}

/**
 * Yields the lines of the reply, as many at a time as have come.
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<T[]>}
 */
export async function* stream(path, body, signal) {
  const response = await send("POST", path, { body, signal, accept: "application/x-ndjson" });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines.filter((line) => line !== "").map(parseExactly);
  }
}

/**
 * A BIGINT or a DECIMAL that a double would change becomes raw JSON, which keeps its digits.
 * @param {string} text
 */
export function parseExactly(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keepDigits = (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source
      ? (JSON.rawJSON?.(context.source) ?? value)
      : value;
  return JSON.parse(text, keepDigits);
}
