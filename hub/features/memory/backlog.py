"""Decides when indexing is worth its cost. A search takes in a little by itself, so a quiet hub loads no SQLite."""

import asyncio
import contextlib

from hub.api import ClawError, Hub, Json, last_good_settings, read_json, write_json

LITTLE = 1 << 18  # bytes of log
PAUSE = 2.0  # seconds between a change and a look at it; the hub's start and the turn in hand come first


class Backlog:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.database = hub.workspace.state / "search.db"
        self._path = hub.workspace.state / "search.json"
        self._indexed: Json = {}  # chat -> where its log ended when the index was last complete
        self._changed = asyncio.Event()
        self._urgent = False
        with contextlib.suppress(ClawError):
            self._indexed = {chat: end for chat, end in read_json(self._path).items() if isinstance(end, int)}

    def touch(self, urgent: bool = False) -> None:
        self._urgent |= urgent
        self._changed.set()

    def chats(self) -> list[str]:
        """All of them, with those that are known to have news last."""
        ends = self._ends()
        return sorted(ends, key=lambda chat: ends[chat] != self._indexed.get(chat))

    def _ends(self) -> dict[str, int]:
        return {chat.id: chat.log.end for chat in self._hub.chats.values()}

    async def wait(self) -> None:
        while True:
            await asyncio.sleep(PAUSE)
            self._changed.clear()
            if self._urgent or self._is_worth_it():
                self._urgent = False
                return
            await self._changed.wait()

    def _is_worth_it(self) -> bool:
        ends = self._ends()
        indexed = self._indexed if self.database.exists() else {}
        deleted = any(ends.get(chat, 0) < end for chat, end in indexed.items())  # its text should not linger
        by_meaning = (last_good_settings(self._hub.workspace).model_extra or {}).get("embeddings")
        return bool(deleted or by_meaning or sum(ends.values()) - sum(indexed.values()) > LITTLE)

    async def cleared(self) -> None:
        ends = self._ends()
        if ends != self._indexed:
            await asyncio.to_thread(write_json, self._path, ends)
            self._indexed = ends
