"""One hub to a workspace. The kernel drops the lock when its holder dies, so it is never stale."""

import fcntl
import os
import time

from hub.workspace.paths import Workspace


def try_lock(workspace: Workspace, seconds: float = 0) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if a hub has it."""
    workspace.run.mkdir(exist_ok=True)
    descriptor, deadline = os.open(workspace.run, os.O_RDONLY), time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(0.01)


def is_free(workspace: Workspace, seconds: float = 0) -> bool:
    descriptor = try_lock(workspace, seconds)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is not None
