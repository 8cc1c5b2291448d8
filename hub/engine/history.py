"""Finds past turns in a log, each with the messages that it settled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hub.chatlog import reader
from hub.chatlog.records import Record, is_result, settled_ids
from hub.engine.messages import Message

REACH = 16 << 20  # bytes of log to look back through


@dataclass
class PastTurn:
    result: Record
    end: int  # of the result, in the log
    messages: list[Message] = field(default_factory=list)  # as last edited
    spoken: list[str] = field(default_factory=list)  # what their voice notes said


def turns(log: Path, wanted: Callable[[Record], bool], reach: int = REACH) -> Iterator[PastTurn]:
    """Those whose result is wanted, newest first. It reads the disk: keep it off the event loop."""
    end = reader.size(log)
    incomplete: list[PastTurn] = []
    sought: dict[str, PastTurn] = {}
    edits: dict[str, str] = {}
    for record, start, stop in reader.backward(log, end):
        if end - stop > reach:
            break
        if is_result(record) and wanted(record):
            incomplete.append(PastTurn(record, stop))
            sought |= dict.fromkeys(settled_ids(record), incomplete[-1])
        elif "amends" in record:
            edits.setdefault(record["amends"], record["content"])
        elif "transcript" in record and (turn := sought.get(record["messageId"])):
            turn.spoken.insert(0, record["transcript"])
        elif turn := sought.pop(record.get("id", ""), None):
            turn.messages.insert(0, message := Message.from_record(record, start))
            message.text = edits.get(message.id, message.text)
        while incomplete and len(incomplete[0].messages) == len(settled_ids(incomplete[0].result)):
            yield incomplete.pop(0)
    yield from incomplete


def last_text(log: Path, key: str) -> str | None:
    """The text of the message with this origin key, as last edited."""
    message = next((s.record for s in reader.backward(log, holding=key) if s.record.get("origin") == key), None)
    if not message:
        return None
    about = (stored.record for stored in reader.backward(log, holding=message["id"]))
    return next(str(r["content"]) for r in about if message["id"] in (r.get("id"), r.get("amends")))
