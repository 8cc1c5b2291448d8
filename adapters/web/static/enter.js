// A browser can't send the key as it opens an address, so it gets a blank page. This fetches the real one.
import { key } from "./api.js";

async function enter() {
  const response = await fetch(location.href, { headers: { Accept: "text/html", "X-Clawmini-Key": key() } });
  if (response.status === 401) {
    location.replace("?token="); // the login form
    await new Promise(() => {});
  }
  // What an agent or an upload wrote is never served as HTML, and must not become it here.
  if (!response.headers.get("Content-Type")?.startsWith("text/html")) throw new Error("This address is not a page.");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.redirected) history.replaceState(null, "", response.url);
  document.title = page.title;
  document.body = page.body;
}

if (!document.querySelector("main")) {
  await enter().catch((error) => {
    document.body.textContent = `Can't show this page. ${error.message}`;
    return new Promise(() => {}); // there is nothing for the other modules to work on
  });
}
