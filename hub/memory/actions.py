"""Adds, lists, forgets and searches, for every front end."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from hub.engine.hub import Hub
from hub.memory.shelf import Shelf
from hub.workspace.files import Json

if TYPE_CHECKING:
    from hub.memory.index import Index

MOST_HITS = 100


class Memories:
    def __init__(self, hub: Hub) -> None:
        self._hub, self.shelf = hub, Shelf(hub.workspace)

    @cached_property
    def index(self) -> "Index":
        from hub.memory.index import Index  # SQLite and the Unicode tables would slow the hub's start

        return Index(self._hub, self.shelf)

    @property
    def has_index(self) -> bool:
        return "index" in vars(self)

    def touch(self, chat_id: str | None = None) -> None:
        if self.has_index:  # a new one looks at everything
            self.index.touch(chat_id)


async def add_memory(hub: Hub, agent_id: str, text: str, topics: Sequence[str] = (), importance: int = 3) -> Json:
    memories = hub.get(Memories)
    memory = await asyncio.to_thread(memories.shelf.add, agent_id, text, topics, importance)
    memories.touch()
    return memory.to_json()


async def list_memories(hub: Hub, agent_id: str, topic: str | None = None, limit: int = 50) -> list[Json]:
    """The most important first."""
    memories = await asyncio.to_thread(hub.get(Memories).shelf.memories, agent_id)
    wanted = [memory for memory in memories if not topic or topic.casefold() in map(str.casefold, memory.topics)]
    return [memory.to_json() for memory in wanted[: max(limit, 0)]]


async def forget_memory(hub: Hub, agent_id: str, memory_id: str) -> None:
    memories = hub.get(Memories)
    await asyncio.to_thread(memories.shelf.forget, agent_id, memory_id)
    memories.touch()


async def search(
    hub: Hub, query: str, *, agent_id: str | None = None, chat_id: str | None = None, limit: int = 10
) -> list[Json]:
    """In that agent's memories and that chat's history. None stands for all, which is for the owner alone."""
    return await hub.get(Memories).index.search(query, agent_id, chat_id, max(1, min(limit, MOST_HITS)))
