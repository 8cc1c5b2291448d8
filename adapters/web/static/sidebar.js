// The list of chats and the tab's title, which show which chats need the owner, are working or are unread.
import { request } from "./api.js";
import { $, $$, data, fromTemplate, optional } from "./dom.js";
import * as live from "./live.js";

const chats = $("#chats");
/** @type {HTMLInputElement} */
const filter = $("#search");
const title = document.title;
/** @type {live.Attention} */
let attention = { requests: {}, working: [], unread: {} };

/** The chat whose latest messages the user can see. */
export const chatInView = () => (document.hidden ? undefined : live.position.chat);

function narrow() {
  const words = filter.value.trim().toLowerCase();
  for (const item of $$("li", chats)) item.hidden = !data(item, "chat").toLowerCase().includes(words);
}

/** @param {string} id */
function newItem(id) {
  const item = fromTemplate("#chat-item");
  item.dataset.chat = id;
  $("span", item).textContent = id;
  $("a", item).setAttribute("href", `/chats/${id}`);
  return item;
}

/** @param {string[]} ids */
function list(ids) {
  const known = new Map($$("li", chats).map((item) => [data(item, "chat"), item]));
  if (ids.join() === [...known.keys()].join()) return;
  chats.replaceChildren(...ids.map((id) => known.get(id) ?? newItem(id)));
  narrow();
  showAttention();
}

function showAttention() {
  const inView = chatInView();
  if (inView && Object.hasOwn(attention.unread, inView)) {
    request("DELETE", `/api/chats/${inView}/unread`).catch(() => {}); // it is asked again on reconnecting
  }
  const asking = Object.values(attention.requests).map(({ chat }) => chat);
  const unread = Object.keys(attention.unread).filter((id) => id !== inView);
  const signs = new Map();
  for (const id of unread) signs.set(id, "#sign-unread");
  for (const id of attention.working) signs.set(id, "#sign-working");
  for (const id of asking) signs.set(id, "#sign-asking");
  for (const sign of $$(".sign", chats)) sign.remove();
  for (const [id, sign] of signs) optional(`[data-chat="${id}"] a`, chats)?.append(fromTemplate(sign));

  const count = new Set([...asking, ...unread]).size;
  $("#count").textContent = count ? String(count) : "";
  $("#menu").classList.toggle("has-news", count > 0);
  const prefixes = [];
  if (count) prefixes.push(`(${count})`);
  if (asking.length) prefixes.push("Needs you ·");
  else if (attention.working.length) prefixes.push("Working ·");
  document.title = [...prefixes, title].join(" ");
}

live.on("chats", list);
live.on("attention", (news) => {
  attention = news;
  showAttention();
});
document.addEventListener("visibilitychange", showAttention);
filter.addEventListener("input", narrow);

// The tap that closes the drawer must not also press what lies under it, such as Allow.
$("#side").addEventListener("toggle", ({ newState }) => {
  const cover = () => {
    for (const each of $$("main > :not(.top)")) each.inert = $("#side").matches(":popover-open");
  };
  setTimeout(cover, newState === "open" ? 0 : 300);
});

const current = optional("[aria-current]", chats);
if (current) {
  chats.scrollTop = current.getBoundingClientRect().top - chats.getBoundingClientRect().top - chats.clientHeight / 2;
}
