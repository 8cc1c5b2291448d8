"""The page that tells one turn step by step, from the chat's log and the turn's trace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from aiohttp import web

from adapters.web.entries import PREVIEW, prose, shortened
from adapters.web.incoming import HUB, existing_chat, number
from adapters.web.pages import page
from adapters.web.rendering import off_loop
from hub.api import Chat, Closed, Message, NotFound, Notice, Output, Record, Result, Started, reader
from hub.api.agents import Step
from hub.api.marks import Acted, Called, Listed, Parked, Returned, trace_path

MOST_RECORDS = 5000  # how far back the turn's first message is looked for
LONGEST_MESSAGE = 300  # characters. The conversation has the whole
routes = web.RouteTableDef()


@dataclass
class Moment:
    timestamp: str
    title: str
    body: str = ""  # Markup, unless it is the owner's
    is_call: bool = False
    returned: Returned | None = None
    request: str = ""  # its id, if this is one
    final_state: str = ""  # of that request


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
    checklist: tuple[Step, ...]  # as it last stood
    result: Result | None


@routes.get("/chats/{chat}/turns/now")
async def running_turn(request: web.Request) -> web.Response:
    """Leads to an address that stays with this turn, also once it has ended."""
    chat = existing_chat(request)
    if not chat.turn:
        raise web.HTTPSeeOther(f"/chats/{chat.id}")
    raise web.HTTPSeeOther(f"/chats/{chat.id}/turns/of/{chat.turn.id}")


@routes.get("/chats/{chat}/turns/of/{message}")
async def turn_of_message(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    message_id = request.match_info["message"]
    ids = {message.id for message in chat.turn.messages} if chat.turn else set()
    if message_id not in ids:
        offset = await off_loop(_result_of, chat, message_id)
        if offset is not None:
            raise web.HTTPSeeOther(f"/chats/{chat.id}/turns/{offset}")
        ids = {message_id}  # it waits again
    timeline = await off_loop(_timeline, chat, ids, chat.log.end, None)
    return await _page(request, chat, timeline, f"/chats/{chat.id}")


@routes.get("/chats/{chat}/turns/{offset}")
async def finished_turn(request: web.Request) -> web.Response:
    chat = existing_chat(request)
    offset = number(request, "offset", 0)
    timeline = await off_loop(_ending_at, chat, offset)
    return await _page(request, chat, timeline, f"/chats/{chat.id}?at={offset}")


async def _page(request: web.Request, chat: Chat, timeline: Timeline, back_to: str) -> web.Response:
    open_requests = list(request.app[HUB].requests.open)
    return await page(
        request, "timeline.html", chat_id=chat.id, back_to=back_to, timeline=timeline, open_requests=open_requests
    )


def _result_of(chat: Chat, message_id: str) -> int | None:
    """Its offset, if there is one yet."""
    for stored in reader.backward(chat.log.path, holding=message_id, bookkeeping=True):
        if isinstance(stored.record, Result) and message_id in stored.record.message_ids:
            return stored.start
        if stored.record.id == message_id:
            return None
    raise NotFound("This chat has no such message.")


def _ending_at(chat: Chat, offset: int) -> Timeline:
    stored = next(reader.forward(chat.log.path, offset), None)
    if not (stored and isinstance(stored.record, Result)):
        raise NotFound("No turn ends there.")
    result = stored.record
    return _timeline(chat, {result.message_id, *result.message_ids}, stored.end, result)


def _timeline(chat: Chat, ids: set[str], end: int, result: Result | None) -> Timeline:
    records = list(_of_turn(_back_to_first_message(chat, ids, end), ids))
    for message_id in ids:
        records += [stored.record for stored in reader.forward(trace_path(chat.folder, message_id), bookkeeping=True)]
    records.sort(key=_order)
    checklists = [record.steps for record in records if isinstance(record, Listed)]
    return Timeline(_moments(records), checklists[-1] if checklists else (), result)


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


def _moments(records: Iterable[Record]) -> list[Moment]:
    moments: list[Moment] = []
    calls: dict[str, Moment] = {}  # the latest with each id, since a CLI may use one again
    requests: dict[str, Moment] = {}
    for record, passages in _with_new_passages(records):
        moments += [Moment(record.timestamp, "The agent said", prose(passage[:PREVIEW])) for passage in passages]
        text = record.text[:PREVIEW]
        match record:
            case Called():
                calls[record.call] = Moment(record.timestamp, text, is_call=True)
                moments.append(calls[record.call])
            case Returned() if record.call in calls:
                calls[record.call].returned = record
            case Notice() if record.request:
                requests[record.request] = Moment(record.timestamp, "Request", prose(text), request=record.request)
                moments.insert(_before_unfinished_calls(moments), requests[record.request])
            case Closed() if record.request in requests:
                requests[record.request].final_state = prose(text)
            case Message():
                moments.append(Moment(record.timestamp, "Message", shortened(text, LONGEST_MESSAGE)))
            case Started() | Parked() | Output():
                moments.append(Moment(record.timestamp, _title(record), prose(text)))
    return moments


def _before_unfinished_calls(moments: list[Moment]) -> int:
    """A CLI announces a call and then asks for it, but the call runs only after the answer."""
    place = len(moments)
    while place and moments[place - 1].is_call and not moments[place - 1].returned:
        place -= 1
    return place


def _with_new_passages(records: Iterable[Record]) -> Iterator[tuple[Record, list[str]]]:
    """One passage can be in a mark, in a request and in the result. Twice in one kind of record, it was said twice."""
    told: Counter[str] = Counter()
    seen_in: dict[type, Counter[str]] = defaultdict(Counter)
    for record in records:
        seen = seen_in[type(record)]
        new = []
        for passage in _passages(record):
            seen[passage] += 1
            if seen[passage] > told[passage]:
                told[passage] += 1
                new.append(passage)
        yield record, new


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
        case Result():
            return record.outcome.capitalize()
    return "Notice"
