// What every page does: the chat list, forms, times, and the connection to the hub.
import { $, $$, localTimes } from "./dom.js";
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
  for (const each of chats.children) $(".pulse", each).hidden = !ids.includes(each.dataset.chat);
});

filter.addEventListener("input", narrow);
for (const button of $$("[data-opens]")) button.onclick = () => $(button.dataset.opens).showModal();
for (const button of $$("[data-closes]")) button.onclick = () => button.closest("dialog").close();

const current = $("[aria-current]", chats);
if (current) chats.scrollTop = current.getBoundingClientRect().top - chats.getBoundingClientRect().top - chats.clientHeight / 2;
localTimes(document);

if ($("#conversation")) await import("./chat.js");
live.connect();
