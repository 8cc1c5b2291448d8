// Requests to the hub. Logging in leaves a key in the address; all else needs it as well as the cookie (see login.py).
if (location.hash.startsWith("#key=")) {
  localStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname + location.search);
}

export const key = () => localStorage.getItem("key") ?? "none";

/** A failure whose message is for the user. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the hub did not answer
   * @param {Record<string, string>} fields the complaint about each field
   */
  constructor(message, status, fields = {}) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

/** Anything else that was caught is a bug, and is thrown on. @param {unknown} error */
export function refusal(error) {
  if (error instanceof Refusal) return error;
  throw error;
}

/**
 * The answer's text. A failure is a Refusal.
 * @param {string} method
 * @param {string} url
 * @param {object} [body] FormData, or what is to be sent as JSON
 * @param {Record<string, string>} headers
 */
export async function request(method, url, body, headers = {}) {
  /** @type {RequestInit} */
  const options = { method, headers };
  headers["X-Clawmini-Key"] = key();
  if (body instanceof FormData) {
    options.body = body;
  } else if (body) {
    headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(body);
  }
  let response;
  let text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new Refusal("Can't reach the hub. Check that it is running.", 0);
  }
  if (response.ok) return text;
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new Refusal(`The request failed with status ${response.status}.`, response.status); // a proxy's error
  }
  const { error, fields } = JSON.parse(text);
  throw new Refusal(error, response.status, fields);
}
