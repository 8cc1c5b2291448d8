"""One hub to a workspace. The kernel drops the lock when its holder dies, so it is never stale.

Two folders are locked. The workspace's root can't be deleted without the workspace. `run` goes along if `.clawmini`
alone is moved. `.clawmini` itself is left for `editing`.
"""

import fcntl
import os
import time
from pathlib import Path

from hub.workspace.paths import Workspace

PROBE_SECONDS = 0.2  # longer than `is_free` holds the lock


class HubLock:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._held: dict[Path, int] = {}

    def take(self, seconds: float) -> bool:
        """Hold it until `release`, or until the process ends. False if a hub has it."""
        deadline = time.monotonic() + seconds
        if not self._lock(self._workspace.root, deadline):
            return False
        self._workspace.run.mkdir(exist_ok=True)
        return self._lock(self._workspace.run, deadline)

    def is_whole(self) -> bool:
        """False once `run` was deleted, until the lock is taken again."""
        return self._holds(self._workspace.run)

    def release(self) -> None:
        while self._held:
            os.close(self._held.popitem()[1])

    def _holds(self, folder: Path) -> bool:
        try:
            return folder in self._held and os.path.samestat(os.fstat(self._held[folder]), folder.stat())
        except OSError:
            return False

    def _lock(self, folder: Path, deadline: float) -> bool:
        if self._holds(folder):
            return True
        descriptor = os.open(folder, os.O_RDONLY)
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    os.close(descriptor)
                    return False
                time.sleep(0.01)
        if folder in self._held:
            os.close(self._held[folder])
        self._held[folder] = descriptor
        return True


def is_free(workspace: Workspace, seconds: float = 0) -> bool:
    lock = HubLock(workspace)
    try:
        return lock.take(seconds)
    finally:
        lock.release()
