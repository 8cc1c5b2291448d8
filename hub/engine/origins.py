"""Remembers recent keys, so that storing a record a second time does nothing, whichever chat it comes to."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")
KEYS_KEPT = 256  # for each source in each chat; a platform redelivers 100 messages at most
LOCAL = "local:"  # a key that was made here, so that nobody can send it again


class Origins:
    def __init__(self) -> None:
        self.seen: set[str] = set()
        self._writing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def once(self, key: str, write: Callable[[], Awaitable[T]]) -> T | None:
        """A repeat waits for the first write, so that it is never acknowledged before that is on disk."""

        async def guarded() -> T | None:
            async with self._writing.setdefault(key, asyncio.Lock()):
                return None if key in self.seen else await write()

        return await asyncio.shield(guarded())


class RecentKeys:
    """One chat's share of what the hub has seen."""

    def __init__(self, origins: Origins) -> None:
        self._seen = origins.seen
        self._by_source: dict[str, deque[str]] = {}

    def add(self, key: str) -> None:
        if not key or key.startswith(LOCAL):
            return
        recent = self._by_source.setdefault(key.partition(":")[0], deque())
        if key in self._seen and key in recent:  # from the checkpoint, and now from the log that is read again
            recent.remove(key)
        recent.append(key)
        self._seen.add(key)
        if len(recent) > KEYS_KEPT:
            self._seen.discard(recent.popleft())

    def all(self) -> list[str]:
        return [key for recent in self._by_source.values() for key in recent]
