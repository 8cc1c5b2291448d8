"""A log's records as the conversation shows them. This is slow enough to keep off the event loop."""

import json
import re
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from markupsafe import Markup
from yarl import URL

from adapters.web import in_place
from adapters.web.files import media_type
from adapters.web.login import Login
from adapters.web.rendering import render
from hub.api import Button, Chat, Closed, Json, Message, Notice, Output, Record, Result, Stored, folded, reader, shown
from hub.api.commands import BUILT_IN

PREVIEW = 16_000  # characters of a record that show before "Show all"
LONGEST_MARKDOWN = 128_000  # parsing a MiB of short lines takes seconds, and hundreds of MiB
DETAIL = 4_000
NEARBY = 1000  # records within which a request's end, or a button that was pressed, is looked for
_LOADED_AT = time.time()
_DIFF = re.compile(rf"/(?:{BUILT_IN})?diff (?:all|#(?P<turn>[0-9a-f]{{8}}))(?: \./(?P<path>.+))?")
_DETAILS = {"command": "Command", "cwd": "Folder", "exitCode": "Exit code", "stdout": "stdout", "stderr": "stderr"}
# What is shown in another way, or only routes the record. Every other field is listed under Details.
_ACCOUNTED_FOR = {
    *("id", "role", "content", "timestamp", "source", "origin", "messageId", "messageIds", "outcome", "replyTo"),
    *("files", "buttons", "request", "error", "agentId", "answeredBy", "amends", "typed", "holdMs", "more", "sentAt"),
    *("quoted", "forwardedFrom", "agent", "session", "extra", "limits", "continues", "env"),
    *("silent", "about", "transcript", "continued", "sessionId", "format", "fallback", "waiting", "alreadySent"),
    *("earlier", "footer", "live", "answerable", "endsRequest", "opensChat", "answeredIn"),
    *("contentFile", "stdoutFile", "stderrFile", *_DETAILS),
}
_VIA = {
    **{app.lower(): f"You, on {app}" for app in ("Telegram", "Discord", "Slack", "Matrix")},
    "job": "Job",
    "subagent": "Sub-agent",
}
_NOTICES = {
    "": "Notice",
    **dict.fromkeys(("hub", "command", "router"), "clawmini"),
    **dict.fromkeys(("log", "reply"), "Agent's note"),
}


@dataclass(frozen=True)
class Entry:
    offset: int
    kind: str  # "user", "answer", "notice", or "failed"
    who: str
    timestamp: str
    quoted: str
    body: str  # Markup, unless it is the user's
    narration: list[Markup]  # what the agent said between its tools, which is folded away
    cut: int  # the length of the whole, if `body` is only its start
    files: list[Json]
    buttons: list[tuple[Button, str]]  # each with the page that shows it better than its command does, if any
    opens_chat: str
    request: str  # the id of an approval or a question
    final_state: str  # of that request; empty while it is open
    pressed: str  # the command, if `body` is the label of a button
    key: str  # under which the page sent it
    is_silent: bool
    has_timeline: bool
    details: list[tuple[str, str]]
    details_cut: bool


def html(
    chat: Chat,
    records: Iterable[Stored],
    open_requests: Collection[str],
    whole: bool = False,
    found: int | None = None,
    is_in_place: bool = False,
    **more: object,
) -> Markup:
    """`found` is the offset of a record that a search led to, whose match may lie anywhere in it."""
    listed = (stored for stored in records if is_in_place or not in_place.includes(chat, stored))
    entries = list(filter(None, (_entry(chat, each, open_requests, whole or each.start == found) for each in listed)))
    return Markup(
        render("records.html", chat_id=chat.id, entries=entries, found=found, is_in_place=is_in_place, **more)
    )


def _entry(chat: Chat, stored: Stored, open_requests: Collection[str], whole: bool) -> Entry | None:
    record = stored.record
    if isinstance(record, Output) and record.ends_request:  # the request itself shows what became of it
        return None
    kind, who = _speaker(record)
    label = _label(chat, stored)
    text = (label or record.text) if kind == "user" else (shown(record) or "")
    files = _files(chat, record)
    request = record.request if isinstance(record, Notice) else ""
    buttons = record.buttons if isinstance(record, Output) else ()
    if not text and isinstance(record, Result) and record.command:
        kind = "notice"
        text = "Nothing to report."
    details = _details(stored.raw)
    opens_chat = record.opens_chat if isinstance(record, Output) and record.opens_chat != chat.id else ""
    if not (text or files or details or opens_chat):
        return None
    whole = whole or request in open_requests  # nobody should approve what they have seen only the start of
    has_ended = bool(request) and request not in open_requests
    own_key = f"web:{chat.id}:"
    body = text if whole else text[:PREVIEW]
    return Entry(
        offset=stored.start,
        kind=kind,
        who=who,
        timestamp=record.timestamp,
        quoted=record.quoted[:DETAIL] if isinstance(record, Message) else "",
        body=body if kind == "user" else prose(body),
        narration=list(map(prose, folded(record))),
        cut=len(text) if len(body) < len(text) else 0,
        files=files,
        buttons=[] if has_ended else [(button, page_for(chat.id, button.command)) for button in buttons],
        opens_chat=opens_chat,
        request=request,
        final_state=_final_state(chat, stored, request) if has_ended else "",
        pressed=record.text if label else "",
        key=record.key.removeprefix(own_key) if record.key.startswith(own_key) else "",
        is_silent=isinstance(record, Output) and record.silent,
        has_timeline=isinstance(record, Result) and bool(record.answered_by),
        details=[(name, value if whole else shortened(value, DETAIL)) for name, value in details],
        details_cut=not whole and any(len(value) > DETAIL for _, value in details),
    )


def _label(chat: Chat, stored: Stored) -> str:
    """Of the button that sent this message, if one did."""
    record = stored.record
    if not (isinstance(record, Message) and record.extra):
        return ""
    if "webButton" in record.extra:
        return str(record.extra["webButton"])
    from adapters.core.routing import PRESSED

    if not record.extra.get(PRESSED):
        return ""
    earlier = (each.record for each in islice(reader.backward(chat.log.path, stored.start), NEARBY))
    buttons = (button for each in earlier if isinstance(each, Output) for button in each.buttons)
    return next((button.label for button in buttons if button.command == record.text), "")


def page_for(chat_id: str, command: str) -> str:
    """The page that shows the answer to a button's command better than the conversation would, if there is one."""
    match = _DIFF.fullmatch(command)
    if not match:
        return ""
    query = {name: value for name, value in match.groupdict().items() if value}
    return str(URL(f"/chats/{chat_id}/changes").with_query(query))


def _final_state(chat: Chat, stored: Stored, request: str) -> Markup:
    for later in islice(reader.forward(chat.log.path, stored.end, bookkeeping=True), NEARBY):
        if isinstance(later.record, Closed) and later.record.request == request:
            return prose(later.record.text)
    if stored.record.stored_at < _LOADED_AT:
        return prose("This request ended when the hub stopped.")
    return prose("This request has ended.")  # its mark is about to be stored


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def prose(source: str) -> Markup:
    if len(source) > LONGEST_MARKDOWN:
        return Markup('<p class="plain">{}</p>').format(source)
    if len(source) > PREVIEW:
        return _markdown.__wrapped__(source)  # too large to cache
    return _markdown(source)


@lru_cache(maxsize=128)
def _markdown(source: str) -> Markup:
    from adapters.web.markup import to_html

    return Markup(to_html(source))


def _speaker(record: Record) -> tuple[str, str]:
    origin = record.key.partition(":")[0]
    match record:
        case Message() if record.forwarded_from:
            return "user", f"Forwarded from {record.forwarded_from}"
        case Message():
            return "user", _VIA.get(origin, "clawmini" if origin and not record.typed else "You")
        case Result(outcome="failed"):
            return "failed", "Failed"
        case Result(outcome="answered", source=""):
            return "answer", "Agent" if record.answered_by in ("", "default") else record.answered_by
        case Notice() if record.role != "log":
            return "notice", (record.role or "Record").capitalize()
        case Output():
            return "notice", "Job" if origin == "job" else _NOTICES.get(record.source, record.source.capitalize())
    return "user", "You, edited"


def _files(chat: Chat, record: Record) -> list[Json]:
    files: list[Json] = [
        {
            "path": file.path,
            "name": file.name or file.path,
            "shown_as": media_type(file.path).partition("/")[0],
            "size": file.size,
        }
        for file in record.files
        if file.path.startswith("files/")
    ]
    outputs = {}
    if isinstance(record, Result):  # the last name wins where two are one file
        outputs = {Path(record.stderr_file): "stderr", Path(record.stdout_file): "stdout"}
        outputs[Path(record.content_file)] = "answer"
    for output, name in outputs.items():
        if output.is_relative_to(chat.folder):
            files.append({"path": str(output.relative_to(chat.folder)), "name": f"The whole {name}"})
    return [file | {"address": Login(chat.workspace).address(f"/chats/{chat.id}/{file['path']}")} for file in files]


def _details(record: Json) -> list[tuple[str, str]]:
    run = {label: record.get(key, "") for key, label in _DETAILS.items()} if record.get("command") else {}
    rest = {key: value for key, value in record.items() if key not in _ACCOUNTED_FOR}
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in (run | rest).items()
        if value != ""
    ]
