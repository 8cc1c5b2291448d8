"""Turns records into the JSON objects that a log holds, and back."""

from dataclasses import replace
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from hub.chatlog.records import Button, Edit, Mark, Message, Notice, Record, Result
from hub.runtime.secrets import redact
from hub.workspace.files import Json

R = TypeVar("R", bound=Record)
BOOKKEEPING = "state"  # the role of the records that no front end shows
_MARKS = {kind.__name__.lower(): kind for kind in Mark.__subclasses__()}
_IN_EVERY_RESULT = {"content": "", "stdout": "", "stderr": "", "command": "", "cwd": "", "exitCode": 0}
# The fields that hold what someone wrote or printed. The rest are names, which a secret may happen to equal.
_TEXTS = ("text", "quoted", "forwarded_from", "transcript", "footer", "error", "command", "stdout", "stderr")
_LISTS_OF_TEXTS = ("earlier", "said")


_adapters: dict[type[Record], TypeAdapter[Record]] = {}


def _adapter(kind: type[Record]) -> TypeAdapter[Record]:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def encode(record: Record) -> Json:
    dumped = _adapter(type(record)).dump_python(record, by_alias=True, exclude_none=True)
    given = {name: value for name, value in dumped.items() if value}
    return {"id": record.id, "role": "log", "content": ""} | _told_by(record) | given  # a reader finds the id first


def _told_by(record: Record) -> Json:
    """The fields by which a reader knows its kind."""
    match record:
        case Message(own_turn=True):
            return {"role": BOOKKEEPING}
        case Message():
            return {"role": "user"}
        case Mark():
            return {"role": BOOKKEEPING, "mark": type(record).__name__.lower()}
        case Edit():
            return {"source": "edit"}
        case Result():
            return _IN_EVERY_RESULT
    return {}


def decode(raw: Json) -> Record:
    """Any object will do. Another program's may use a name in its own way, and that field is then left out."""
    kind = _kind(raw)
    if kind is Result:
        raw = _with_result_fields(raw)
    try:
        return _adapter(kind).validate_python(raw, by_name=False)
    except ValidationError as error:
        unusable = {complaint["loc"][0] for complaint in error.errors()}
    usable = {name: value for name, value in raw.items() if name not in unusable}
    usable["content"] = str(raw.get("content") or "")
    return _adapter(kind).validate_python(usable, by_name=False)


def _kind(raw: Json) -> type[Record]:
    role = raw.get("role")
    if role == "user" or (role == BOOKKEEPING and raw.get("ownTurn")):
        return Message
    if role == BOOKKEEPING:
        return _MARKS.get(str(raw.get("mark")), Mark)
    if "amends" in raw:
        return Edit
    if "outcome" in raw or "stdout" in raw:
        return Result
    return Notice


def _with_result_fields(raw: Json) -> Json:
    """The original clawmini wrote no `outcome`, and settled one message at a time."""
    if "messageIds" not in raw:
        raw = raw | {"messageIds": [raw.get("messageId", "")]}
    if "outcome" not in raw:
        raw = raw | {"original": True, "outcome": "failed" if raw.get("exitCode") else "answered"}
    return raw


def redacted(record: R) -> R:
    """The record with no secret in its texts."""
    fields = vars(record)
    changes: dict[str, Any] = {name: redact(fields[name]) for name in _TEXTS if fields.get(name)}
    changes |= {name: tuple(map(redact, fields[name])) for name in _LISTS_OF_TEXTS if fields.get(name)}
    if fields.get("buttons"):
        changes["buttons"] = tuple(Button(redact(each.label), redact(each.command)) for each in fields["buttons"])
    return replace(record, **changes)
