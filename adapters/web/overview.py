"""The pages about all chats at once: what needs the owner, and the hub's status."""

import time
from datetime import datetime, timedelta
from itertools import starmap

from aiohttp import web

from adapters.web import entries
from adapters.web.activity import doing
from adapters.web.incoming import HUB
from adapters.web.pages import page
from adapters.web.rendering import off_loop
from adapters.web.unread import UNREAD
from hub.api import Chat, Hub, Json, Notice, Phase, dates, overview, reader, shown

CHART_DAYS = 30
MOST_UNREAD = 50
EXCERPT = 200  # characters
routes = web.RouteTableDef()


@routes.get("/overview")
async def everything(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    opened = [(hub.chat(each.chat_id), each.id) for each in hub.requests.open.values()]
    latest = request.app[UNREAD].latest
    unread = [(hub.chats[chat_id], record_id) for chat_id, record_id in latest.items() if chat_id in hub.chats]
    return await page(
        request,
        "overview.html",
        requests=await off_loop(lambda: list(filter(None, starmap(_request, opened)))),
        runs=[run for run in _runs(hub) if not run["is_asking"]],
        unread=await off_loop(lambda: [_excerpt(*each) for each in unread[:MOST_UNREAD]]),
        more_unread=len(unread[MOST_UNREAD:]),
    )


@routes.get("/status")
async def status(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    today = datetime.now(dates.zone(hub.workspace)).date()
    nothing = dict.fromkeys(hub.usage.today, 0)
    span = (today - timedelta(ago) for ago in reversed(range(CHART_DAYS)))
    days = [nothing | hub.usage.days.get(day.isoformat(), {}) | {"label": f"{day.day} {day:%B}"} for day in span]
    context: Json = overview(hub) | {"days": days, "runs": _runs(hub)}
    return await page(request, "status.html", **context)


def _runs(hub: Hub) -> list[Json]:
    runs = []
    for chat in hub.chats.values():
        turn = chat.turn
        words = doing(hub, chat)
        if words:
            runs.append(
                {
                    "chat_id": chat.id,
                    "doing": words,
                    "turn": turn,
                    "seconds": turn and int(time.time() - turn.began),
                    "is_running": turn and turn.phase is Phase.RUNNING,
                    "is_asking": turn and turn.phase is Phase.ASKING,
                }
            )
    return runs


def _request(chat: Chat, request_id: str) -> Json | None:
    """None for the moment in which it is open and not yet stored."""
    for stored in reader.backward(chat.log.path, holding=request_id):
        if isinstance(stored.record, Notice) and stored.record.request == request_id:
            return {"chat_id": chat.id, "html": entries.html(chat, [stored], [request_id])}
    return None


def _excerpt(chat: Chat, record_id: str) -> Json:
    stored = reader.find(chat.log.path, record_id)
    if not stored:
        return {"chat_id": chat.id}
    text = shown(stored.record) or ""
    return {"chat_id": chat.id, "text": text[:EXCERPT], "timestamp": stored.record.timestamp}
