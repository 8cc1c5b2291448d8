"""Joins it to the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.api import Hub


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    yield
