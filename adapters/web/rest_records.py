"""The REST routes that read a chat's log: a page of it, and a stream."""

import asyncio
import json
import re
from bisect import bisect_left, bisect_right
from collections import deque
from datetime import UTC, datetime

from aiohttp import web

from adapters.web.guard import is_still_admitted, kept_open
from adapters.web.incoming import existing_chat, invalid, number
from hub.api import Chat, Stored, is_id, paged, reader

_BEGINNING = "0"  # stands for a record before the first
routes = web.RouteTableDef()


def _locate(chat: Chat, field: str, record_id: str) -> Stored:
    if record_id == _BEGINNING:
        return Stored({}, 0, 0)
    if ":" in record_id:  # no id has one
        return _locate_time(chat, field, record_id)
    stored = reader.find(chat.log.path, record_id)
    if not stored:
        raise invalid(field, "this chat has no record with that id")
    return stored


def _locate_time(chat: Chat, field: str, written: str) -> Stored:
    """The stretch of the log, often empty, whose records have this time. A log is in the order of time."""
    try:
        # An unescaped + in a query arrives as a space.
        given = datetime.fromisoformat(re.sub(r"(?<=:\d\d|\d{3}) (?=\d)", "+", written))
        wanted = given.replace(tzinfo=given.tzinfo or UTC).astimezone(UTC).isoformat(timespec="milliseconds")[:23]
    except (ValueError, OverflowError):
        raise invalid(field, "give a record's id, or a time such as 2030-05-17T09:00:00Z") from None

    def time_at(offset: int) -> str:
        """Of the first whole record from here on."""
        times = (stored.record.timestamp for stored in reader.forward(chat.log.path, offset, len(offsets)))
        return next((time[:23] for time in times if time), "~")

    def boundary(offset: int) -> int:
        return next((stored.start for stored in reader.forward(chat.log.path, offset, len(offsets))), len(offsets))

    offsets = range(chat.log.end)
    start = boundary(bisect_left(offsets, wanted, key=time_at))
    end = boundary(bisect_right(offsets, wanted, key=time_at))
    return Stored({}, start, end)


def _span(chat: Chat, limit: int, since: str | None, before: str | None) -> tuple[int, int]:
    """The offsets around the first records after `since`, or else the last ones. None is kept in memory."""
    end = _locate(chat, "before", before).start if before else chat.log.end
    if since:
        start = _locate(chat, "since", since).end
        last = deque(paged(reader.forward(chat.log.path, start, end), limit), maxlen=1)
        return start, last[0].end if last else start
    first = deque(paged(reader.backward(chat.log.path, end), limit), maxlen=1)
    return first[0].start if first else end, end


@routes.get("/api/chats/{chat}", allow_head=False)
async def page(request: web.Request) -> web.StreamResponse:
    chat = existing_chat(request)
    limit = number(request, "limit", 100, least=1)
    query = request.query
    start, end = await asyncio.to_thread(_span, chat, limit, query.get("since"), query.get("before"))
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    await response.prepare(request)
    await response.write(b"[")
    comma = ""
    while start < end:
        batch, start = await asyncio.to_thread(reader.batch, chat.log.path, start, end)
        if batch:
            await response.write((comma + ",".join(json.dumps(stored.raw) for stored in batch)).encode())
            comma = ","
    await response.write(b"]")
    return response


def _id_line(record_id: str) -> str:
    return f"id: {record_id}\n" if is_id(record_id) else ""


@routes.get("/api/chats/{chat}/stream", allow_head=False)
async def stream(request: web.Request) -> web.StreamResponse:
    chat = existing_chat(request)
    field = "Last-Event-ID" if request.headers.get("Last-Event-ID") else "since"
    last = request.headers.get(field) or request.query.get(field)
    start = (await asyncio.to_thread(_locate, chat, field, last)).end if last else chat.log.end
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    await response.prepare(request)
    # An id with no data is no event, but a client that is cut off before its first one then resumes from here.
    previous = await asyncio.to_thread(reader.tail, chat.log.path, 1, start)
    resume = _id_line(previous[0].record.id if previous else _BEGINNING)
    await response.write(f"retry: 1000\n{resume}\n".encode())

    async def forward() -> None:
        async for stored in chat.log.follow(start):
            if not is_still_admitted(request):
                return
            await response.write(f"{_id_line(stored.record.id)}data: {json.dumps(stored.raw)}\n\n".encode())

    await kept_open(request, forward(), lambda: response.write(b": still here\n\n"))
    return response
