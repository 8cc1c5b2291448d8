"""The real Synapse and owner in the shape of an emulator, so that the adapter contract runs on them.

The bot reaches Synapse through a relay, which is where the faults are made.
"""

import asyncio
import base64
import json
import re
import secrets

import aiohttp
from aiohttp import web
from yarl import URL

from tests.adapters.matrix import synapse
from tests.adapters.rig import OWNER
from tests.emulators.events import Event, Recorder, until

CHOICE = re.compile("^(\\d\ufe0f\u20e3) (.*)$", re.MULTILINE)


class RealMatrix(Recorder):
    name = "matrix"
    nonce_seconds = 1800
    prefix = "!"

    def __init__(self, owner):
        super().__init__()
        self.owner = owner
        self.account = synapse.register(f"bot{secrets.token_hex(4)}")
        self.token = self.account["access_token"]
        self.bot_id = self.account["user_id"]
        self.ready = asyncio.Event()
        self.offline = self.downloads_held = False
        self.failing_downloads = 0
        self.room = None
        self.alter = None  # is given each JSON object of a sync, and returns what the bot gets in its place
        self._faults = []
        owner.listener = self._note

    async def __aenter__(self):
        app = web.Application(client_max_size=8 << 20)
        app.router.add_route("*", "/{path:.*}", self._relay)
        self._session = aiohttp.ClientSession()
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        await self._session.close()

    def config(self, _):
        url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return {"botToken": self.token, "authorizedUserId": synapse.OWNER_ID, "apiBaseUrl": url}

    def open_room(self, *others, encrypted=True):
        self.room = self.owner("room", [self.bot_id, *others], encrypted)
        return self.room

    def send(self, content, kind="m.room.message"):
        return self.owner("send", self.room or self.open_room(), kind, content)

    def dm(self, _, text, related=None):
        text = re.sub("^/", self.prefix, text)
        return self.send({"msgtype": "m.text", "body": text} | ({"m.relates_to": related} if related else {}))

    def reply(self, user, message_id, text):
        return self.dm(user, text, {"m.in_reply_to": {"event_id": message_id}})

    def edit(self, _, message_id, text):
        content = {"msgtype": "m.text", "body": f"* {text}", "m.new_content": {"msgtype": "m.text", "body": text}}
        self.send(content | {"m.relates_to": {"rel_type": "m.replace", "event_id": message_id}})

    def press(self, _, message_id, sign):
        self.send({"m.relates_to": {"rel_type": "m.annotation", "event_id": message_id, "key": sign}}, "m.reaction")

    def document(self, _, name, data, mime="text/plain", text="", fields=None):
        file = self.owner("upload", base64.b64encode(data).decode())
        info = {"mimetype": mime, "size": len(data)}
        content = {"msgtype": "m.file", "body": text or name, "filename": name, "file": file, "info": info}
        return self.send(content | (fields or {}))

    def photo(self, user, data):
        self.document(user, "photo.jpg", data, "image/jpeg", fields={"msgtype": "m.image"})

    def voice(self, user, data):
        self.document(
            user, "voice.ogg", data, "audio/ogg", fields={"msgtype": "m.audio", "org.matrix.msc3245.voice": {}}
        )

    def pass_next(self, n=1):
        self._faults += [None] * n

    def fail_next(self, n=1, status=429):
        self._faults += [status] * n

    def hold_next(self, after):
        self._faults.append("hold after" if after else "hold before")

    def _note(self, event):
        if event["sender"] != self.bot_id:
            return
        content = event["content"]
        related = content.get("m.relates_to") or {}
        kind, message_id = "send", event["event_id"]
        if event["type"] == "m.room.redaction":
            kind, message_id = "delete", content.get("redacts") or event["redacts"]
        elif event["type"] == "m.reaction":
            kind, message_id = "reaction", related["event_id"]
        elif related.get("rel_type") == "m.replace":
            kind, message_id, content = "edit", related["event_id"], content["m.new_content"]
        body = content.get("body", related.get("key", ""))
        files = {content["filename"]: base64.b64decode(event["data"])} if "data" in event else {}
        shown = {
            "buttons": {label: sign for sign, label in CHOICE.findall(body)},
            "files": files,
            "silent": content.get("msgtype") == "m.notice",
            "thread": related["event_id"] if related.get("rel_type") == "m.thread" else 0,
        }
        self.events.append(Event(kind, OWNER, message_id, body.partition("\n\n1\ufe0f\u20e3")[0], event, **shown))

    async def _relay(self, request):
        if self.offline:
            raise web.HTTPServiceUnavailable
        if "/media/download/" in request.path:
            await self._before_download()
        if request.query.get("timeout", "0") != "0":
            self.ready.set()
        fault = self._faults.pop(0) if self._faults and "/send/m.room." in request.path else None
        if isinstance(fault, int):
            return web.json_response({"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 200}, status=fault)
        response = None if fault == "hold before" else await self._pass_on(request)
        if fault:
            self.events.append(Event("held", OWNER, 0, "", {}))
            await asyncio.Future()
        return response

    async def _before_download(self):
        self.events.append(Event("download", OWNER, 0, "", {}))
        if self.failing_downloads:
            self.failing_downloads -= 1
            raise web.HTTPBadGateway
        await until(lambda: not self.downloads_held)

    async def _pass_on(self, request):
        url = URL(synapse.URL + request.raw_path, encoded=True)
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers}
        async with self._session.request(request.method, url, headers=headers, data=await request.read()) as answer:
            body = await answer.read()
            if self.alter and request.path.endswith("/sync"):
                body = json.dumps(json.loads(body, object_hook=self.alter)).encode()
            return web.Response(status=answer.status, body=body, content_type=answer.content_type)
