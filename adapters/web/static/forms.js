// Sends each <form data-send="METHOD /url"> to the REST API as JSON, and shows its errors beside their fields.
// A field's name is its dotted path in the body. `data-next` is the page to open afterwards. Its `method` is
// "dialog", so that before this has loaded it goes nowhere, rather than putting its values in an address.
import { request } from "./api.js";
import { $, $$ } from "./dom.js";

const HIDDEN = "********"; // stands for a value that the browser is never given

function variables(field) {
  const env = Object.fromEntries(JSON.parse(field.dataset.variables).map((name) => [name, null]));
  for (const line of field.value.split("\n").filter((each) => each.trim())) {
    const [, name, value] = line.match(/^\s*(?:export\s+)?([^=\s]+)\s*=\s*(.*?)\s*$/) ?? [];
    if (value === HIDDEN && name in env) delete env[name];
    else if (name && !value.includes(HIDDEN)) env[name] = value.replace(/^(["'])(.*)\1$/, "$2");
    else throw { fields: { [field.name]: "Write each line as NAME=value, with no stars left in a new value." } };
  }
  return env;
}

function value(field) {
  const text = field.value.trim();
  if (field.dataset.variables) return variables(field);
  return "json" in field.dataset && /^(true|false|[1-9]\d*)$/.test(text) ? JSON.parse(text) : text || null;
}

const initial = (field) => (field.options ? ($("[selected]", field)?.value ?? "") : field.defaultValue);

/** Only what was changed, so that saving can't overwrite what the form doesn't show. Null unsets. */
function body(form) {
  const result = {};
  for (const field of $$("[name]", form)) {
    if (field.value === initial(field) && !field.required) continue;
    const path = field.name.replace("*", () => $("[data-picks]", form).value).split(".");
    const parent = path.slice(0, -1).reduce((object, key) => (object[key] ??= {}), result);
    parent[path.at(-1)] = value(field);
  }
  return result;
}

function complain(form, error) {
  const fields = $$("[name]", form);
  let unplaced = !Object.keys(error.fields ?? {}).length;
  for (const [path, text] of Object.entries(error.fields ?? {})) {
    const field = fields.find(({ name }) => `${path}.`.startsWith(`${name.replace(".*", "")}.`));
    unplaced ||= !field;
    if (!field) continue;
    field.ariaInvalid = "true";
    field.closest("details")?.setAttribute("open", "");
    $(".error", field.closest(".field")).textContent = text[0].toUpperCase() + text.slice(1);
  }
  if (unplaced) $("[role=alert]", form).textContent = error.message;
  $("[aria-invalid=true]", form)?.focus();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { send, next, done, confirm: question } = form.dataset;
  if (!send) return;
  event.preventDefault();
  if (form.ariaBusy || (question && !confirm(question))) return;
  for (const each of $$(".error, [role=status]", form)) each.textContent = "";
  for (const each of $$("[aria-invalid]", form)) each.ariaInvalid = null;
  form.ariaBusy = "true";
  try {
    const sent = body(form);
    await request(...send.split(" "), sent);
    if (next) location.assign(next.replace("{id}", sent.id));
    else $("[role=status]", form).textContent = done;
  } catch (error) {
    complain(form, error);
  }
  form.ariaBusy = null;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-picks]")) $("[name$='.*']", target.form).placeholder = target.selectedOptions[0].dataset.example;
});
