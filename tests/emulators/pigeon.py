"""The made-up chat service of the example adapter, with the least that the adapter contract needs."""

import asyncio
import base64
import contextlib
import itertools
from datetime import UTC, datetime

from aiohttp import web

from tests.emulators.events import Event, Recorder, until


class FakePigeon(Recorder):
    name, token = "pigeon", "fake-pigeon-token"

    def __init__(self):
        super().__init__()
        self.ready = asyncio.Event()
        self.offline = self.downloads_held = False
        self.failing_downloads = 0
        self._ids, self._items, self._files, self._shown = itertools.count(1), [], {}, {}
        self._faults, self._menu = [], []

    async def __aenter__(self):
        app = web.Application(client_max_size=8 << 20)
        app.router.add_post("/{method}", self._api)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def config(self, owner_id):
        self._owner, url = owner_id, f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return {"botToken": self.token, "authorizedUserId": str(owner_id), "apiBaseUrl": url}

    def dm(self, user_id, text="", files=(), pressed=False):
        item = {"id": str(next(self._ids)), "from": str(user_id), "text": text, "files": files, "pressed": pressed}
        self._items.append(item | {"number": len(self._items) + 1, "at": datetime.now(UTC).isoformat()})
        return int(item["id"])

    def document(self, user_id, name, data, mime="text/plain", text=""):
        self._files[file_id := str(next(self._ids))] = data
        return self.dm(user_id, text, [{"id": file_id, "name": name, "mime": mime, "size": len(data)}])

    def press(self, user_id, message_id, data):
        self.dm(user_id, data, pressed=True)

    def redeliver(self, message_id):
        item = next(item for item in self._items if item["id"] == str(message_id))
        self._items.append(item | {"number": len(self._items) + 1})

    def visible(self, user_id):
        return list(self._shown.values()) if user_id == self._owner else []

    def menu(self):
        return self._menu

    def pass_next(self, n=1):
        self._faults += [None] * n

    def fail_next(self, n=1, status=429, retry_after=1):
        self._faults += [(status, {"Retry-After": str(retry_after)} if status == 429 else {})] * n

    def drop_next(self, n=1):
        self._faults += ["drop"] * n

    def hold_next(self, after):
        self._faults.append("hold after" if after else "hold before")

    async def _api(self, request):
        method, body = request.match_info["method"], await request.json()
        if self.offline or request.headers["Authorization"] != f"Bearer {self.token}":
            self._record("rejected", 0, method, body)
            return web.Response(status=503 if self.offline else 401)
        fault = self._faults.pop(0) if self._faults and method in ("send", "edit") else None
        if isinstance(fault, tuple):
            self._record("rejected", 0, method, body)
            return web.Response(status=fault[0], headers=fault[1], text="refused on purpose")
        result = None if fault == "hold before" else await self._call(method, body)
        if fault == "drop":
            request.transport.abort()
        elif fault:
            self._record("held", 0, method, body)
            await asyncio.Future()
        return web.json_response(result)

    async def _call(self, method, body):
        match method:
            case "me":
                return "bot"
            case "poll":
                if body["wait"]:
                    self.ready.set()
                with contextlib.suppress(TimeoutError):
                    await until(lambda: self._items[body["after"] :], body["wait"])
                return self._items[body["after"] :]
            case "menu":
                self._menu = body["names"]
            case "download":
                return await self._download(body)
            case "send" | "edit":
                return self._write(method, body)
            case _:
                self._record(method, body.get("id", 0), "", body)
                if method == "delete":
                    del self._shown[body["id"]]
        return True

    def _write(self, method, body):
        files = {name: base64.b64decode(data) for name, data in body["files"].items()}
        if len(body["text"]) > 3000 or not (body["text"] or files):
            raise web.HTTPBadRequest(text="the text is too long, or empty")
        self._shown[message_id := body.get("id") or str(next(self._ids))] = body["text"]
        self._record(
            method, message_id, body["text"], body, buttons=body["buttons"], files=files, silent=body["silent"]
        )
        return message_id

    async def _download(self, body):
        self._record("download", 0, body["id"], body)
        if self.failing_downloads:
            self.failing_downloads -= 1
            raise web.HTTPBadGateway
        await until(lambda: not self.downloads_held)
        return base64.b64encode(self._files[body["id"]]).decode()

    def _record(self, kind, message_id, text, body, **extra):
        self.events.append(Event(kind, self._owner, int(message_id), text, body, **extra))
