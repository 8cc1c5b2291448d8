// The screen that manages a chat. A button or form with `data-run` runs that command, and its section shows the answer.
import { refusal, request } from "./api.js";
import * as buttons from "./buttons.js";
import { $, $$, announce, data, fragment, optional, targeted } from "./dom.js";
import { refresh } from "./refresh.js";

/** @param {HTMLElement} section @param {HTMLElement} control @param {string} command */
async function run(section, control, command) {
  if (section.ariaBusy) return;
  section.ariaBusy = "true";
  const chat = data(control, "chat");
  const reply = $(".reply", section);
  try {
    const { id } = JSON.parse(await request("POST", `/api/chats/${chat}/commands`, { command }));
    const answer = fragment(await request("GET", `/chats/${chat}/answers/${id}`));
    const rows = $("[data-live]", section);
    await refresh(rows);
    reply.classList.remove("refused");
    if (control instanceof HTMLFormElement) {
      control.reset();
      unfold(section, "");
    }
    const said = optional(".body", answer)?.textContent.trim();
    if (said && rows.textContent.includes(said) && !optional("a, button", answer)) {
      reply.replaceChildren(); // the section says it already
      announce(said);
      return;
    }
    buttons.hold(answer);
    reply.dataset.chat = chat;
    reply.replaceChildren(answer);
    reply.tabIndex = 0; // it may scroll
    reply.focus();
  } catch (error) {
    reply.classList.add("refused");
    reply.textContent = refusal(error).message;
    reply.scrollIntoView({ block: "nearest" });
  } finally {
    section.ariaBusy = null;
  }
}

/** Show the form of this id, and none of the section's others. @param {HTMLElement} section @param {string | null} id */
function unfold(section, id) {
  for (const form of $$("form", section)) {
    form.hidden = form.id !== id;
    $(`[aria-controls="${form.id}"]`).ariaExpanded = String(!form.hidden);
  }
  optional("form:not([hidden]) input", section)?.focus();
}

for (const section of $$(".listing")) {
  section.addEventListener("click", (event) => {
    const opener = targeted(event, ".unfolds");
    if (opener) unfold(section, opener.ariaExpanded === "true" ? "" : opener.getAttribute("aria-controls"));
    const button = targeted(event, "button[data-run]");
    if (!button || button.ariaDisabled) return;
    if (!button.dataset.confirm || confirm(button.dataset.confirm)) run(section, button, data(button, "run"));
  });
  section.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.target);
    const typed = [...new FormData(form).values()].map((value) => String(value).trim());
    run(section, form, [data(form, "run"), ...typed].join(" "));
  });
}
