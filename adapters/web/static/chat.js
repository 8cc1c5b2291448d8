// The conversation: new records, the running turn, its requests, and older pages.
import { refusal, request } from "./api.js";
import * as buttons from "./buttons.js";
import { $, $$, announce, data, fragment, isTouchScreen, optional, targeted } from "./dom.js";
import * as live from "./live.js";
import { mark } from "./marking.js";
import * as outbox from "./outbox.js";
import * as scrolling from "./scrolling.js";

const view = $("#conversation");
const log = $("#log");
const bar = $("#doing");
const chat = data(view, "chat");
const cursor = data(view, "cursor"); // none: this is a look at the past, from a search
let started = 0;
let clockSkew = 0;
let openRequests = "";
let refreshing = Promise.resolve();

/** @param {live.Messages["records"]} news */
function append({ html, cursor, closed }) {
  const records = fragment(html);
  for (const each of $$(".record:not(.user, .silent)", records).slice(-3)) {
    announce(`${$(".who", each).textContent}: ${$(".body", each).textContent.slice(0, 2000)}`);
  }
  buttons.hold(records);
  scrolling.around(() => log.append(records));
  clearArrived();
  closed.forEach(showFinalState);
  watchRequest();
  live.position.cursor = String(cursor);
}

function clearArrived() {
  for (const { key } of [...outbox.waiting]) {
    if (optional(`[data-key="${key}"]`, log)) outbox.remove(key);
  }
}

/** @param {live.Messages["turn"]} turn */
function showTurn(turn) {
  if (turn && bar.hidden) announce("The agent is working.");
  if (!turn) moveFocusOutOf(bar);
  started = turn ? turn.began * 1000 + clockSkew : 0;
  scrolling.around(() => {
    bar.hidden = !turn;
    $(".who", bar).textContent = turn?.doing ?? "";
    $("#turn").replaceChildren(fragment(turn?.html ?? ""));
  });
  showElapsed();
}

function showElapsed() {
  if (!started) return;
  const seconds = Math.max(0, Math.round((Date.now() - started) / 1000));
  $(".elapsed", bar).textContent = seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** @param {live.Attention} attention */
function showRequests(attention) {
  const ids = Object.keys(attention.requests).filter((id) => attention.requests[id]?.chat === chat);
  for (const record of $$(".asking", log)) {
    const id = data(record, "request");
    if (!ids.includes(id)) showFinalState(id);
    else if (ids.join() !== openRequests) buttons.hold(record); // it may have moved to where another one was
  }
  openRequests = ids.join();
  buttons.tick(attention);
  watchRequest();
}

const requestInView = new IntersectionObserver((entries) => offerRequest(!entries.at(-1)?.isIntersecting), {
  root: view,
});

/** Offer the way to an open request whenever its buttons are off the screen. */
function watchRequest() {
  requestInView.disconnect();
  const choices = optional(".asking .buttons", log);
  if (choices) requestInView.observe(choices);
  else offerRequest(Boolean(openRequests));
}

/** @param {boolean} isOffered */
function offerRequest(isOffered) {
  scrolling.around(() => $("#to-request").toggleAttribute("hidden", !isOffered));
}

/** @param {string} id */
function showFinalState(id) {
  const selector = `[data-request="${id}"]`;
  const record = optional(selector, log);
  if (!record) return;
  moveFocusOutOf(record);
  scrolling.around(() => {
    record.classList.remove("asking");
    optional(".buttons", record)?.remove();
  });
  refreshing = refreshing.then(async () => {
    const fresh = await request("GET", data(record, "address")).catch(() => "");
    const state = optional(".final-state", fragment(fresh));
    if (state) scrolling.around(() => $(".final-state", record).replaceWith(state));
    for (const each of $$(".asking", log)) buttons.hold(each);
  });
}

function goToRequest() {
  const record = optional(".asking", log);
  if (!record) return location.assign("/overview");
  scrolling.reveal(record, "end");
  buttons.hold(record);
  record.focus({ preventScroll: true });
}

/** @param {HTMLElement} leaving */
function moveFocusOutOf(leaving) {
  if (!leaving.contains(document.activeElement)) return;
  const box = isTouchScreen ? null : optional("#message"); // there it would bring up the keyboard
  (box ?? view).focus({ preventScroll: true });
}

/** Replace a button, or the record that it is in, with more of the log. @param {Element} button */
async function load(button) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  try {
    const nodes = fragment(await request("GET", data(button, "load")));
    const isFocused = button === document.activeElement;
    const landing = $$(".record", nodes).at(-1);
    buttons.hold(nodes);
    const keepPlace = button.id === "older" ? scrolling.above : scrolling.around;
    keepPlace(() => (button.closest(".record") ?? button).replaceWith(nodes));
    if (isFocused) landing?.focus({ preventScroll: true });
    watchTop();
  } catch (error) {
    button.ariaDisabled = null;
    button.textContent = refusal(error).message;
  }
}

const top = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) if (entry.isIntersecting) load(entry.target);
  },
  { root: view, rootMargin: "400px" },
);

function watchTop() {
  top.disconnect();
  const older = optional("#older");
  if (older) top.observe(older);
}

function showFound() {
  const record = optional(".found", log);
  if (!record) return;
  const match = mark(record, new URLSearchParams(location.search).get("q") ?? "");
  match?.closest("details")?.setAttribute("open", "");
  scrolling.reveal(match ?? record, match ? "center" : "start");
}

view.addEventListener("click", (event) => {
  const loader = targeted(event, "[data-load]");
  if (loader || targeted(event, "summary")) scrolling.stay();
  if (loader) load(loader);
  const details = targeted(event, "summary")?.parentElement;
  if (details) requestAnimationFrame(() => scrolling.reveal(details, "nearest"));
});
$("#to-request").addEventListener("click", goToRequest);
buttons.presses.addEventListener("press", () => (cursor ? scrolling.follow() : location.assign(`/chats/${chat}`)));

live.on("now", (seconds) => {
  clockSkew = Date.now() - seconds * 1000; // the hub's clock may differ from this one
});
live.on("agent", (id) => $("#agent").replaceChildren(id));
live.on("records", append);
live.on("turn", showTurn);
live.on("attention", showRequests);
live.on("reload", () => location.reload());
if (cursor) Object.assign(live.position, { chat, cursor });

clearArrived();
if (cursor) await import("./composer.js");
showFound();
watchTop();
setInterval(showElapsed, 1000);
