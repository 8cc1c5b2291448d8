"""Holds turns back while a bot takes in what it missed, since the last of that may be /stop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from hub.runtime.signals import Signal

LONGEST = 5.0  # seconds


class CatchUp:
    def __init__(self) -> None:
        self._deadlines: list[float] = []
        self._ended = Signal()

    @contextmanager
    def holding(self) -> Iterator[None]:
        deadline = time.monotonic() + LONGEST
        self._deadlines.append(deadline)
        try:
            yield
        finally:
            self._deadlines.remove(deadline)
            self._ended.fire()

    async def wait(self) -> None:
        """A bot that keeps reconnecting can't hold a turn for longer than one bot could."""
        latest = time.monotonic() + LONGEST
        while (seconds := min(latest, max(self._deadlines, default=0)) - time.monotonic()) > 0:
            await self._ended.wait(seconds)
