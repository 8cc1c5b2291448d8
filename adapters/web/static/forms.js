// Sends each <form data-send="METHOD /url"> to the REST API as JSON, and shows what the hub says: an error beside its
// field, and remarks at the top of the page. A field's name is its dotted path in the body. `data-next` is the page to
// open afterwards. Its `method` is "dialog", so that before this has loaded it goes nowhere, rather than putting its
// values in an address.
import { Refusal, refusal, request } from "./api.js";
import { $, $$, data, optional, tell } from "./dom.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

const HIDDEN = "********"; // stands for a value that the browser is never given
const REMARKS = "remarks"; // kept for the next page

/** @param {HTMLFormElement} form @returns {Field[]} */
const fieldsOf = (form) => $$("[name]", form);

/** @param {Field} field */
function variables(field) {
  /** @type {Record<string, string | null>} */
  const env = {};
  for (const name of JSON.parse(data(field, "variables"))) env[name] = null;
  for (const line of field.value.split("\n").filter((each) => each.trim())) {
    const [, name = "", value = ""] = line.match(/^\s*(?:export\s+)?([^=\s]+)\s*=\s*(.*?)\s*$/) ?? [];
    if (value === HIDDEN && name in env) {
      delete env[name];
    } else if (name && !value.includes(HIDDEN)) {
      env[name] = value.replace(/^(["'])(.*)\1$/, "$2");
    } else {
      const complaint = "Write each line as NAME=value, with no stars left in a new value.";
      throw new Refusal(complaint, 400, { [field.name]: complaint });
    }
  }
  return env;
}

/** @param {Field} field */
function value(field) {
  const text = field.value.trim();
  if (field.dataset.variables) return variables(field);
  if ("json" in field.dataset && /^(true|false|[1-9]\d*|\{"type": "new"\})$/.test(text)) return JSON.parse(text);
  return text || null;
}

/** @param {Field} field */
function initial(field) {
  if (!(field instanceof HTMLSelectElement)) return field.defaultValue;
  return optional("[selected]", field)?.getAttribute("value") ?? "";
}

/**
 * What is required or was changed, so that saving can't overwrite what the form doesn't show. Null unsets.
 * @param {HTMLFormElement} form
 */
function body(form) {
  /** @type {HTMLSelectElement | null} */
  const picker = optional("[data-picks]", form);
  const result = Object.create(null);
  for (const field of fieldsOf(form)) {
    if (field.value === initial(field) && !field.required) continue;
    const [outer = "", inner] = field.name.replace("*", picker?.value ?? "").split(".");
    result[outer] = inner ? { ...result[outer], [inner]: value(field) } : value(field);
  }
  return result;
}

/** @param {HTMLFormElement} form @param {Refusal} error */
function complain(form, { message, fields }) {
  let isUnplaced = !Object.keys(fields).length;
  for (const [path, text] of Object.entries(fields)) {
    const field = fieldsOf(form).find(({ name }) => `${path}.`.startsWith(`${name.replace(".*", "")}.`));
    const holder = field?.closest(".field");
    if (!field || !holder) {
      isUnplaced = true;
      continue;
    }
    field.ariaInvalid = "true";
    field.closest("details")?.setAttribute("open", "");
    $(".error", holder).textContent = text.charAt(0).toUpperCase() + text.slice(1);
  }
  if (isUnplaced) $("[role=alert]", form).textContent = message;
  optional("[aria-invalid=true]", form)?.focus();
}

/** `data-ask` is an address that gives the question. @param {HTMLFormElement} form */
async function isConfirmed({ dataset }) {
  const question = dataset.ask ? await request("GET", dataset.ask) : dataset.confirm;
  return !question || confirm(question);
}

/** @param {HTMLFormElement} form */
async function send(form) {
  const [method = "", address = ""] = data(form, "send").split(" ");
  const { next, done = "" } = form.dataset;
  const sent = body(form);
  const { remarks = [] } = JSON.parse(await request(method, address, sent));
  if (next) {
    sessionStorage.setItem(REMARKS, JSON.stringify(remarks));
    location.assign(next.replace("{id}", sent.id));
    return;
  }
  tell([done, ...remarks]);
  const dialog = form.closest("dialog");
  if (dialog) form.reset();
  dialog?.close();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.dataset.send)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  for (const each of $$(".error", form)) each.textContent = "";
  for (const each of $$("[aria-invalid]", form)) each.ariaInvalid = null;
  form.ariaBusy = "true";
  try {
    if (await isConfirmed(form)) await send(form);
  } catch (error) {
    complain(form, refusal(error));
  } finally {
    form.ariaBusy = null;
  }
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLSelectElement && target.form && target.matches("[data-picks]"))) return;
  $("[name$='.*']", target.form).setAttribute("placeholder", target.selectedOptions[0]?.dataset.example ?? "");
});

for (const button of $$("[data-opens]")) {
  /** @type {HTMLDialogElement} */
  const dialog = $(data(button, "opens"));
  button.onclick = () => dialog.showModal();
}
for (const button of $$("[data-closes]")) button.onclick = () => button.closest("dialog")?.close();

tell(JSON.parse(sessionStorage.getItem(REMARKS) ?? "[]"));
sessionStorage.removeItem(REMARKS);
