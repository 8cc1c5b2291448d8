"""The two ways to put a time limit on a block, and the one way to write an instant."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from hub.runtime.errors import ClawError


def timestamp(instant: datetime | None = None) -> str:
    return (instant or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@asynccontextmanager
async def at_most(seconds: float | None) -> AsyncIterator[None]:
    """The block is given up after this long, and what follows it goes on."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            yield


@asynccontextmanager
async def time_limit(seconds: float, complaint: str) -> AsyncIterator[None]:
    """The block fails after this long, with words for the user."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise ClawError(complaint) from None
