// Plays the owner with matrix-js-sdk, which shares no protocol code with the adapter. It reads a command on each line
// of stdin, and writes a line of JSON for each result and for each event that someone else sends.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [installed, baseUrl, user, password, crossSigning] = process.argv.slice(2);
const write = (line) => process.stdout.write(JSON.stringify(line) + "\n");
for (const level of ["log", "info", "debug", "trace", "warn"]) console[level] = () => {};
const load = (name) => import(createRequire(`${installed}/`).resolve(name));
const sdk = await load("matrix-js-sdk");
const { OnlySignedDevicesIsolationMode } = await load("matrix-js-sdk/lib/crypto-api/index.js");

const identifier = { type: "m.id.user", user };
const login = await sdk.createClient({ baseUrl }).loginRequest({ type: "m.login.password", identifier, password });
const client = sdk.createClient({
  baseUrl,
  userId: login.user_id,
  deviceId: login.device_id,
  accessToken: login.access_token,
  fetchFn: (url, options) => (withheld && `${url}`.includes("/sendToDevice/") ? withhold(url, options) : fetch(url, options)),
});
let withheld = null;
function withhold(url, options) {
  withheld.push(() => fetch(url, { ...options, signal: undefined }));
  return Response.json({});
}
await client.initRustCrypto({ useIndexedDB: false });
const encryption = client.getCrypto();
if (JSON.parse(crossSigning)) {
  await encryption.bootstrapCrossSigning({ authUploadDeviceSigningKeys: (request) => request(null) });
  // As strict as a client can be: it gives no key to a device that is not cross-signed, and reads nothing from one.
  encryption.setDeviceIsolationMode(new OnlySignedDevicesIsolationMode());
}

const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
const unpadded = (bytes) => Buffer.from(bytes).toString("base64").replace(/=+$/, "");
const sha256 = async (bytes) => unpadded(await crypto.subtle.digest("SHA-256", bytes));
const counting = (iv) => ({ name: "AES-CTR", counter: iv, length: 64 });

async function download({ file, url }) {
  const address = client.mxcUrlToHttp(file?.url ?? url, undefined, undefined, undefined, false, true, true);
  const bytes = await (await fetch(address, { headers: { Authorization: `Bearer ${login.access_token}` } })).arrayBuffer();
  if (!file) return bytes;
  if ((await sha256(bytes)) !== file.hashes.sha256) throw new Error("The file's hash is wrong.");
  const key = await crypto.subtle.importKey("jwk", file.key, "AES-CTR", false, ["decrypt"]);
  return crypto.subtle.decrypt(counting(Buffer.from(file.iv, "base64")), key, bytes);
}

async function report(raw) {
  const event = new sdk.MatrixEvent(raw);
  for (let tries = 0; event.isEncrypted() && tries < 1000; tries++) {
    await event.attemptDecryption(encryption);
    if (!event.isDecryptionFailure()) break;
    await pause(); // its key is still on the way
  }
  const content = { ...event.getContent(), "m.relates_to": raw.content["m.relates_to"] };
  const data = content.file || content.url ? Buffer.from(await download(content)).toString("base64") : undefined;
  const notifies = client.getPushActionsForEvent(event, true)?.notify ?? false;
  write({ event: { ...raw, type: event.getType(), content, encrypted: event.isEncrypted(), data, notifies } });
}

// The SDK's own timeline folds edits and threads in, so the events are taken as they arrive.
const reported = {}; // by room
const seen = new Set();
client.on(sdk.ClientEvent.Event, (event) => {
  if (!event.getRoomId() || event.isState() || !event.getId() || event.getSender() === login.user_id) return;
  if (seen.has(event.getId())) return;
  seen.add(event.getId());
  const raw = structuredClone(event.event);
  const room = event.getRoomId();
  reported[room] = Promise.resolve(reported[room]).then(() => report(raw));
});

const megolm = { algorithm: "m.megolm.v1.aes-sha2" };
const commands = {
  async room(invite, encrypted) {
    const state = { type: "m.room.encryption", state_key: "", content: megolm };
    const { room_id } = await client.createRoom({ invite, is_direct: true, initial_state: encrypted ? [state] : [] });
    while (!invite.every((id) => client.getRoom(room_id)?.getMember(id))) await pause();
    while (encrypted && !(await encryption.isEncryptionEnabledInRoom(room_id))) await pause();
    return room_id;
  },
  async encrypt(room) {
    await client.sendStateEvent(room, "m.room.encryption", megolm);
    while (!(await encryption.isEncryptionEnabledInRoom(room))) await pause();
  },
  async device() {
    const published = () => client.downloadKeysForUsers([login.user_id]);
    while (!(await published()).device_keys[login.user_id]?.[login.device_id]) await pause();
    return login.device_id;
  },
  async verify(device) {
    while (!(await encryption.getDeviceVerificationStatus(login.user_id, device))) await pause();
    await encryption.crossSignDevice(device);
  },
  resetIdentity: () =>
    encryption.bootstrapCrossSigning({
      setupNewCrossSigning: true,
      authUploadDeviceSigningKeys: (request) => request({ type: "m.login.password", identifier, password }),
    }),
  send: async (room, type, content) => (await client.sendEvent(room, type, content)).event_id,
  async upload(data) {
    const key = await crypto.subtle.generateKey({ name: "AES-CTR", length: 256 }, true, ["encrypt", "decrypt"]);
    const iv = Buffer.concat([crypto.getRandomValues(new Uint8Array(8)), Buffer.alloc(8)]);
    const bytes = Buffer.from(await crypto.subtle.encrypt(counting(iv), key, Buffer.from(data, "base64")));
    const { content_uri } = await client.uploadContent(bytes, { type: "application/octet-stream" });
    const hashes = { sha256: await sha256(bytes) };
    return { v: "v2", url: content_uri, key: await crypto.subtle.exportKey("jwk", key), iv: unpadded(iv), hashes };
  },
  async withholdKeys(room) {
    await encryption.forceDiscardSession(room);
    withheld = [];
  },
  async releaseKeys(deliver) {
    const requests = withheld ?? [];
    withheld = null;
    for (const request of deliver ? requests : []) await request();
  },
  token: () => login.access_token,
};

await client.startClient({ initialSyncLimit: 100 });
while (!client.isInitialSyncComplete()) await pause();
for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  try {
    write({ result: (await commands[name](...args)) ?? null });
  } catch (error) {
    write({ error: error.stack });
  }
}
process.exit();
