"""Removes the placeholders that an earlier release left in the owner's folders, if it was killed."""

import contextlib
import fcntl
import json
import os
from pathlib import Path

from hub.sandbox.placeholders import undo
from hub.sandbox.protected import real
from hub.workspace.paths import Workspace


def tidy(workspace: Workspace) -> None:
    ledger = workspace.state / "sandbox-stand-ins"
    with contextlib.suppress(OSError), ledger.open(errors="replace") as lines:
        fcntl.flock(lines, fcntl.LOCK_EX | fcntl.LOCK_NB)  # fails while one of that release's sandboxes runs
        for line in reversed(lines.readlines()):
            with contextlib.suppress(ValueError, TypeError):
                path, text, *appended = json.loads(line)
                if _is_ours(workspace, Path(path)):
                    _take_back(path, text, bool(appended))
        ledger.unlink()


def _is_ours(workspace: Workspace, path: Path) -> bool:
    """A copied workspace's ledger names the original's files."""
    for folder in path.parents:
        if os.path.isdir(folder / ".clawmini"):
            return real(folder) == real(workspace.root)
    return True


def _take_back(path: str, text: str | None, appended: bool) -> None:
    if not (appended and text):
        undo(path, text)
        return
    with contextlib.suppress(OSError), open(os.open(path, os.O_RDWR | os.O_NOFOLLOW), "r+", newline="") as file:
        rest = file.read().replace(text, "", 1)
        file.seek(0)
        file.write(rest)
        file.truncate()
