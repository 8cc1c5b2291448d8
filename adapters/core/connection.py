"""Keeps a platform connected, and lets the rest of the core wait until it is."""

import asyncio
from collections.abc import Awaitable, Callable

from adapters.core.clock import ServiceClock
from adapters.core.errors import TryAgain
from adapters.core.platform import HasClock, Inbox, Platform
from adapters.core.retry import Retry
from hub.api import Health, Signal


class Connection:
    def __init__(self, build: Callable[[], Platform], health: Health) -> None:
        self._build = build
        self.health = health
        self._platform: Platform | None = None
        self._changed = Signal()
        self.clock = ServiceClock()

    @property
    def working(self) -> bool:
        return self._platform is not None and not self.health.problem

    @property
    def current(self) -> Platform | None:
        return self._platform

    async def platform(self) -> Platform:
        """Waits until it is logged in."""
        while self._platform is None:
            await self._changed.wait()
        return self._platform

    async def run(self, inbox: Inbox, logged_in: Callable[[str], Awaitable[None]], lost: Callable[[], None]) -> None:
        """`lost` is called whenever logging in or receiving has failed."""
        platform = await asyncio.to_thread(self._build)  # client libraries are slow to import
        retry = Retry(self.health, platform.limits.reconnect_seconds)
        if isinstance(platform, HasClock):
            self.clock = platform.clock

        async def receive() -> None:
            try:
                await platform.receive(inbox)
            finally:
                lost()

        async def session() -> None:
            try:
                async with platform.connect() as bot_id:
                    await logged_in(bot_id)
                    self._platform = platform
                    self._changed.fire()
                    await retry(receive, when=_still_connected)
            finally:
                self._platform = None
                lost()

        await retry(session)


def _still_connected(error: BaseException) -> bool:
    return isinstance(error, TryAgain) and error.still_connected
