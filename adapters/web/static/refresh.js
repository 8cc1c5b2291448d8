// Keeps the parts of a page that are marked `data-live` current, by fetching that address, or else the page, again.
import { request } from "./api.js";
import * as buttons from "./buttons.js";
import { $$, data, fragment } from "./dom.js";
import * as live from "./live.js";

const INTERVAL_MS = 2000;
const REST = 30; // times as long as a fetch took, so that a slow one doesn't keep the hub busy
/** As the hub sent it, without the mark of a held button. @param {HTMLElement} part */
const asSent = (part) => part.innerHTML.replaceAll(' aria-disabled="true"', "");
const shown = new Map($$("[data-live]").map((part) => [part.id, asSent(part)]));
const addresses = new Set($$("[data-live]").map((part) => data(part, "live") || location.pathname));
/** The latest fetch of each address, and when the next is due. @type {Map<string, {isDone: boolean, dueAt: number}>} */
const latest = new Map();
/** @type {live.Attention | null} */
let attention = null;

/** What tells a control from the others, from one fetch to the next. @param {HTMLElement} control */
const identity = (control) =>
  control.getAttribute("href") ?? control.dataset.command ?? control.dataset.run ?? control.closest("[id]")?.id;

/** The focus stays on its control, and what is unfolded stays so. @param {HTMLElement} part @param {HTMLElement} fresh */
function replace(part, fresh) {
  const focused = $$("*", part).find((each) => each === document.activeElement);
  for (const details of $$("details[id]", fresh)) {
    const before = document.getElementById(details.id);
    if (before) details.toggleAttribute("open", before.hasAttribute("open"));
  }
  buttons.hold(fresh);
  part.replaceChildren(...fresh.childNodes);
  if (attention) buttons.tick(attention);
  if (!focused) return;
  const same = $$("a, button, summary", part).find((control) => identity(control) === identity(focused));
  (same ?? part).focus({ preventScroll: true });
}

/** @param {string} address */
async function load(address) {
  const began = performance.now();
  const mine = { isDone: false, dueAt: Infinity };
  latest.set(address, mine);
  const page = fragment(await request("GET", address).catch(() => ""));
  mine.isDone = true;
  mine.dueAt = Math.min(mine.dueAt, began + REST * Math.min(performance.now() - began, INTERVAL_MS));
  if (latest.get(address) !== mine) return; // a later one knows better
  for (const part of $$("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || shown.get(part.id) === asSent(fresh)) continue;
    shown.set(part.id, asSent(fresh));
    replace(part, fresh);
  }
}

function loadDue() {
  if (document.hidden) return;
  for (const address of addresses) {
    const last = latest.get(address);
    if (!last || (last.isDone && last.dueAt <= performance.now())) load(address);
  }
}

function loadAll() {
  for (const last of latest.values()) last.dueAt = 0;
  loadDue();
}

/** After a change: wait for this part, and fetch the others too. @param {HTMLElement} part */
export async function refresh(part) {
  const loading = load(data(part, "live"));
  loadAll();
  await loading;
}

live.on("attention", (news) => {
  attention = news;
  buttons.tick(news);
  loadAll();
});
document.addEventListener("visibilitychange", loadAll);
setInterval(loadDue, INTERVAL_MS);
