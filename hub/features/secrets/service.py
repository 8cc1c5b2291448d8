"""Watches the settings for secrets that were typed into them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from hub.api import ClawError, Health, Hub, Stamp, Workspace, stamp
from hub.api.secrets import conceal_own_keys, move_secrets, shared_files
from hub.features.secrets.exposure import report_exposed

LOOK_EVERY = 1


@contextlib.asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with contextlib.suppress(ClawError):  # the watch reports it
        conceal_own_keys(hub.workspace)
    async with hub.supervisor.keep("secrets", partial(_watch, hub), quiet=True):
        yield


async def _watch(hub: Hub, health: Health) -> None:
    await hub.ready.wait()
    handled = None
    while True:
        stamps = _stamps(hub.workspace)
        if stamps != handled:
            problems = await asyncio.to_thread(_move_all, hub.workspace)
            conceal_own_keys(hub.workspace)
            await report_exposed(hub)
            if problems:
                health.failed(" ".join(problems))
            else:
                health.ok()
                handled = stamps
        await asyncio.sleep(LOOK_EVERY)


def _stamps(workspace: Workspace) -> dict[Path, Stamp]:
    return {file: stamp(file) for file in (workspace.secrets, *shared_files(workspace))}


def _move_all(workspace: Workspace) -> list[str]:
    """Returns what went wrong. One file's fault keeps no other's secrets in place."""
    problems = []
    for file in shared_files(workspace):
        try:
            move_secrets(workspace, file)
        except ClawError as error:
            problems.append(str(error))
    return list(dict.fromkeys(problems))
