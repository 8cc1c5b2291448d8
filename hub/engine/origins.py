"""Makes a repeated origin key a no-op, whichever chat it comes to."""

import asyncio
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from hub.chatlog.records import Record


class Origins:
    def __init__(self) -> None:
        self.seen: set[str] = set()  # filled by each chat's inbox, which also makes them durable
        self._writing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def once(self, key: str, write: Callable[[], Awaitable[Record]]) -> Record | None:
        """A repeat waits for the first write, so that it is never acknowledged before that is on disk."""

        async def guarded() -> Record | None:
            async with self._writing.setdefault(key, asyncio.Lock()):
                return None if key in self.seen else await write()

        return await asyncio.shield(guarded())
