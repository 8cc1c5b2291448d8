"""The copies of a chat's attachments in agents' folders, and the chat's list of them. All of this waits for the disk.

The agent owns their folder, so no link in it is followed, and a copy that it has changed is its work and stays.
"""

import contextlib
import io
import itertools
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from hub.runtime.errors import ClawError, Invalid
from hub.workspace.files import Json, editing, read_json, storing

FOLDER = "clawmini-files"
LIST = "copies.json"


def make(chat_folder: Path, paths: Sequence[str], directory: Path) -> list[Path]:
    """A copy of each of these files of the chat. One that is there already, as after a retry, is used again."""
    if not directory.is_dir():
        raise ClawError(f"The working directory {directory} does not exist. Create it, or change the agent's.")
    folder = directory / FOLDER
    with storing(folder), _listed(chat_folder) as known, contextlib.ExitStack() as undo:
        folder.mkdir(exist_ok=True)
        with _opened(folder) as inside:
            _create(inside, ".gitignore", io.BytesIO(b"*\n"))
            copies = []
            for path in paths:
                copy = _intact_copy(known, path, folder, inside)
                if not copy:
                    copy = folder / _copy(chat_folder / path, inside)
                    undo.callback(copy.unlink, missing_ok=True)
                known[str(copy)] = {"of": path, "stamp": _stamp(inside, copy.name), "usedAt": time.time()}
                copies.append(copy)
        undo.pop_all()
    return copies


def remove(chat_folder: Path, before: float = float("inf")) -> int:
    """Those that were last given to an agent before this time. Returns how many went."""
    if not (chat_folder / LIST).exists():
        return 0
    removed = 0
    with _listed(chat_folder) as known:
        for copy in [Path(name) for name, entry in known.items() if entry["usedAt"] < before]:
            entry = known.pop(str(copy))
            with contextlib.suppress(OSError), _opened(copy.parent) as inside:
                if _stamp(inside, copy.name) == entry["stamp"]:
                    os.unlink(copy.name, dir_fd=inside)
                    removed += 1
    return removed


@contextlib.contextmanager
def _listed(chat_folder: Path) -> Iterator[Json]:
    path = chat_folder / LIST
    try:
        read_json(path)
    except Invalid:  # without it, some copies only stay longer
        path.unlink()
    with editing(path) as known:
        yield known


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _stamp(inside: int, name: str) -> list[int] | None:
    try:
        stat = os.stat(name, dir_fd=inside, follow_symlinks=False)
    except FileNotFoundError:
        return None
    return [stat.st_size, stat.st_mtime_ns]


def _intact_copy(known: Json, path: str, folder: Path, inside: int) -> Path | None:
    for name, entry in known.items():
        copy = Path(name)
        if entry["of"] == path and copy.parent == folder and _stamp(inside, copy.name) == entry["stamp"]:
            return copy
    return None


def _copy(source: Path, inside: int) -> str:
    """Returns the name that it got."""
    names = itertools.chain([source.name], (f"{source.stem}-{n}{source.suffix}" for n in itertools.count(2)))
    with source.open("rb") as content:
        return next(name for name in names if _create(inside, name, content))


def _create(inside: int, name: str, content: BinaryIO) -> bool:
    """False if the name is taken."""
    try:
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=inside)
    except FileExistsError:
        return False
    try:
        with open(descriptor, "wb") as new:
            shutil.copyfileobj(content, new)
    except OSError:
        os.unlink(name, dir_fd=inside)
        raise
    return True
