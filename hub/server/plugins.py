"""Starts and stops plug-ins to match the settings. One that fails stops no other, and is tried again."""

import asyncio
import contextlib
from importlib.metadata import EntryPoint, entry_points

from hub.api.hub import Hub
from hub.runtime.errors import ClawError
from hub.runtime.supervisor import Health
from hub.workspace.settings import settings

LOOK_EVERY = 2.0


def _name(point: EntryPoint) -> str:
    return f"{point.name} plug-in"


class Plugins:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        known = entry_points()
        self._features = list(known.select(group="clawmini.features"))
        self._services = list(known.select(group="clawmini.services"))
        self._running: dict[EntryPoint, tuple[object, contextlib.AsyncExitStack]] = {}
        self._lock = asyncio.Lock()

    def _wanted(self) -> dict[EntryPoint, object]:
        """Each plug-in that should run, with the setting whose change restarts it."""
        keys = settings(self._hub.workspace).model_extra or {}
        wanted: dict[EntryPoint, object] = dict.fromkeys(self._features, True)
        for point in self._services:
            if (self._hub.workspace.adapter(point.name) / "config.json").exists():
                wanted[point] = True
            elif keys.get(point.name, False) is not False:
                wanted[point] = keys[point.name]
        return wanted

    async def match_settings(self, retry: bool = False) -> None:
        async with self._lock:
            wanted = self._wanted()
            for point, (setting, stack) in list(self._running.items()):
                if wanted.get(point) != setting or (retry and self._hub.supervisor.watch(_name(point)).problem):
                    del self._running[point]
                    await stack.aclose()
            if new := [point for point in wanted if point not in self._running]:
                await asyncio.gather(*(self._start(point, wanted[point]) for point in new))

    async def _start(self, point: EntryPoint, setting: object) -> None:
        tried = asyncio.Event()

        async def run(health: Health) -> None:
            try:
                async with point.load()(self._hub):
                    health.ok()
                    tried.set()
                    await asyncio.Future()
            finally:
                tried.set()

        stack = contextlib.AsyncExitStack()
        self._running[point] = (setting, stack)
        await stack.enter_async_context(self._hub.supervisor.keep(_name(point), run, quiet=True))
        await tried.wait()

    async def watch(self, health: Health) -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY)
            try:
                await self.match_settings()
                health.ok()
            except ClawError as error:  # what runs goes on running
                health.failed(str(error))

    async def close(self) -> None:
        """Services first, since they use the features."""
        for group in (self._services, self._features):
            await asyncio.gather(*(self._running.pop(point)[1].aclose() for point in group if point in self._running))
