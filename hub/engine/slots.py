"""Bounds how many agents run at once."""

import asyncio
from collections.abc import Callable

from hub.runtime.signals import Signal


class Slots:
    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit = limit
        self._used = 0
        self._in_line = 0
        self._line = asyncio.Lock()
        self._freed = Signal()

    def take_if_free(self) -> bool:
        if self._in_line or self._used >= self._limit():
            return False
        self._used += 1
        return True

    async def take(self) -> None:
        """First come, first served."""
        self._in_line += 1
        try:
            async with self._line:
                while self._used >= self._limit():
                    await self._freed.wait(5)  # the limit may be raised by hand
                self._used += 1
        finally:
            self._in_line -= 1

    def give_back(self) -> None:
        self._used -= 1
        self._freed.fire()
