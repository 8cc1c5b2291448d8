"""The page that tells one turn step by step, from what the log kept of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from aiohttp import web

from adapters.web.asking import existing_chat, number
from adapters.web.entries import PREVIEW, prose
from adapters.web.pages import page
from adapters.web.rendering import off_loop
from hub.api import Chat, Closed, Message, NotFound, Notice, Output, Record, Result, Started, reader
from hub.api.marks import Acted, Parked

MOST_RECORDS = 2000  # how far back the turn's first message is looked for
routes = web.RouteTableDef()


@dataclass(frozen=True)
class Moment:
    timestamp: str
    title: str
    body: str = ""  # Markup, unless it is the owner's


@routes.get("/chats/{chat}/turns/{offset}")
async def timeline(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    offset = number(request, "offset", 0)
    result, moments = await off_loop(_turn, chat, offset)
    return await page(request, "timeline.html", chat_id=chat.id, offset=offset, result=result, moments=moments)


def _turn(chat: Chat, offset: int) -> tuple[Result, list[Moment]]:
    stored = next(reader.forward(chat.log.path, offset), None)
    if not (stored and isinstance(stored.record, Result)):
        raise NotFound("No turn ends there.")
    result = stored.record
    ids = {result.message_id, *result.message_ids}
    missing = set(ids)
    records: list[Record] = [result]
    for earlier in islice(reader.backward(chat.log.path, stored.start, bookkeeping=True), MOST_RECORDS):
        records.append(earlier.record)
        missing.discard(earlier.record.id)
        if not missing:
            break
    return result, list(_moments(records[::-1], ids))


def _moments(records: list[Record], ids: set[str]) -> Iterator[Moment]:
    told: set[str] = set()  # a passage is in a mark, and again in the record that delivers it
    for record in _of_turn(records, ids):
        for passage in _passages(record):
            if passage not in told:
                told.add(passage)
                yield Moment(record.timestamp, "The agent said", prose(passage[:PREVIEW]))
        text = record.text[:PREVIEW]
        yield Moment(record.timestamp, _title(record), text if isinstance(record, Message) else prose(text))


def _of_turn(records: list[Record], ids: set[str]) -> Iterator[Record]:
    requests = set()
    for record in records:
        match record:
            case Message() if record.id in ids and not record.own_turn:
                yield record
            case Started() | Acted() | Parked() if ids.intersection(record.marked):
                yield record
            case Closed() if record.request in requests:
                yield record
            case Output() if record.message_id in ids and not record.ends_request:
                if isinstance(record, Notice):
                    requests.add(record.request)
                yield record


def _passages(record: Record) -> tuple[str, ...]:
    if isinstance(record, Acted):
        return record.said
    return record.earlier if isinstance(record, Output) else ()


def _title(record: Record) -> str:
    match record:
        case Message():
            return "Message"
        case Started() if record.plan:
            return f"{record.plan.answered_by} started" + (f" with {record.plan.model}" if record.plan.model else "")
        case Acted():
            return "The agent used tools"
        case Parked():
            return "Waiting for a quota"
        case Closed():
            return "The request ended"
        case Notice() if record.request:
            return "Request"
        case Result():
            return record.outcome.capitalize()
    return "Notice"
