"""Runs everything that goes on in the background, and knows how it is doing."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

import tenacity

from hub.runtime.errors import StorageError
from hub.runtime.secrets import redact
from hub.runtime.tasks import Tasks, cancel, explain
from hub.runtime.timing import timestamp

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Health:
    name: str
    quiet: bool = False  # worth showing only while it has a problem
    last_success: str | None = None
    problem: str = ""
    failures: int = 0  # since the last success

    def ok(self) -> None:
        if self.problem:
            log.info("%s works again.", self.name)
        self.last_success = timestamp()
        self.problem = ""
        self.failures = 0

    def failed(self, reason: str) -> None:
        reason = redact(reason)
        if reason != self.problem:
            log.warning("%s: %s", self.name, reason)
        self.problem = reason
        self.failures += 1

    @property
    def backoff(self) -> float:
        return float(min(0.25 * 2 ** min(self.failures, 8), 30))


class Supervisor(Tasks):
    """Its tasks are cancelled at shutdown."""

    def __init__(self) -> None:
        super().__init__()
        self.health: dict[str, Health] = {}

    def watch(self, name: str, quiet: bool = False) -> Health:
        return self.health.setdefault(name, Health(name, quiet))

    @asynccontextmanager
    async def keep(
        self, name: str, loop: Callable[[Health], Awaitable[None]], quiet: bool = False
    ) -> AsyncIterator[Health]:
        """Run a loop for the length of the block, and again, with backoff, whenever it raises. It may return."""
        health = self.watch(name, quiet)

        def report(state: tenacity.RetryCallState) -> None:
            if state.outcome and (error := state.outcome.exception()):
                health.failed(explain(error))

        async def run() -> None:
            async for attempt in tenacity.AsyncRetrying(after=report, wait=lambda _: health.backoff):
                with attempt:
                    await loop(health)

        task = self.spawn(run())
        try:
            yield health
        finally:
            await cancel(task)
            self.health.pop(name, None)

    async def until_stored(self, write: Callable[[], Awaitable[T]], kind: type[StorageError] = StorageError) -> T:
        """For what must not be lost: wait for a full disk to have room again."""
        try:
            return await write()
        except kind as error:
            self.watch("disk", quiet=True).failed(str(error))

        async def again() -> T:
            return await write()

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(kind), wait=tenacity.wait_exponential(0.1, max=2)
        )
        written: T = await retrying(again)
        self.watch("disk").ok()
        return written

    async def store(self, write: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """`until_stored` for a function that blocks, which is run in a thread."""
        return await self.until_stored(lambda: asyncio.to_thread(write, *args, **kwargs))
