"""Gives a sandbox one folder's sessions of Codex, and the owner those that begin in the sandbox.

Each is a hard link, so that both sides have every later turn. The keeper runs `main` before and after the sandbox,
and calls `pass_out` meanwhile, so that a crash hides no session.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from glob import glob

_LONGEST_HEADER = 1 << 20


def main(state: str, store: str, directory: str, resumed_id: str) -> None:
    """`store` holds what the sandbox has in place of `state`'s sessions."""
    owners = os.path.realpath(f"{state}/sessions")
    sandboxes = os.path.realpath(f"{store}/sessions")
    pass_out(sandboxes, owners)
    shared = _shared(sandboxes)
    for name in _sessions(owners):
        is_resumed = resumed_id and resumed_id in name
        if is_resumed or name in shared or _directory_of(f"{owners}/{name}") == directory:
            _link(f"{owners}/{name}", f"{sandboxes}/{name}")
            if name not in shared:
                _note_shared(sandboxes, name)


def pass_out(sandboxes: str, owners: str) -> None:
    """Each goes out once, so that one which the owner has deleted or archived stays away."""
    for name in set(_sessions(sandboxes)) - _shared(sandboxes):
        _link(f"{sandboxes}/{name}", f"{owners}/{name}")
        _note_shared(sandboxes, name)


def latest_folders(sessions: str) -> list[str]:
    """It, and its last year, month and day. The next session, or a folder for it, will appear in one of them."""
    latest = [max(glob(pattern, root_dir=sessions), default="") for pattern in ("*/", "*/*/", "*/*/*/")]
    return [f"{sessions}/{name}" for name in ("", *latest)]


def _sessions(folder: str) -> Iterator[str]:
    return filter(str.isprintable, glob("*/*/*/rollout-*.jsonl", root_dir=folder))


def _shared(sandboxes: str) -> set[str]:
    with contextlib.suppress(FileNotFoundError), open(f"{sandboxes}/../shared") as record:
        return set(record.read().splitlines())
    return set()


def _note_shared(sandboxes: str, name: str) -> None:
    with open(f"{sandboxes}/../shared", "a") as record:
        record.write(f"\n{name}")


def _directory_of(path: str) -> object:
    if os.path.isfile(path):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as lines:
            return json.loads(lines.readline(_LONGEST_HEADER))["payload"]["cwd"]
    return None


def _link(source: str, target: str) -> None:
    """The agent could have put a symbolic link on the way to either."""
    if os.path.isfile(source) and all(os.path.realpath(path) == path for path in (source, target)):
        with contextlib.suppress(FileExistsError):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.link(source, target, follow_symlinks=False)
