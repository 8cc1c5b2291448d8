// The page's one connection. It is a WebSocket because a browser allows a host only six HTTP streams across all tabs.
import { key, refusal, request } from "./api.js";
import { $ } from "./dom.js";

/**
 * @typedef {object} Attention
 * @property {Record<string, {chat: string, selected: number[]}>} requests the open ones, by id
 * @property {string[]} working
 * @property {Record<string, string>} unread the id of each chat's newest unread record
 *
 * @typedef {object} Messages what live.py sends
 * @property {number} now
 * @property {string[]} chats
 * @property {Attention} attention
 * @property {string} agent
 * @property {{doing: string, began: number, html: string} | null} turn
 * @property {{html: string, cursor: number, closed: string[]}} records
 * @property {true} reload
 */

const SILENCE_MS = 60_000; // the hub sends something well within this
const messages = new EventTarget();
/** @type {WebSocket | null} */
let socket = null;
let timer = 0;
let heard = 0;
let failures = 0;

/** Where to resume. The conversation keeps this current. @type {{chat?: string, cursor?: string}} */
export const position = {};

/** @template {keyof Messages} K @param {K} kind @param {(value: Messages[K]) => void} handler */
export function on(kind, handler) {
  messages.addEventListener(kind, (event) => handler(/** @type {CustomEvent} */ (event).detail));
}

export function connect() {
  drop();
  const address = `${location.origin.replace("http", "ws")}/live?${new URLSearchParams(position)}`;
  socket = new WebSocket(address, ["clawmini", key()]);
  socket.onclose = lost;
  socket.onmessage = received;
  later(lost, SILENCE_MS);
}

/** @param {MessageEvent<string>} event */
function received(event) {
  failures = 0;
  heard = Date.now();
  $("#offline").textContent = "";
  later(lost, SILENCE_MS);
  for (const [kind, detail] of Object.entries(JSON.parse(event.data))) {
    messages.dispatchEvent(new CustomEvent(kind, { detail }));
  }
}

/** @param {() => void} action @param {number} ms */
function later(action, ms) {
  clearTimeout(timer);
  timer = setTimeout(action, ms);
}

function drop() {
  clearTimeout(timer);
  if (!socket) return;
  socket.onclose = null;
  socket.onmessage = null;
  socket.close();
  socket = null;
}

function lost() {
  drop();
  later(connect, Math.min(250 * 2 ** failures++, 5000));
  $("#offline").textContent ||= "The connection to the hub was lost. Reconnecting…";
  // A WebSocket isn't told why it was refused.
  request("GET", "/api/status").catch((error) => {
    const { status, message } = refusal(error);
    if (status === 401) $("#offline").textContent = message;
  });
}

function wake() {
  if (!document.hidden && (!socket || Date.now() - heard > SILENCE_MS / 2)) connect();
}

addEventListener("online", connect);
addEventListener("pagehide", drop);
addEventListener("pageshow", (event) => event.persisted && wake());
document.addEventListener("visibilitychange", wake);
