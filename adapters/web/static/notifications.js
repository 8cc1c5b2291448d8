// The browser's notifications, for a request or an answer in a chat that is not in view. They name only the chat.
import { optional, tell } from "./dom.js";
import * as live from "./live.js";
import { chatInView } from "./sidebar.js";

const SETTING = "notify";
const GRACE_MS = 1000; // in which another tab may show it, and so mark it as read
const isPossible = "Notification" in window && "serviceWorker" in navigator;
const toggle = optional("#notify");
/** By the id of the request or the record. @type {Map<string, {chat: string, text: string}> | null} */
let known = null;

const isOn = () => isPossible && localStorage.getItem(SETTING) !== null && Notification.permission === "granted";

/** A phone's browser lets only a service worker show one. This address stays the same from version to version. */
const worker = () => navigator.serviceWorker.register("/static/worker/worker.js");

/** @param {string} id */
async function notify(id) {
  const news = known?.get(id);
  if (!news || !isOn() || news.chat === chatInView()) return;
  const registration = await worker();
  await registration.showNotification(news.chat, { body: news.text, tag: id, data: `/chats/${news.chat}` });
}

/** @param {live.Attention} attention */
function compare({ requests, unread }) {
  const before = known;
  known = new Map();
  for (const [id, { chat }] of Object.entries(requests)) known.set(id, { chat, text: "The agent needs you." });
  for (const [chat, id] of Object.entries(unread)) known.set(id, { chat, text: "There is a new message." });
  for (const id of known.keys()) {
    if (before && !before.has(id)) setTimeout(notify, GRACE_MS, id);
  }
}

async function switchOnOrOff() {
  if (isOn()) {
    localStorage.removeItem(SETTING);
  } else if (!isPossible) {
    tell(["This browser can't notify here. It needs HTTPS or localhost and, on an iPhone, the home screen."]);
  } else if ((await Notification.requestPermission()) === "granted") {
    await worker();
    localStorage.setItem(SETTING, "on");
  } else {
    tell(["The browser blocks notifications from this page. Allow them in its settings for this site."]);
  }
  toggle?.setAttribute("aria-pressed", String(isOn()));
}

live.on("attention", compare);
toggle?.addEventListener("click", switchOnOrOff);
toggle?.setAttribute("aria-pressed", String(isOn()));
