// The conversation: new records, the running turn, older pages, and the buttons inside them.
import { request } from "./api.js";
import { sendCommand } from "./composer.js";
import { $, $$, announce, fragment } from "./dom.js";
import { live } from "./live.js";

const view = $("#conversation");
const log = $("#log");
const turn = $("#turn");
const { chat, cursor } = view.dataset; // no cursor: this is a look at the past, from a search
let pinned = Boolean(cursor);
let lastTop = 0, started = null, skew = 0;

function settle() {
  if (pinned) view.scrollTop = view.scrollHeight;
  lastTop = view.scrollTop;
}

function pin(wanted) {
  pinned = wanted && Boolean(cursor);
  if (cursor) $("#latest").hidden = pinned;
}

function follow() {
  pin(true);
  settle();
}

// Growth also moves the bottom away, so only a move upward counts as the user leaving it.
view.addEventListener("scroll", () => {
  if (view.scrollHeight - view.scrollTop - view.clientHeight < 24) pin(true);
  else if (view.scrollTop < lastTop) pin(false);
  lastTop = view.scrollTop;
});
const sizes = new ResizeObserver(settle);
for (const each of [view, log, turn]) sizes.observe(each);
$("#latest")?.addEventListener("click", follow);
$("#composer")?.addEventListener("submit", follow);

live.on("records", ({ html, cursor }) => {
  const records = fragment(html);
  for (const each of $$(".record:not(.user)", records).slice(-3)) {
    announce(`${$(".who", each).textContent}: ${$(".body", each).textContent.slice(0, 2000)}`);
  }
  log.append(records);
  live.position.cursor = cursor;
});

live.on("now", (seconds) => (skew = Date.now() - seconds * 1000)); // the hub's clock may differ from this one
live.on("agent", (id) => ($("#agent").textContent = id));

live.on("turn", (now) => {
  if (now && turn.hidden) announce("The agent is working.");
  if (!now && turn.contains(document.activeElement)) $("#message").focus();
  turn.hidden = !now;
  started = now && now.began * 1000 + skew;
  $(".who", turn).textContent = now?.doing ?? "";
  $(".progress", turn).replaceChildren(fragment(now?.html ?? ""));
  tick();
});

live.on("asking", (ids) => {
  for (const each of $$(".asking", log)) {
    if (ids.includes(each.dataset.request)) continue;
    each.classList.remove("asking");
    if (each.contains(document.activeElement)) $("#message").focus();
    $(".buttons", each)?.remove();
  }
});

live.on("reload", () => location.reload());

function tick() {
  if (!started) return;
  const seconds = Math.max(0, Math.round((Date.now() - started) / 1000));
  $(".elapsed", turn).textContent = seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** Replace a button, or the element that it names, with more of the log. What is on screen stays where it is. */
async function load(button) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  try {
    const nodes = fragment(await request("GET", button.dataset.load));
    const below = view.scrollHeight - view.scrollTop;
    const focused = button === document.activeElement;
    const landing = $$(".record", nodes).at(-1);
    (button.closest(".record") ?? button).replaceWith(nodes);
    if (button.id === "older") view.scrollTop = lastTop = view.scrollHeight - below;
    if (focused) landing?.focus({ preventScroll: true });
    watchTop();
  } catch (error) {
    button.ariaDisabled = null;
    button.textContent = error.message;
  }
}

const top = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && load(target)),
  { root: view, rootMargin: "400px" },
);

function watchTop() {
  top.disconnect();
  if ($("#older")) top.observe($("#older"));
}

async function copy(button) {
  const code = $("code", button.closest(".code"));
  try {
    await navigator.clipboard.writeText(code.textContent.replace(/\n$/, ""));
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // there is no clipboard over plain HTTP
    button.textContent = "Selected";
  }
  announce(button.textContent);
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

view.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (target.closest("summary") || button?.dataset.load) pin(false); // what unfolds is to be read from its top
  if (button?.dataset.load) load(button);
  else if (button?.dataset.command) sendCommand(chat, button).then(follow);
  else if (button?.matches("[data-copy]")) copy(button);
});

view.addEventListener("toggle", ({ target }) => target.open && target.scrollIntoView({ block: "nearest" }), true);

if (cursor) live.position = { chat, cursor };
$(".found", log)?.scrollIntoView({ block: "center" });
setInterval(tick, 1000);
settle();
watchTop();
