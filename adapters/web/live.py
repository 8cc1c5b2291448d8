"""Keeps an open page current, over one WebSocket. Each message holds only the keys that have changed."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import lru_cache

from aiohttp import web

from adapters.web import entries
from adapters.web.activity import doing
from adapters.web.guard import is_still_admitted, kept_open
from adapters.web.incoming import HUB, existing_chat, number
from adapters.web.rendering import off_loop, render
from adapters.web.sidebar import SIDEBAR
from adapters.web.unread import UNREAD
from hub.api import Chat, ClawError, Closed, Hub, Json, NotFound, Phase, cancel, reader
from hub.api.agents import Step
from hub.api.marks import BOOKKEEPING

PAUSE = 0.05  # seconds between two messages to one tab, at least
LONGEST_PAUSE = 0.5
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
    async with aclosing(_messages(request, cursor)) as messages:
        async for message in messages:
            if not is_still_admitted(request):
                return
            await socket.send_json(message)


async def _messages(request: web.Request, cursor: int) -> AsyncGenerator[Json]:
    hub = request.app[HUB]
    told: Json = {}
    try:
        chat = existing_chat(request, request.query["chat"]) if request.query.get("chat") else None
    except NotFound:
        yield {"reload": True}
        return
    async for _ in hub.changed.watch():
        began = time.monotonic()
        if chat and (chat.log.closed or not 0 <= chat.log.end - cursor <= TOO_FAR_BEHIND):
            yield {"reload": True}
            return
        state: Json = {"chats": await request.app[SIDEBAR].chat_ids()}
        attention = _attention(request)
        if chat:
            # Taken together, so that an answer and the end of its turn arrive in one message.
            end = chat.log.end
            state |= {"agent": _agent(chat), "turn": await _progress(hub, chat)}
            while cursor < end:
                state["records"] = await off_loop(_records, chat, cursor, end, list(attention["requests"]))
                cursor = state["records"]["cursor"]
                if cursor < end:
                    yield {"records": state["records"]}
        state["attention"] = attention  # after the records, whose requests it speaks of
        news = {key: value for key, value in state.items() if key not in told or told[key] != value}
        if news:
            yield {"now": time.time()} | news
        told = state
        # Text that streams is rendered afresh each time, which must not take most of a core.
        pause = PAUSE
        if news.get("turn") and news["turn"]["html"]:
            pause = min(LONGEST_PAUSE, max(PAUSE, 3 * (time.monotonic() - began)))
        await asyncio.sleep(pause)


def _attention(request: web.Request) -> Json:
    hub = request.app[HUB]
    return {
        "requests": {each.id: {"chat": each.chat_id, "selected": each.selected} for each in hub.requests.open.values()},
        "working": [chat.id for chat in hub.chats.values() if chat.turn],
        "unread": dict(request.app[UNREAD].latest),
    }


def _records(chat: Chat, start: int, end: int, open_requests: list[str]) -> Json:
    batch, cursor = reader.batch(chat.log.path, start, end, bookkeeping=True)
    closed = [stored.record.request for stored in batch if isinstance(stored.record, Closed)]
    visible = [stored for stored in batch if stored.raw.get("role") != BOOKKEEPING]
    return {"html": entries.html(chat, visible, open_requests), "cursor": cursor, "closed": closed}


def _agent(chat: Chat) -> str:
    try:
        return chat.settings.default_agent
    except ClawError:  # the next turn says what is wrong with the file
        return "?"


async def _progress(hub: Hub, chat: Chat) -> Json | None:
    turn = chat.turn
    if not turn or turn.phase is Phase.DONE:
        return None
    words = doing(hub, chat)
    parts = turn.checklist, turn.actions, turn.text
    # A request brings what was said before it, and nothing may push it off the screen.
    is_shown = any(parts) and turn.phase not in (Phase.ASKING, Phase.FINISHING)
    html = await off_loop(_progress_html, *parts) if is_shown else ""
    return {"doing": words, "began": turn.began, "html": html}


@lru_cache(maxsize=8)
def _progress_html(checklist: tuple[Step, ...], actions: tuple[str, ...], text: str) -> str:
    from adapters.web.markup import to_html

    return render("progress.html", checklist=checklist, actions=actions, text=to_html(text, colour=False))
