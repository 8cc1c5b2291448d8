"""Tells any number of watchers that something changed. They look for themselves, so a slow one holds up nobody."""

import asyncio
from collections.abc import AsyncIterator

from hub.runtime.timing import at_most


class Signal:
    def __init__(self) -> None:
        self._next = asyncio.Event()

    def fire(self) -> None:
        self._next.set()
        self._next = asyncio.Event()

    async def wait(self, seconds: float | None = None) -> None:
        """Until the next change, or for this long."""
        async with at_most(seconds):
            await self._next.wait()

    async def watch(self) -> AsyncIterator[None]:
        """Yields at once, then whenever anything has changed since the last yield."""
        while True:
            change = self._next
            yield
            await change.wait()
