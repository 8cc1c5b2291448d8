"""Agents' memories, and search over them and the chats: `hub.get(Memories)`."""

from collections.abc import Sequence
from typing import Protocol

from hub.workspace.files import Json

SUMMARY = "conversation-summary"  # the topic that compaction files its summaries under
SHARED = "_shared"  # in place of an agent's id: the memories that every agent has
MEMORY_LIMIT = 20_000  # characters


class Memories(Protocol):
    async def add(self, agent_id: str, text: str, topics: Sequence[str] = (), importance: int = 3) -> Json: ...

    async def listed(self, agent_id: str, topic: str | None = None, limit: int = 50) -> list[Json]:
        """The most important first."""

    async def forget(self, agent_id: str, memory_id: str) -> None: ...

    async def is_indexing(self) -> bool:
        """Whether some history can't be found yet."""

    async def search(
        self, query: str, *, agent_id: str | None = None, chat_id: str | None = None, limit: int = 10
    ) -> list[Json]:
        """In that agent's and the shared memories, and that chat's history. None is all, for the owner alone."""
