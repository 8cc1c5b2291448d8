// Messages on their way to the hub. Each keeps one key from Enter until the hub has it, so none is stored twice.
import { Refusal, refusal, request } from "./api.js";
import * as storage from "./storage.js";

/**
 * @typedef {object} Outgoing
 * @property {string} key
 * @property {string} chat
 * @property {string} text
 * @property {File[]} files
 * @property {number} sentAt when the user last asked to send it
 * @property {string[]} answerable the requests that were showing when it was typed. It can answer no other
 * @property {string} problem why it has not arrived
 * @property {boolean} held it is not tried again until the user says so
 */

const TRYING_MS = 5 * 60_000; // any later, the user may no longer mean it
const RETRY_MS = 3000;
const HUB_IS_AWAY = [0, 502, 503, 504];

/** @type {Outgoing[]} */
export const waiting = await storage.all("outbox:");
export const changes = new EventTarget();
const otherTabs = new BroadcastChannel("outbox"); // one that was opened meanwhile has the same messages
otherTabs.onmessage = (event) => forget(event.data);
let isSending = false;
let timer = 0;

const announceChange = () => changes.dispatchEvent(new Event("change"));

/** @param {Outgoing} message */
function save(message) {
  announceChange();
  return storage.put(`outbox:${message.key}`, message);
}

/** @param {string} chat @param {string} text @param {File[]} files @param {string[]} answerable */
export function add(chat, text, files, answerable) {
  const sentAt = Math.max(Date.now(), (waiting.at(-1)?.sentAt ?? 0) + 1);
  const key = [sentAt, ...crypto.getRandomValues(new Uint32Array(2))].join("-"); // keys sort in the order of sending
  const message = { key, chat, text, files, answerable, sentAt, problem: "", held: false };
  waiting.push(message);
  save(message).then(send);
}

/** @param {Outgoing} message */
export function retry(message) {
  Object.assign(message, { sentAt: Date.now(), problem: "", held: false });
  save(message).then(send);
}

/** It has arrived, or the user took it back. @param {string} key */
export function remove(key) {
  storage.remove(`outbox:${key}`);
  otherTabs.postMessage(key);
  forget(key);
}

/** @param {string} key */
function forget(key) {
  const place = waiting.findIndex((message) => message.key === key);
  if (place < 0) return;
  waiting.splice(place, 1);
  announceChange();
}

/** Send what waits, one at a time and in order. */
export async function send() {
  if (isSending) return;
  isSending = true;
  clearTimeout(timer);
  try {
    for (let message = next(); message; message = next()) {
      if (await attempt(message)) continue;
      timer = setTimeout(send, RETRY_MS);
      return;
    }
  } finally {
    isSending = false;
  }
}

const next = () => waiting.find((message) => !message.held);

/** False if the hub is away. @param {Outgoing} message */
async function attempt(message) {
  try {
    await post(message);
    remove(message.key);
    return true;
  } catch (error) {
    const { status, message: reason } = refusal(error);
    message.held = !HUB_IS_AWAY.includes(status);
    message.problem = `${message.held ? "Not sent." : "Still trying."} ${reason}`;
    if (waiting.includes(message)) await save(message);
    return message.held;
  }
}

/** @param {Outgoing} message */
async function post({ key, chat, text, files, answerable, sentAt }) {
  if (Date.now() - sentAt > TRYING_MS) throw new Refusal("The hub could not be reached in time.", 408);
  const body = files.length ? await multipart(text, files, answerable) : { message: text, live: true, answerable };
  await request("POST", `/api/chats/${chat}/messages`, body, { "Idempotency-Key": key });
}

/** @param {string} text @param {File[]} files @param {string[]} answerable */
async function multipart(text, files, answerable) {
  const body = new FormData();
  body.append("message", new Blob([text])); // as a plain field, its line ends would be rewritten
  body.append("live", "true");
  body.append("answerable", answerable.join(" "));
  for (const file of files) {
    try {
      await file.slice(0, 1).arrayBuffer(); // `fetch` would report this as a failure of the network
    } catch {
      throw new Refusal(`${file.name} can't be read. It may have been moved or changed.`, 400);
    }
    body.append("file", file);
  }
  return body;
}
