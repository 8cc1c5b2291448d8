"""`adapters/<name>/state.json`: how far receiving and delivery have got, and which conversation is which chat."""

import asyncio
import logging
import time
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from hub.api import ClawError, Id, Json, parse, read_json, storing, write_json

log = logging.getLogger(__name__)


class _Mutable(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="allow", coerce_numbers_to_str=True, defer_build=True
    )


class Cursor(_Mutable):
    """The next thing to deliver from one chat's log."""

    offset: int = Field(ge=0)  # of a record, in bytes
    after: str = ""  # the id of the record before it
    piece: int = Field(default=0, ge=0)
    heading: str = ""  # of a record that is partly sent, since it decides where the pieces are cut
    unsure_before: int = 0  # the next piece may have arrived already, if its record starts before this offset
    restored_before: int = 0  # every piece before this offset may have been sent since a backup was made


class ShownRequest(_Mutable):
    """A request whose buttons are showing."""

    chat_id: Id
    conversation: str
    message_id: str
    sent_tick: float = Field(default_factory=time.monotonic, exclude=True)  # no request outlives the process


class State(_Mutable):
    last_synced_message_id: str | None = None  # the DM's cursor as a record id, which is all that the original kept
    running: bool = False  # still true at a start, after a crash
    restored_at: float = 0  # the hub's, once the cursors allow for that restore
    owner_id: str = ""
    bot_id: str = ""
    since: AwareDatetime | None = None
    last_contact: AwareDatetime | None = None
    positions: dict[str, str] = {}
    configured_chat_id: str = ""  # so that an edit of `chatId` outranks an earlier /chat
    conversations: dict[str, Id] = {}
    cursors: dict[Id, Cursor] = {}
    follows_all: bool = False  # so a chat that has no cursor is a new one, and none of it is history
    unread: set[Id] = set()  # chats with news since the owner last went there
    requests: dict[str, ShownRequest] = {}
    progress: list[tuple[str, str]] = []  # the conversation and id of each progress message that is showing


class Store:
    """Change `state` in place, then `save`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spare = path.with_name("state.spare.json")
        self._in_spare: object = None
        self.state = self._load()
        self._asked = 0  # how many saves were asked for
        self._written = 0  # how many of those are on disk
        self._writing = asyncio.Lock()

    def _load(self) -> State:
        """An older state will do for a broken one: the receipts and the logs' keys say what has happened since."""
        try:
            return _read(self._path)
        except ClawError as error:
            if not self._spare.exists():
                raise
            state = _read(self._spare)
            log.warning("%s It is kept as state.broken.json, and the bot goes on from its spare copy.", error)
        with storing(self._path):
            self._path.with_name("state.broken.json").write_bytes(self._path.read_bytes())
        return state

    async def save(self) -> None:
        """Return once the state, as it is now, is on disk. Callers that overlap share one write."""
        self._asked += 1
        # A write that outlived its lock could land after a newer one.
        await asyncio.shield(self._write(self._asked))

    async def _write(self, wanted: int) -> None:
        async with self._writing:
            if self._written < wanted:
                version = self._asked
                content = self.state.model_dump(mode="json", by_alias=True, exclude_defaults=True)
                await asyncio.to_thread(self._write_files, content)
                self._written = version

    def _write_files(self, content: Json) -> None:
        """The spare copy is renewed each day, and when something has changed that no other file could tell."""
        write_json(self._path, content)
        day = content.get("lastContact", "")[:10]
        essentials = (day, content.get("botId"), content.get("conversations"), list(content.get("cursors", ())))
        if essentials != self._in_spare:
            write_json(self._spare, content)
            self._in_spare = essentials


def _read(path: Path) -> State:
    return parse(State, read_json(path), path)
