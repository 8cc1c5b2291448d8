// The page's one connection. It is a WebSocket because a browser allows a host only six HTTP streams across all tabs.
import { key, request } from "./api.js";
import { $ } from "./dom.js";

const SILENCE_MS = 60_000; // the hub sends something well within this
const handlers = new Map();
let socket, timer, heard = 0, failures = 0;

export const live = {
  /** Where to resume. The conversation keeps this current. */
  position: {},

  on: (kind, handler) => handlers.set(kind, handler),

  connect() {
    drop();
    const address = `${location.origin.replace("http", "ws")}/live?${new URLSearchParams(live.position)}`;
    socket = new WebSocket(address, ["clawmini", key()]);
    socket.onclose = lost;
    socket.onmessage = ({ data }) => {
      [failures, heard, $("#offline").textContent] = [0, Date.now(), ""];
      later(lost, SILENCE_MS);
      for (const [kind, value] of Object.entries(JSON.parse(data))) handlers.get(kind)?.(value);
    };
    later(lost, SILENCE_MS);
  },
};

function later(action, ms) {
  clearTimeout(timer);
  timer = setTimeout(action, ms);
}

function drop() {
  clearTimeout(timer);
  if (!socket) return;
  socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
}

function lost() {
  drop();
  later(live.connect, Math.min(250 * 2 ** failures++, 5000));
  $("#offline").textContent ||= "The connection to the hub was lost. Reconnecting…";
  // A WebSocket isn't told why it was refused.
  request("GET", "/api/status").catch((error) => {
    if (error.status === 401) $("#offline").textContent = error.message;
  });
}

function wake() {
  if (!document.hidden && (!socket || Date.now() - heard > SILENCE_MS / 2)) live.connect();
}

addEventListener("online", live.connect);
addEventListener("pagehide", drop);
addEventListener("pageshow", (event) => event.persisted && wake());
document.addEventListener("visibilitychange", wake);
