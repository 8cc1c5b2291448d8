"""The page that tells one turn step by step, from the chat's log and the turn's trace."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from aiohttp import web

from adapters.web.asking import existing_chat, number
from adapters.web.entries import PREVIEW, prose
from adapters.web.pages import page
from adapters.web.rendering import off_loop
from hub.api import Chat, Closed, Message, NotFound, Notice, Output, Record, Result, Started, reader
from hub.api.agents import Step
from hub.api.marks import Acted, Called, Listed, Parked, Returned, trace_path

MOST_RECORDS = 5000  # how far back the turn's first message is looked for
routes = web.RouteTableDef()


@dataclass(frozen=True)
class Moment:
    timestamp: str
    title: str
    body: str = ""  # Markup, unless it is the owner's
    is_call: bool = False
    returned: Returned | None = None


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
    checklist: tuple[Step, ...]  # as it last stood
    result: Result | None


@routes.get("/chats/{chat}/turns/now")
async def running_turn(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    if not chat.turn:
        raise web.HTTPSeeOther(f"/chats/{chat.id}")
    ids = {message.id for message in chat.turn.messages}
    timeline = await off_loop(_timeline, chat, ids, chat.log.end, None)
    return await page(request, "timeline.html", chat_id=chat.id, back_to=f"/chats/{chat.id}", timeline=timeline)


@routes.get("/chats/{chat}/turns/{offset}")
async def finished_turn(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    offset = number(request, "offset", 0)
    timeline = await off_loop(_ending_at, chat, offset)
    back_to = f"/chats/{chat.id}?at={offset}"
    return await page(request, "timeline.html", chat_id=chat.id, back_to=back_to, timeline=timeline)


def _ending_at(chat: Chat, offset: int) -> Timeline:
    stored = next(reader.forward(chat.log.path, offset), None)
    if not (stored and isinstance(stored.record, Result)):
        raise NotFound("No turn ends there.")
    result = stored.record
    return _timeline(chat, {result.message_id, *result.message_ids}, stored.end, result)


def _timeline(chat: Chat, ids: set[str], end: int, result: Result | None) -> Timeline:
    logged = list(_of_turn(_back_to_first_message(chat, ids, end), ids))
    traces = (reader.forward(trace_path(chat.folder, message_id), bookkeeping=True) for message_id in ids)
    traced = sorted((stored.record for trace in traces for stored in trace), key=_order)
    calls = [record for record in traced if isinstance(record, Called)]
    returns = {record.call: record for record in traced if isinstance(record, Returned)}
    checklists = [record.steps for record in traced if isinstance(record, Listed)]
    return Timeline(
        moments=list(_moments(sorted([*logged, *calls], key=_order), returns)),
        checklist=checklists[-1] if checklists else (),
        result=result,
    )


def _back_to_first_message(chat: Chat, ids: set[str], end: int) -> list[Record]:
    """Oldest first."""
    missing = set(ids)
    records = []
    for stored in islice(reader.backward(chat.log.path, end, bookkeeping=True), MOST_RECORDS):
        records.append(stored.record)
        missing.discard(stored.record.id)
        if not missing:
            break
    return records[::-1]


def _of_turn(records: Iterable[Record], ids: set[str]) -> Iterator[Record]:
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


def _order(record: Record) -> tuple[str, bool]:
    """Within one millisecond, a call comes after what was said before it, and before the request that it causes."""
    return record.timestamp, isinstance(record, Output)


def _moments(records: Iterable[Record], returns: dict[str, Returned]) -> Iterator[Moment]:
    told: set[str] = set()  # a passage is in a mark, and again in the record that delivers it
    for record in records:
        for passage in _passages(record):
            if passage not in told:
                told.add(passage)
                yield Moment(record.timestamp, "The agent said", prose(passage[:PREVIEW]))
        text = record.text[:PREVIEW]
        if isinstance(record, Called):
            yield Moment(record.timestamp, text, is_call=True, returned=returns.get(record.call))
        elif isinstance(record, Message):
            yield Moment(record.timestamp, "Message", text)
        elif not isinstance(record, Acted):
            yield Moment(record.timestamp, _title(record), prose(text))


def _passages(record: Record) -> tuple[str, ...]:
    if isinstance(record, Acted):
        return record.said
    return record.earlier if isinstance(record, Output) else ()


def _title(record: Record) -> str:
    match record:
        case Started() if record.plan:
            return f"{record.plan.answered_by} started" + (f" with {record.plan.model}" if record.plan.model else "")
        case Parked():
            return "Waiting for a quota"
        case Closed():
            return "The request ended"
        case Notice() if record.request:
            return "Request"
        case Result():
            return record.outcome.capitalize()
    return "Notice"
