"""Watches the files that the running hub stands on. It makes deleted ones again, and stops if the workspace goes."""

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import AsyncIterator
from typing import NoReturn

from hub.control import client
from hub.control.lock import PROBE_SECONDS, HubLock
from hub.processes.launcher import Launcher
from hub.runtime.errors import Conflict, StorageError
from hub.runtime.tasks import cancel
from hub.server.control import ControlSocket
from hub.workspace.files import WorkspaceGone, pin, require_workspace, storing
from hub.workspace.paths import Workspace

log = logging.getLogger(__name__)
LOOK_EVERY = 0.5


def claim(workspace: Workspace) -> HubLock:
    """Become the workspace's one hub, until the process ends."""
    lock = HubLock(workspace)
    if not lock.take(PROBE_SECONDS) or client.is_running(workspace):
        raise Conflict(f"A hub is already running for {workspace.root}. `clawmini down` stops it.")
    pin(workspace.home)
    return lock


@contextlib.asynccontextmanager
async def watching(
    workspace: Workspace, lock: HubLock, socket: ControlSocket, launcher: Launcher
) -> AsyncIterator[None]:
    async def mend() -> None:
        with contextlib.suppress(StorageError), storing(workspace.run):  # the next look tries again
            if not lock.take(PROBE_SECONDS):
                raise Conflict(f"{workspace.run} was deleted, and another hub has started there.")
            launcher.file.restore()
            await socket.restore()
            log.warning("Files that the running hub needs were deleted, and have been made again.")

    async def watch() -> None:
        was_damaged = False
        try:
            while True:
                await asyncio.sleep(LOOK_EVERY)
                require_workspace()
                damaged = launcher.file.is_missing() or not lock.is_whole() or not socket.is_in_place()
                if damaged and was_damaged:  # not at first sight, which could get in the way of an `rm -r`
                    await mend()
                was_damaged = damaged
        except (WorkspaceGone, Conflict) as reason:
            await _exit(launcher, str(reason))

    task = asyncio.create_task(watch())
    try:
        yield
    finally:
        await cancel(task)


async def _exit(launcher: Launcher, reason: str) -> NoReturn:
    """End the agents, then the process. An orderly stop would wait for writes that can no longer succeed.

    The next hub finds what a crash leaves, and recovers in the same way.
    """
    try:
        log.error("Stopping. %s", reason)
        await launcher.end_all()
        print(f"clawmini: {reason}", file=sys.stderr, flush=True)
    finally:
        os._exit(1)
