"""Bounds how many agents run at once, and lets one turn at a time into a session."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary

from hub.runtime.signals import Signal


class Slots:
    def __init__(self, limit: Callable[[], int]) -> None:
        self._limit, self._used = limit, 0
        self._line, self._freed = asyncio.Lock(), Signal()
        self._sessions: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def take(self) -> None:
        async with self._line:  # first come, first served
            while self._used >= self._limit():
                await self._freed.wait(5)  # the limit may be raised by hand
            self._used += 1

    def give_back(self) -> None:
        self._used -= 1
        self._freed.fire()

    def session(self, agent_id: str, session_id: str) -> asyncio.Lock:
        return self._sessions.setdefault((agent_id, session_id), asyncio.Lock())
