"""`adapters/<name>/state.json`: how far receiving and delivery have got, and which conversation is which chat."""

import asyncio
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from hub.api import Id, parse, read_json, write_json


class _Mutable(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="allow", coerce_numbers_to_str=True, defer_build=True
    )


class Cursor(_Mutable):
    """The next thing to deliver from one chat's log."""

    offset: int = Field(ge=0)  # of a record, in bytes
    after: str = ""  # the id of the record before it
    piece: int = Field(default=0, ge=0)
    unsure_before: int = 0  # the next piece may have arrived already, if its record starts before this offset


class State(_Mutable):
    last_synced_message_id: str | None = None  # the DM's cursor as a record id, which is all that the original kept
    running: bool = False  # still true at a start, after a crash
    owner_id: str = ""
    bot_id: str = ""
    since: AwareDatetime | None = None
    last_contact: AwareDatetime | None = None
    positions: dict[str, str] = {}
    configured_chat_id: str = ""  # so that an edit of `chatId` outranks an earlier /chat
    conversations: dict[str, Id] = {}
    cursors: dict[Id, Cursor] = {}
    progress: list[tuple[str, str]] = []  # the conversation and id of each progress message that is showing


class Store:
    """Change `state` in place, then `save`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.state = parse(State, read_json(path), path)
        self._asked = self._written = 0
        self._writing = asyncio.Lock()

    async def save(self) -> None:
        """Return once the state, as it is now, is on disk. Callers that overlap share one write."""
        self._asked += 1
        # A write that outlived its lock could land after a newer one.
        await asyncio.shield(self._write(self._asked))

    async def _write(self, wanted: int) -> None:
        async with self._writing:
            if self._written < wanted:
                version, content = self._asked, self.state.model_dump(mode="json", by_alias=True, exclude_defaults=True)
                await asyncio.to_thread(write_json, self._path, content)
                self._written = version
