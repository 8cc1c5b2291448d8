"""Joins it to the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Command, Hub
from hub.features.changes.diff import diff


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with hub.commands.using(Command("diff", "Show the changes in the working directory", partial(diff, hub))):
        yield
