// The buttons that send a chat command, and those that copy code, on whichever page they are.
import { refusal, request } from "./api.js";
import { $, $$, announce, data, targeted, tell } from "./dom.js";

const HOLD_MS = 800;
export const presses = new EventTarget();
/** @type {WeakMap<HTMLElement, number>} */
const timers = new WeakMap();

/** Ignore taps for a moment: one that was meant for what lay here before must not press these. @param {ParentNode} root */
export function hold(root) {
  for (const button of $$("[data-command], [data-run]", root)) {
    button.ariaDisabled = "true";
    clearTimeout(timers.get(button));
    timers.set(
      button,
      setTimeout(() => button.removeAttribute("aria-disabled"), HOLD_MS),
    );
  }
}

/** Show which choices are ticked, in the requests that take several. @param {import("./live.js").Attention} attention */
export function tick({ requests }) {
  for (const record of $$(".asking")) {
    const selected = requests[data(record, "request")]?.selected ?? [];
    $$("[data-command]", record).forEach((button, index) => {
      button.ariaPressed = selected.includes(index + 1) ? "true" : null;
    });
  }
}

/** @param {HTMLElement} button */
async function press(button) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  const body = { message: data(button, "command"), button: button.textContent.trim().slice(0, 200) };
  try {
    await request("POST", `/api/chats/${data(button, "chat")}/messages`, body);
    tell([]);
    presses.dispatchEvent(new Event("press"));
    if (button.dataset.next) location.assign(button.dataset.next);
  } catch (error) {
    tell([refusal(error).message]);
  }
  button.ariaDisabled = null;
}

/** @param {HTMLElement} button */
async function copy(button) {
  const code = $("code", button.closest(".code") ?? button);
  try {
    await navigator.clipboard.writeText(code.textContent.replace(/\n$/, ""));
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(code); // there is no clipboard over plain HTTP
    button.textContent = "Selected";
  }
  announce(button.textContent);
  setTimeout(() => button.replaceChildren("Copy"), 1500);
}

document.addEventListener("click", (event) => {
  const button = targeted(event, "button");
  if (button?.dataset.command) press(button);
  else if (button?.matches("[data-copy]")) copy(button);
});
for (const record of $$(".asking")) hold(record);
