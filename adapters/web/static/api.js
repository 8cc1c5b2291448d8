// Requests to the hub. Logging in leaves a key in the address; all else needs it as well as the cookie (see login.py).
if (location.hash.startsWith("#key=")) {
  localStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname + location.search);
}

export const key = () => localStorage.getItem("key") ?? "none";

/** The answer's text. A failure is an Error with a message for the user, and `fields` if the hub named any. */
export async function request(method, url, body, headers = {}) {
  headers["X-Clawmini-Key"] = key();
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response, text;
  try {
    response = await fetch(url, { method, body, headers });
    text = await response.text();
  } catch {
    throw new Error("Can't reach the hub. Check that it is running, then try again.");
  }
  if (response.ok) return text;
  const ours = response.headers.get("Content-Type")?.includes("json"); // a proxy's error is not
  const { error, fields } = ours ? JSON.parse(text) : { error: `The request failed with status ${response.status}.` };
  throw Object.assign(new Error(error), { fields, status: response.status });
}
