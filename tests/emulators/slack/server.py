"""The transport: HTTP, files, the socket, and the faults that a test can ask for."""

import asyncio
import contextlib
import json
import math
import uuid

from aiohttp import web

from tests.emulators.events import Event, set_date
from tests.emulators.limits import RateLimits
from tests.emulators.serving import Faulty, listen
from tests.emulators.slack.blocks import ApiError, require

WRITES = ("chat.postMessage", "chat.update", "files.completeUploadExternal")
TIER_3 = ("chat.update", "chat.delete", "reactions.add", "conversations.history", "conversations.replies")
SCOPES = "chat:write,files:read,files:write,im:history,im:write,reactions:write,channels:history,groups:history"


class Server(Faulty):
    token = "xoxb-made-up-bot-token"
    app_token = "xapp-made-up-app-token"

    def __init__(self):
        super().__init__()
        self.ready = asyncio.Event()  # the bot has a socket, and has asked for history
        self.offline = False
        self.downloads_need_sign_in = False
        self.scopes = SCOPES.split(",")
        self.limits = RateLimits()
        self.unacknowledged = {}
        self._tickets = set()
        self._sockets = {}  # each with the frames that wait for it

    async def __aenter__(self):
        app = web.Application(client_max_size=25 << 20)
        app.router.add_route("*", "/api/{method}", self._api)
        app.add_routes([web.get("/link", self._socket), web.get("/files/{id}", self._file)])
        app.add_routes([web.post("/upload/{id}", self._upload), web.get("/signin", self._sign_in)])
        app.on_response_prepare.append(set_date)
        self._runner, self._address = await listen(app)
        self.url = f"http://{self._address}"
        return self

    async def __aexit__(self, *_):
        await self.drop_gateway()
        await self._runner.cleanup()

    def fail_next(self, n=1, status=429, retry_after=1):
        """The next `n` sends or edits fail and have no effect."""
        errors = {429: ApiError("ratelimited", 429, retry_after), 400: ApiError("invalid_blocks")}
        self._faults += [errors.get(status, ApiError("service_unavailable", status))] * n

    async def drop_gateway(self):
        for socket in list(self._sockets):
            await socket.close()

    def disconnect(self, reason):
        """Slack asks the bot to leave, and sends that socket nothing more."""
        for frames in self._sockets.values():
            frames.put_nowait({"type": "disconnect", "reason": reason})
        self._sockets.clear()

    def _push(self, kind, payload):
        """With no socket, it is lost."""
        if self._sockets:
            envelope = {"envelope_id": str(uuid.uuid4()), "type": kind, "payload": payload, "retry_attempt": 0}
            self.unacknowledged[envelope["envelope_id"]] = envelope
            list(self._sockets.values())[-1].put_nowait(envelope)

    async def _socket(self, request):
        if self.offline or request.query.get("ticket") not in self._tickets:
            raise web.HTTPServiceUnavailable
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        frames = self._sockets[socket] = asyncio.Queue()
        frames.put_nowait({"type": "hello", "num_connections": len(self._sockets)})
        for envelope in self.unacknowledged.values():
            if envelope["type"] == "events_api":  # a press is never sent again
                frames.put_nowait(envelope | {"retry_attempt": 1, "retry_reason": "timeout"})
        writing = asyncio.create_task(_write(socket, frames))
        try:
            async for message in socket:
                if message.type is web.WSMsgType.TEXT:
                    self.unacknowledged.pop(message.json()["envelope_id"], None)
        finally:
            writing.cancel()
            self._sockets.pop(socket, None)
        return socket

    def apps_connections_open(self, _):
        self._tickets.add(ticket := uuid.uuid4().hex)
        return {"url": f"ws://{self._address}/link?ticket={ticket}"}

    async def _api(self, request):
        method = request.match_info["method"]
        arguments = dict(request.query) | dict(await request.post())
        try:
            if self.offline:
                raise ApiError("service_unavailable", 503)
            self._authorize(method, request.headers.get("Authorization", "").removeprefix("Bearer "))
            result = await self._with_fault(request, method, arguments)
        except (ApiError, KeyError, ValueError) as caught:
            error = caught if isinstance(caught, ApiError) else ApiError("invalid_arguments")
            self.events.append(Event("rejected", 0, 0, str(error), arguments | {"method": method}))
            return web.json_response({"ok": False, "error": str(error)}, status=error.status, headers=error.headers)
        return web.json_response({"ok": True} | result, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _authorize(self, method, token):
        require(token, "not_authed")
        require(token in (self.token, self.app_token), "invalid_auth")
        require((token == self.app_token) == (method == "apps.connections.open"), "not_allowed_token_type")

    def _require_room(self, bucket, most, seconds):
        if wait := self.limits.take((bucket, most, seconds)):
            raise ApiError("ratelimited", 429, math.ceil(wait))

    async def _with_fault(self, request, method, arguments):
        handler = getattr(self, method.replace(".", "_"), None)
        require(handler and "." in method, "unknown_method")
        if method in TIER_3:
            self._require_room(method, 50, 60)
        fault = self._faults.pop(0) if self._faults and method in WRITES else None
        if isinstance(fault, ApiError):
            raise fault
        if fault == "hold before":
            await self._hang(method)
        result = json.loads(json.dumps(handler(arguments)))
        if fault == "hold after":
            await self._hang(method)
        if fault == "drop":
            request.transport.abort()
        return result

    async def _upload(self, request):
        self._files[request.match_info["id"]] = data = await request.read()
        return web.Response(text=f"OK - {len(data)}")

    async def _file(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}" or self.downloads_need_sign_in:
            raise web.HTTPFound("/signin")
        return await self._download(request.match_info["id"])

    async def _sign_in(self, _):
        return web.Response(text="<html>Sign in</html>", content_type="text/html")


async def _write(socket, frames):
    with contextlib.suppress(ConnectionError):
        while True:
            await socket.send_json(await frames.get())
