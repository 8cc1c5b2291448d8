"""Gives a sandbox one folder's sessions of Codex, and the owner those that began in the sandbox.

Each is a hard link, so that both sides have every later turn. The keeper runs this before and after the sandbox.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

_LONGEST_HEADER = 1 << 20


def main(state: str, store: str, directory: str, resumed_id: str) -> None:
    """`store` holds what the sandbox has in place of `state`'s sessions."""
    owners = Path(state, "sessions").resolve()
    sandboxes = Path(store, "sessions").resolve()
    record = Path(store, "shared")  # so that a session which the owner has deleted or archived stays away
    shared = set(record.read_text().splitlines()) if record.exists() else set()
    for name in _sessions(sandboxes):
        if name not in shared and _directory_of(sandboxes / name) == directory:
            _link(sandboxes / name, owners / name)
    for name in _sessions(owners):
        is_resumed = resumed_id and resumed_id in name
        if is_resumed or name in shared or _directory_of(owners / name) == directory:
            _link(owners / name, sandboxes / name)
            shared.add(name)
    record.write_text("\n".join(sorted(shared)))


def _sessions(folder: Path) -> Iterator[str]:
    for file in folder.glob("*/*/*/rollout-*.jsonl"):
        name = str(file.relative_to(folder))
        if name.isprintable() and file.is_file() and _has_no_link(file):
            yield name


def _has_no_link(path: Path) -> bool:
    return os.path.realpath(path) == str(path)


def _directory_of(file: Path) -> object:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError), file.open("rb") as lines:
        return json.loads(lines.readline(_LONGEST_HEADER))["payload"]["cwd"]
    return None


def _link(source: Path, target: Path) -> None:
    if _has_no_link(target):
        with contextlib.suppress(FileExistsError):
            target.parent.mkdir(parents=True, exist_ok=True)
            os.link(source, target, follow_symlinks=False)
