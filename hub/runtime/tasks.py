"""Background tasks that belong together, and end together."""

import asyncio
import logging
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from hub.runtime.errors import ClawError

log = logging.getLogger(__name__)
T = TypeVar("T")


def explain(error: BaseException) -> str:
    """The text for the user. What is not a ClawError is a bug, and its traceback is logged."""
    if isinstance(error, ClawError):
        return str(error)
    log.error("Unexpected error", exc_info=error)
    return f"Internal error: {type(error).__name__}: {error}. `clawmini logs` has the traceback."


@contextmanager
def logging_failure() -> Iterator[None]:
    """For a plug-in's hook, whose failure must not stop the caller."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        log.warning("%s", explain(error))


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class Tasks:
    """Unlike asyncio's task group, it needs no task of its own, and one failure does not cancel the rest."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run once. A failure is logged."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._done)
        return task

    def _done(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("%s", explain(error))

    async def join(self) -> None:
        """Wait until none is running."""
        while self._running:
            await asyncio.wait(self._running)

    async def close(self) -> None:
        """Cancel what is unfinished."""
        if self._running:
            await cancel(*self._running)
