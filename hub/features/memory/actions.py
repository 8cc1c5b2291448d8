"""Adds, lists, forgets and searches, for every front end."""

import asyncio
import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hub.api import Hub, Json
from hub.api.memory import Memories
from hub.features.memory.backlog import Backlog
from hub.features.memory.shelf import Shelf

if TYPE_CHECKING:
    from hub.features.memory.index import Index

MOST_HITS = 100


class MemoryActions(Memories):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.shelf = Shelf(hub.workspace)
        self.backlog = Backlog(hub)
        self.loaded: Index | None = None

    async def index(self) -> "Index":
        if not self.loaded:  # SQLite and the Unicode tables take 3 MiB, and long enough to stall the event loop
            module = await asyncio.to_thread(importlib.import_module, "hub.features.memory.index")
            self.loaded = self.loaded or module.Index(self._hub, self.shelf, self.backlog)
        return self.loaded

    def touch(self, chat_id: str | None = None, removed: bool = False) -> None:
        """A chat's log or, without one, a memory has changed. What is removed does not linger in the index."""
        self.backlog.touch(urgent=removed and self.backlog.database.exists())
        if self.loaded and chat_id:  # a new one looks at everything
            self.loaded.touch(chat_id)

    async def add(self, agent_id: str, text: str, topics: Sequence[str] = (), importance: int = 3) -> Json:
        memory = await asyncio.to_thread(self.shelf.add, agent_id, text, topics, importance)
        self.touch()
        return memory.to_json()

    async def listed(self, agent_id: str, topic: str | None = None, limit: int = 50) -> list[Json]:
        memories = await asyncio.to_thread(self.shelf.memories, agent_id)
        wanted = [each for each in memories if not topic or topic.casefold() in map(str.casefold, each.topics)]
        return [memory.to_json() for memory in wanted[: max(limit, 0)]]

    async def forget(self, agent_id: str, memory_id: str) -> None:
        await asyncio.to_thread(self.shelf.forget, agent_id, memory_id)
        self.touch(removed=True)

    async def is_indexing(self) -> bool:
        index = await self.index()
        return bool(index.behind)

    async def search(
        self, query: str, *, agent_id: str | None = None, chat_id: str | None = None, limit: int = 10
    ) -> list[Json]:
        index = await self.index()
        if agent_id or chat_id:  # only the owner searches everything, and may page to the end
            limit = min(limit, MOST_HITS)
        return await index.search(query, agent_id, chat_id, max(1, limit))
