"""The gateway: sessions, intents, compression, resuming."""

import asyncio
import json
import zlib
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.emulators.discord.objects import BOT_ID, GENERAL, GUILD_ID, snowflake, text_channel, user, without_content
from tests.emulators.events import Event
from tests.emulators.serving import Faulty

GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15
PRIVILEGED = 1 << 1 | 1 << 8 | MESSAGE_CONTENT
DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11


def compressor(name):
    """zlib-stream, or zstd-stream as one endless frame of stored blocks (which needs no zstd library)."""
    deflate, header = zlib.compressobj(), [b"\x28\xb5\x2f\xfd\x00\x58"]

    def zstd(data):
        blocks = (data[i : i + 65536] for i in range(0, len(data), 65536))
        return (header.pop() if header else b"") + b"".join((len(b) << 3).to_bytes(3, "little") + b for b in blocks)

    return zstd if name == "zstd-stream" else lambda data: deflate.compress(data) + deflate.flush(zlib.Z_SYNC_FLUSH)


@dataclass
class Session:
    intents: int
    outbox: asyncio.Queue
    log: list = field(default_factory=list)

    def dispatch(self, name, data):
        self.log.append({"op": DISPATCH, "t": name, "s": len(self.log) + 1, "d": data})
        self.outbox.put_nowait(self.log[-1])


class Gateway(Faulty):
    def __init__(self, token):
        super().__init__()
        self.token, self.gateway_url = token, ""
        self.heartbeat_ms = 41250
        self.allow_privileged = False  # the switches on the application's Bot page
        self.in_guild = True  # whether the bot has been invited to the server
        self.gateway_down = False
        self.offline = False  # the gateway is down, and every request is answered 503
        self.ready = asyncio.Event()  # set by READY and RESUMED; clear it before restarting the bot
        self.channels = {GENERAL: text_channel(GENERAL, "general")}
        self._sessions = {}
        self._sockets = {}

    async def drop_gateway(self, code=None, resumable=True):
        """Cut the TCP connection, or close with `code`. If not resumable, what is missed is only in history."""
        self.ready.clear()
        self._sessions = self._sessions if resumable else {}
        for socket, request in list(self._sockets.items()):
            if code:
                await socket.close(code=code)
            elif request.transport:
                request.transport.abort()

    def _dispatch(self, name, data, intent=0):
        for session in self._sessions.values():
            if session.intents & intent == intent:
                session.dispatch(name, data)

    def _dispatch_message(self, name, message):
        if "guild_id" not in self.channels[message["channel_id"]]:
            self._dispatch(name, message, DIRECT_MESSAGES)
            return
        for session in self._sessions.values():
            if session.intents & GUILD_MESSAGES:
                seen = message if session.intents & MESSAGE_CONTENT else without_content(message)
                session.dispatch(name, seen | {"guild_id": GUILD_ID})

    async def _gateway(self, request):
        if self.gateway_down or self.offline:
            self.events.append(Event("rejected", 0, 0, "the gateway is down", {"route": "gateway"}))
            raise web.HTTPServiceUnavailable
        socket, outbox = web.WebSocketResponse(timeout=1), asyncio.Queue()
        try:
            await socket.prepare(request)
        except ConnectionResetError:  # the bot was killed
            raise web.HTTPGone from None
        self._sockets[socket], pack = request, compressor(mode := request.query.get("compress", ""))

        async def write():
            while True:
                frame = json.dumps({"s": None, "t": None, "d": None} | await outbox.get())
                await (socket.send_bytes(pack(frame.encode())) if mode else socket.send_str(frame))

        outbox.put_nowait({"op": HELLO, "d": {"heartbeat_interval": self.heartbeat_ms}})
        writer = asyncio.create_task(write())
        try:
            await self._listen(socket, outbox)
        finally:
            del self._sockets[socket]
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)
        return socket

    async def _listen(self, socket, outbox):
        session_id = ""
        while (frame := await socket.receive()).type is WSMsgType.TEXT:
            payload = json.loads(frame.data)
            op, data = payload["op"], payload["d"]
            if op == HEARTBEAT:
                outbox.put_nowait({"op": HEARTBEAT_ACK})
            elif op not in (IDENTIFY, RESUME):
                await (asyncio.sleep(0) if session_id else socket.close(code=4003))
            elif session_id or data["token"] != self.token:
                await socket.close(code=4005 if session_id else 4004)
            elif op == IDENTIFY and data["intents"] & PRIVILEGED and not self.allow_privileged:
                await socket.close(code=4014)
            elif session_id := (self._identify if op == IDENTIFY else self._resume)(data, outbox):
                self.events.append(Event("identify" if op == IDENTIFY else "resume", 0, 0, "", data))
                self.ready.set()
        if frame.type is WSMsgType.CLOSE and frame.data in (1000, 1001):
            self._sessions.pop(session_id, None)

    def _identify(self, data, outbox):
        session_id = snowflake()
        session = self._sessions[session_id] = Session(data["intents"], outbox)
        ready = {"v": 10, "user": user(BOT_ID), "application": {"id": BOT_ID, "flags": 0}}
        ready |= {"guilds": [{"id": GUILD_ID, "unavailable": True}] if self.in_guild else []}
        session.dispatch("READY", ready | {"session_id": session_id, "resume_gateway_url": self.gateway_url})
        if self.in_guild and session.intents & GUILDS:
            channels, threads = ([c for c in self.channels.values() if c["type"] == kind] for kind in (0, 11))
            guild = {"id": GUILD_ID, "name": "Home", "unavailable": False, "member_count": 2}
            session.dispatch("GUILD_CREATE", guild | {"channels": channels, "threads": threads})
        return session_id

    def _resume(self, data, outbox):
        if not (session := self._sessions.get(session_id := str(data["session_id"]))):
            outbox.put_nowait({"op": INVALID_SESSION, "d": False})
            return ""
        session.outbox = outbox
        for missed in session.log[data["seq"] or 0 :]:
            outbox.put_nowait(missed)
        session.dispatch("RESUMED", {})
        return session_id
