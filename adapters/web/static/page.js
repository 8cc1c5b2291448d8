// What every page does: the chat list, forms, times, and the connection to the hub.
import { request } from "./api.js";
import { $, $$, fragment, localTimes } from "./dom.js";
import "./forms.js";
import { live } from "./live.js";

const chats = $("#chats");
const filter = $("#search");

function narrow() {
  const words = filter.value.trim().toLowerCase();
  for (const item of chats.children) item.hidden = !item.dataset.chat.toLowerCase().includes(words);
}

function item(id) {
  const made = $("#chat-item").content.firstElementChild.cloneNode(true);
  made.dataset.chat = $("span", made).textContent = id;
  $("a", made).href = `/chats/${id}`;
  return made;
}

live.on("chats", (ids) => {
  const known = new Map([...chats.children].map((each) => [each.dataset.chat, each]));
  if (ids.join() === [...known.keys()].join()) return;
  chats.replaceChildren(...ids.map((id) => known.get(id) ?? item(id)));
  narrow();
});

live.on("working", (ids) => {
  for (const sign of $$(".pulse", chats)) sign.remove();
  for (const id of ids) $(`[data-chat="${id}"] a`, chats)?.append($("#working").content.cloneNode(true));
});

// The tap that closes the drawer must not also press what lies under it, such as Allow.
$("#side").addEventListener("toggle", ({ newState }) => {
  const cover = () => $$("main > :not(.top)").forEach((each) => (each.inert = $("#side").matches(":popover-open")));
  setTimeout(cover, newState === "open" ? 0 : 300);
});

filter.addEventListener("input", narrow);
for (const button of $$("[data-opens]")) button.onclick = () => $(button.dataset.opens).showModal();
for (const button of $$("[data-closes]")) button.onclick = () => button.closest("dialog").close();

const current = $("[aria-current]", chats);
if (current) chats.scrollTop = current.getBoundingClientRect().top - chats.getBoundingClientRect().top - chats.clientHeight / 2;
localTimes(document);

async function refreshStatus() {
  if (document.hidden || $("#current").contains(document.activeElement)) return;
  const fresh = $("#current", fragment(await request("GET", "/status").catch(() => "")));
  if (fresh && !fresh.isEqualNode($("#current"))) $("#current").replaceWith(fresh);
}

if ($("#current")) setInterval(refreshStatus, 2000);
if ($("#conversation")) await import("./chat.js");
live.connect();
