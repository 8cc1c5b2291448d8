"""What enters a chat, and how the log holds it."""

import functools
from collections.abc import Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields
from typing import Any, Self

from pydantic.alias_generators import to_camel

from hub.chatlog.records import Record, written_at
from hub.workspace.files import Json


@dataclass(frozen=True)
class Button:
    label: str
    command: str  # sent as if the owner had typed it


@dataclass(frozen=True)
class File:
    path: str  # relative to the chat's folder
    name: str
    mime: str = ""
    size: int = 0
    voice: bool = False


@dataclass
class Incoming:
    text: str
    key: str = ""  # "<source>:…". A key seen before is a no-op; with none, the message is always new
    typed: bool = False  # by the owner. Only such text reaches commands and routers
    reply_to: str = ""  # where the answer goes, in the sender's own terms; empty for everywhere the chat is shown
    hold_ms: int = 0  # a message that follows within this time joins the same turn
    more: bool = False  # more is probably coming, so even a warm agent waits for it
    sent_at: float = 0  # by the platform's clock, in seconds since 1970
    quoted: str = ""
    forwarded_from: str = ""
    files: list[File] = field(default_factory=list)
    agent: str = ""  # for this message alone, like `session`
    session: str = ""
    limits: Json = field(default_factory=dict)  # `Limits.model_dump()` of the run that caused this message
    continues: str = ""  # the id of the interrupted message that this one carries on from
    extra: Json = field(default_factory=dict)  # for the sender's own hooks, under a key of its own

    def to_record(self) -> Record:
        given = {_key(name): value for name, value in vars(self).items() if value}
        return {"role": "user", "content": self.text} | given | decorations(files=self.files)


@dataclass
class Message(Incoming):
    id: str = ""
    stored_at: float = 0
    offsets: list[int] = field(default_factory=list)  # of its record, and of its latest edit
    parkings: int = 0

    @classmethod
    def from_record(cls, record: Record, offset: int) -> Self:
        given: dict[str, Any] = {f.name: record.get(_key(f.name), MISSING) for f in fields(Incoming)}
        given["files"] = [File(**file) for file in record.get("files", ())]
        return cls(
            **{name: value for name, value in given.items() if value is not MISSING},
            id=record["id"],
            stored_at=written_at(record),
            offsets=[offset],
        )

    @property
    def from_owner(self) -> bool:
        return self.typed or bool(self.forwarded_from)

    def again(self, **changes: Any) -> Incoming:
        """The same request as a new message."""
        lasting = (f.name for f in fields(Incoming) if f.name not in ("key", "hold_ms", "more", "sent_at"))
        return Incoming(**{name: getattr(self, name) for name in lasting} | changes)


@functools.cache
def _key(name: str) -> str:
    return {"text": "content", "key": "origin"}.get(name) or to_camel(name)


def decorations(reply_to: str = "", buttons: Sequence[Button] = (), files: Sequence[File] = ()) -> Record:
    """The fields that say where a record goes and what comes with it."""
    given = {"replyTo": reply_to, "buttons": list(map(asdict, buttons)), "files": list(map(asdict, files))}
    return {name: value for name, value in given.items() if value}
