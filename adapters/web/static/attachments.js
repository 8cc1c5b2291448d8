// The files that are attached to the draft.
import { $, announce, data } from "./dom.js";
import * as storage from "./storage.js";

const form = $("#composer");
const problem = $("#composer [role=alert]");
/** @type {HTMLInputElement} */
const picker = $("#picker");
const name = `files:${data(form, "chat")}:`;
const mostFiles = Number(data(form, "most-files"));
const fileLimit = Number(data(form, "file-limit"));

/** @type {File[]} */
let attached = (await storage.all(name)).flat();

/** @param {File} file */
function chip(file) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = `${file.name} ×`;
  button.ariaLabel = `Remove ${file.name}`;
  button.onclick = () => {
    replace(attached.filter((each) => each !== file));
    $("#message").focus();
  };
  return button;
}

const show = () => $("#attached").replaceChildren(...attached.map(chip));

/** @param {File[]} files */
async function replace(files) {
  attached = files;
  const isKept = await storage.put(name, files);
  if (!isKept && files.length) problem.textContent = "This browser can't keep the files if you leave the page.";
  show();
}

/** @param {Iterable<File>} files @param {string[]} refusals */
export function attach(files, refusals = []) {
  const all = [...attached];
  for (const file of files) {
    if (file.size > fileLimit) refusals.push(`${file.name} is over ${fileLimit >> 20} MiB.`);
    else all.push(file);
  }
  if (all.length > mostFiles) refusals.push(`A message takes ${mostFiles} files, so the rest were left out.`);
  problem.textContent = refusals.join(" ");
  replace(all.slice(0, mostFiles));
  announce(`Attached files: ${attached.length}`);
}

/** The files, which are then no longer attached. */
export function take() {
  const files = attached;
  if (files.length) replace([]);
  return files;
}

export const hasFiles = () => attached.length > 0;

/** @param {DragEvent} event */
function dropped(event) {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  const files = [];
  const refusals = [];
  for (const item of event.dataTransfer.items) {
    const file = item.getAsFile();
    if (item.webkitGetAsEntry()?.isDirectory) refusals.push(`${file?.name} is a folder. Attach its files, or a zip.`);
    else if (file) files.push(file);
  }
  attach(files, refusals);
}

$("#attach").onclick = () => picker.click();
picker.onchange = () => {
  attach(picker.files ?? []);
  picker.value = "";
};
$("#message").addEventListener("paste", ({ clipboardData }) => {
  if (clipboardData && !clipboardData.getData("text")) attach(clipboardData.files);
});
addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
addEventListener("drop", dropped);
show();
