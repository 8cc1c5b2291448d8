"""Joins quota to the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Command, Hub
from hub.features.quota import stand_ins, uncounted
from hub.features.quota.gauges import Gauges


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    gauges = Gauges(hub)
    hooks = hub.hooks
    with (
        hooks.settled.using(gauges.note, uncounted.warn),
        hooks.gauges.using(gauges.lines),
        hooks.out_of_quota.using(stand_ins.buttons),
        hooks.adjust.using(stand_ins.as_last_fallback),
        hub.commands.using(Command(stand_ins.COMMAND, "", partial(stand_ins.choose, hub))),
    ):
        yield
