// The diff view: loads a file when it is opened, and takes a comment on a line.
import { refusal, request } from "./api.js";
import { $, $$, data, fragment, optional, targeted } from "./dom.js";

/** Replace a button with the lines that it stands for. @param {HTMLElement} button */
async function load(button) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  try {
    const lines = fragment(await request("GET", data(button, "load")));
    const isFocused = button === document.activeElement;
    const numbers = $$(".number", lines);
    button.replaceWith(lines);
    const first = numbers.find(isDisplayed);
    first?.setAttribute("tabindex", "0"); // the arrow keys reach the others
    if (isFocused) first?.focus();
  } catch (error) {
    button.ariaDisabled = null;
    button.textContent = refusal(error).message;
  }
}

/** @param {HTMLElement} element */
const isDisplayed = (element) => element.offsetParent !== null;

/** @param {HTMLElement} number */
function comment(number) {
  /** @type {HTMLDialogElement} */
  const dialog = $("#comment");
  const side = number.closest(".old") ? " before the change" : "";
  const line = number.nextElementSibling?.textContent;
  const place = `${data(number, "path")}, line ${number.textContent}${side}:\n${line}`;
  $("pre", dialog).textContent = place;
  $("[name=quoted]", dialog).setAttribute("value", place);
  dialog.showModal();
}

optional(".diff[open]")?.scrollIntoView({ block: "nearest" }); // a button may have named one far down
for (const file of $$(".diff")) {
  const loadIfOpen = () => {
    const first = optional(":scope > .first", file);
    if (first && file.matches("[open]")) load(first);
  };
  file.addEventListener("toggle", loadIfOpen);
  loadIfOpen();
  file.addEventListener("click", (event) => {
    const loader = targeted(event, "[data-load]");
    const number = targeted(event, ".number");
    if (loader) load(loader);
    if (number) comment(number);
  });
  file.addEventListener("keydown", (event) => {
    const number = targeted(event, ".number");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!number || !step) return;
    event.preventDefault();
    const numbers = $$(".number", file).filter(isDisplayed);
    numbers[numbers.indexOf(number) + step]?.focus();
  });
}
