"""Keeps an open page current, over one WebSocket. Each message holds only the keys that have changed."""

import asyncio
import time
from contextlib import suppress
from functools import lru_cache

from aiohttp import web

from adapters.web import entries
from adapters.web.asking import HUB, existing_chat, number
from adapters.web.guard import kept_open
from adapters.web.rendering import off_loop, render
from adapters.web.sidebar import SIDEBAR
from hub.api import Chat, ClawError, Json, NotFound, Phase, cancel, reader
from hub.api.agents import Step

PAUSE = 0.05  # seconds between two messages to one tab, at least
TOO_FAR_BEHIND = 32 << 20  # bytes of log; a fresh page is then quicker than catching up
routes = web.RouteTableDef()


@routes.get("/live")
async def live(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(protocols=["clawmini"], compress=False, max_msg_size=1024)
    cursor = number(request, "cursor", 0)
    await socket.prepare(request)

    async def push() -> None:
        try:
            with suppress(ConnectionError):
                await kept_open(request, _push(request, socket, cursor), lambda: socket.send_json({}))
        finally:
            await socket.close()

    pushing = request.app[HUB].supervisor.spawn(push())
    try:
        await socket.receive()  # a page sends nothing, so this returns when either side closes
    finally:
        await cancel(pushing)
    return socket


async def _push(request: web.Request, socket: web.WebSocketResponse, cursor: int) -> None:
    hub, told = request.app[HUB], Json()
    try:
        chat = existing_chat(request, request.query["chat"]) if request.query.get("chat") else None
    except NotFound:
        return await socket.send_json({"reload": True})
    async for _ in hub.changed.watch():
        began = time.monotonic()
        if chat and (chat.log.closed or not 0 <= chat.log.end - cursor <= TOO_FAR_BEHIND):
            return await socket.send_json({"reload": True})
        state: Json = {"chats": await request.app[SIDEBAR].chat_ids()}
        state["working"] = [each.id for each in hub.chats.values() if each.turn]
        if chat:
            # Taken together, so that an answer and the end of its turn arrive in one message.
            end, asking = chat.log.end, list(hub.requests.open)
            state |= {"asking": asking, "agent": _agent(chat), "turn": await _progress(chat)}
            while cursor < end:
                html, cursor = await off_loop(_records, chat, cursor, end, asking)
                state["records"] = {"html": html, "cursor": cursor}
                if cursor < end:
                    await socket.send_json({"records": state["records"]})
        if news := {key: value for key, value in state.items() if key not in told or told[key] != value}:
            await socket.send_json({"now": time.time()} | news)
        told = state
        # Text that streams is rendered afresh each time, which must not take most of a core.
        streaming = "turn" in news and news["turn"] and news["turn"]["html"]
        await asyncio.sleep(min(0.5, max(PAUSE, 3 * (time.monotonic() - began))) if streaming else PAUSE)
    return None


def _records(chat: Chat, start: int, end: int, asking: list[str]) -> tuple[str, int]:
    batch, cursor = reader.batch(chat.log.path, start, end)
    return entries.html(chat, batch, asking), cursor


def _agent(chat: Chat) -> str:
    try:
        return chat.settings.default_agent
    except ClawError:  # the next turn says what is wrong with the file
        return "?"


async def _progress(chat: Chat) -> Json | None:
    turn = chat.turn
    if not turn or turn.phase in (Phase.FINISHING, Phase.DONE):
        return None
    doing = {Phase.ASKING: "Waiting for you", Phase.QUEUED: "Waiting for a free slot"}.get(turn.phase, "Working")
    if waiting := len(chat.waiting):
        doing += f", {waiting:,} more queued"
    parts = turn.checklist, turn.actions, turn.text
    html = await off_loop(_progress_html, *parts) if any(parts) else ""
    return {"doing": doing, "began": turn.began, "html": html}


@lru_cache(maxsize=8)
def _progress_html(checklist: tuple[Step, ...], actions: tuple[str, ...], text: str) -> str:
    from adapters.web.markup import to_html

    return render("progress.html", checklist=checklist, actions=actions, text=to_html(text, colour=False))
