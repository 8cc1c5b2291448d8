// The message box: drafts, attachments, sending, and the menu of slash commands.
import { request } from "./api.js";
import { $, $$, announce } from "./dom.js";

const form = $("#composer");
const box = $("#message");
const menu = $("#commands");
const problem = $("#composer [role=alert]");
const files = new Map(); // chip -> file
let sending = Promise.resolve();
let attempt = {};

const post = (chat, body, headers) => request("POST", `/api/chats/${chat}/messages`, body, headers);

export async function sendCommand(chat, button) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  await post(chat, { message: button.dataset.command }).catch((error) => (problem.textContent = error.message));
  button.ariaDisabled = null;
}

async function send() {
  const text = box.value;
  const chips = [...files.keys()];
  if (!text.trim() && !chips.length) return;
  // If only the hub's answer was lost, trying again with the same key stores nothing twice.
  if (attempt.text !== text) attempt = { text, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const body = chips.length ? new FormData() : { message: text, live: true };
  if (chips.length) body.append("message", new Blob([text])); // as a plain field, its line ends would be rewritten
  if (chips.length) body.append("live", "true");
  for (const file of files.values()) body.append("file", file);
  problem.textContent = "";
  $("#send").ariaDisabled = "true";
  try {
    await post(form.dataset.chat, body, { "Idempotency-Key": attempt.key });
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    attempt = {};
    chips.forEach(detach);
    changed();
  } catch (error) {
    problem.textContent = `Not sent. ${error.message}`;
  }
  $("#send").ariaDisabled = null;
}

function attach(chosen) {
  for (const file of chosen) {
    const chip = Object.assign(document.createElement("button"), { type: "button", textContent: `${file.name} ×` });
    chip.ariaLabel = `Remove ${file.name}`;
    chip.onclick = () => (detach(chip), box.focus());
    files.set(chip, file);
    $("#attached").append(chip);
    announce(`Attached ${file.name}`);
    attempt = {};
  }
}

function detach(chip) {
  files.delete(chip);
  chip.remove();
}

const offered = () => $$("li:not([hidden])", menu);

function select(option) {
  for (const each of menu.children) each.ariaSelected = String(each === option);
  box.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
}

function complete(option) {
  box.value = `${option.dataset.name} `;
  box.focus();
  changed();
}

function offer(typed) {
  for (const each of menu.children) each.hidden = !typed.startsWith("/") || !each.dataset.name.startsWith(typed);
  menu.hidden = !offered().length;
  select(offered().find((each) => each.dataset.name === typed) ?? offered()[0]);
}

function changed() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  offer(box.value);
  sessionStorage.setItem(`draft:${form.dataset.chat}`, box.value.slice(0, 1 << 20));
}

function pressed(event) {
  if (event.isComposing || event.shiftKey) return;
  const options = offered();
  const chosen = $("[aria-selected=true]", menu);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const sends = event.key === "Enter" && !matchMedia("(pointer: coarse)").matches; // a phone has no Shift+Enter
  if (chosen && step) select(options.at((options.indexOf(chosen) + step) % options.length));
  else if (chosen && event.key === "Escape") offer("");
  else if (chosen && (event.key === "Tab" || (sends && chosen.dataset.name !== box.value))) complete(chosen);
  else if (sends) form.requestSubmit();
  else return;
  event.preventDefault();
}

if (form) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sending = sending.then(send, send);
    box.focus();
  });
  box.addEventListener("input", changed);
  box.addEventListener("keydown", pressed);
  box.addEventListener("blur", () => offer(""));
  box.addEventListener("paste", ({ clipboardData }) => clipboardData.getData("text") || attach(clipboardData.files));
  menu.addEventListener("mousedown", (event) => {
    event.preventDefault();
    if (event.target.closest("li")) complete(event.target.closest("li"));
  });
  $("#attach").onclick = () => $("#picker").click();
  $("#picker").onchange = ({ target }) => (attach(target.files), (target.value = ""));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (event.dataTransfer.files.length) event.preventDefault();
    attach(event.dataTransfer.files);
  });
  box.value ||= sessionStorage.getItem(`draft:${form.dataset.chat}`) ?? "";
  changed();
  if (!matchMedia("(pointer: coarse)").matches) box.focus();
}
