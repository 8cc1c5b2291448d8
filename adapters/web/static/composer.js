// The message box: its draft, the menu of slash commands, and the messages that are still on their way.
import * as attachments from "./attachments.js";
import { $, $$, announce, data, fromTemplate, isTouchScreen, optional, targeted } from "./dom.js";
import * as outbox from "./outbox.js";
import * as scrolling from "./scrolling.js";

/** @type {HTMLFormElement} */
const form = $("#composer");
/** @type {HTMLTextAreaElement} */
const box = $("#message");
const menu = $("#commands");
const chat = data(form, "chat");
/** The requests that were showing at the last keystroke. @type {string[]} */
let answerable = [];

/** @param {SubmitEvent} event */
function submit(event) {
  event.preventDefault();
  box.focus();
  if (!box.value.trim() && !attachments.hasFiles()) return;
  $("[role=alert]", form).textContent = "";
  outbox.add(chat, box.value, attachments.take(), answerable);
  answerable = [];
  write("");
  scrolling.follow();
}

/** @param {string} text */
function write(text) {
  box.value = text;
  changed();
}

function changed() {
  scrolling.around(() => {
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  });
  offer(box.value);
  if (box.value) localStorage.setItem(`draft:${chat}`, box.value.slice(0, 1 << 20));
  else localStorage.removeItem(`draft:${chat}`);
}

/** @param {outbox.Outgoing} message */
function pending(message) {
  const record = fromTemplate("#pending");
  $(".body", record).textContent = [message.text, ...message.files.map((file) => file.name)].join("\n").trim();
  $(".error", record).textContent = message.problem;
  $(".who", record).textContent = message.held ? "You" : "Sending…";
  $(".buttons", record).hidden = !message.problem;
  $("[data-retry]", record).onclick = () => {
    outbox.retry(message);
    box.focus();
  };
  $("[data-edit]", record).onclick = () => {
    outbox.remove(message.key);
    write([message.text, box.value].filter(Boolean).join("\n"));
    attachments.attach(message.files);
    box.focus();
  };
  return record;
}

let shown = "";

function showOutbox() {
  const messages = outbox.waiting.filter((message) => message.chat === chat);
  const state = messages.map(({ key, problem }) => key + problem).join();
  if (state === shown) return; // another failed try must not take the focus from a button
  shown = state;
  scrolling.around(() => $("#outbox").replaceChildren(...messages.map(pending)));
  const problem = messages.findLast((message) => message.problem)?.problem;
  if (problem) announce(problem);
}

const offered = () => $$("li:not([hidden])", menu);

/** @param {HTMLElement | undefined} option */
function select(option) {
  for (const each of menu.children) each.ariaSelected = String(each === option);
  if (option) box.setAttribute("aria-activedescendant", option.id);
  else box.removeAttribute("aria-activedescendant");
  option?.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLElement} option */
function complete(option) {
  box.focus();
  write(`${data(option, "name")} `);
}

/** @param {string} typed */
function offer(typed) {
  for (const each of $$("li", menu)) each.hidden = !typed.startsWith("/") || !data(each, "name").startsWith(typed);
  menu.hidden = !offered().length;
  select(offered().find((each) => data(each, "name") === typed) ?? offered()[0]);
}

/** @param {KeyboardEvent} event */
function pressed(event) {
  if (event.isComposing || event.shiftKey) return;
  const options = offered();
  const chosen = optional("[aria-selected=true]", menu);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const sends = event.key === "Enter" && !isTouchScreen; // a phone has no Shift+Enter
  if (chosen && step) select(options.at((options.indexOf(chosen) + step) % options.length));
  else if (chosen && event.key === "Escape") offer("");
  else if (chosen && (event.key === "Tab" || (sends && data(chosen, "name") !== box.value))) complete(chosen);
  else if (sends) form.requestSubmit();
  else return;
  event.preventDefault();
}

form.addEventListener("submit", submit);
box.addEventListener("input", () => {
  answerable = $$(".asking").map((record) => data(record, "request"));
  changed();
});
box.addEventListener("keydown", pressed);
box.addEventListener("blur", () => offer(""));
menu.addEventListener("mousedown", (event) => {
  event.preventDefault();
  const option = targeted(event, "li");
  if (option) complete(option);
});
outbox.changes.addEventListener("change", showOutbox);
write(box.value || (localStorage.getItem(`draft:${chat}`) ?? ""));
showOutbox();
if (!isTouchScreen) box.focus();
