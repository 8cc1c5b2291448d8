// Keeps the parts of a page that are marked `data-live` current, by fetching the page again.
import { request } from "./api.js";
import * as buttons from "./buttons.js";
import { $$, fragment, optional } from "./dom.js";
import * as live from "./live.js";

const INTERVAL_MS = 2000;
/** As the hub sent it, without the mark of a held button. @param {HTMLElement} part */
const asSent = (part) => part.innerHTML.replaceAll(' aria-disabled="true"', "");
const shown = new Map($$("[data-live]").map((part) => [part.id, asSent(part)]));
/** @type {live.Attention | null} */
let attention = null;
let isFetching = false;

/** What tells a control from the others, from one fetch to the next. @param {Element} control */
const identity = (control) => control.getAttribute("href") ?? control.getAttribute("data-command") ?? control.tagName;

/** The focus stays on its control, and what is unfolded stays so. @param {HTMLElement} part @param {HTMLElement} fresh */
function replace(part, fresh) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  if (optional("details[open]", part)) optional("details", fresh)?.setAttribute("open", "");
  buttons.hold(fresh);
  part.replaceChildren(...fresh.childNodes);
  if (attention) buttons.tick(attention);
  if (!focused) return;
  const same = $$("a, button, summary", part).find((control) => identity(control) === identity(focused));
  (same ?? part).focus({ preventScroll: true });
}

async function refresh() {
  if (document.hidden || isFetching) return;
  isFetching = true;
  const page = fragment(await request("GET", location.pathname).catch(() => ""));
  isFetching = false;
  for (const fresh of $$("[data-live]", page)) {
    const part = document.getElementById(fresh.id);
    if (!part || shown.get(fresh.id) === asSent(fresh)) continue;
    shown.set(fresh.id, asSent(fresh));
    replace(part, fresh);
  }
}

live.on("attention", (news) => {
  attention = news;
  buttons.tick(news);
  refresh();
});
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, INTERVAL_MS);
