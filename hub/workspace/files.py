"""Reads files, and replaces them atomically and durably."""

import errno
import fcntl
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub.runtime.errors import ClawError, DiskFull, Invalid, StorageError
from hub.workspace.parsing import parse_front_matter, parse_json

Json = dict[str, Any]
Stamp = tuple[int, int, int] | None
# What macOS answers for a file system with no F_FULLFSYNC, such as SMB or FUSE.
_UNSUPPORTED = (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL)


class WorkspaceGone(StorageError):
    """The folder that this process serves is no longer where it was. The hub is about to stop."""


@dataclass
class _Pin:
    home: Path
    identity: os.stat_result
    gone: bool = False


_pins: list[_Pin] = []


def pin(home: Path) -> None:
    """From now on, this process stores nothing once this very folder has left this path."""
    descriptor = os.open(home, os.O_RDONLY)  # it stays open, so that no new folder gets the same inode
    _pins.append(_Pin(home, os.fstat(descriptor)))


def require_workspace() -> None:
    """Raises WorkspaceGone if the pinned folder has ever been missed."""
    for pinned in _pins:
        try:
            if not os.path.samestat(pinned.identity, os.stat(pinned.home)):
                pinned.gone = True
        except (FileNotFoundError, NotADirectoryError):
            pinned.gone = True
        except OSError:
            pass  # a failing disk, which the write itself reports
        if pinned.gone:
            raise WorkspaceGone(
                f"The workspace at {pinned.home.parent} was moved, deleted or replaced while its hub ran. "
                "Start the hub again where the workspace is now."
            )


def stamp(path: Path | str) -> Stamp:
    """Differs once the file has changed."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_ctime_ns, stat.st_size


def read_bytes(path: Path) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ClawError(f"Can't read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ClawError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_front_matter(path: Path) -> tuple[Any, str]:
    return parse_front_matter(read_text(path), path)


def read_json(path: Path) -> Json:
    """The object in a file; empty if there is no file."""
    data = read_bytes(path)
    return {} if data is None else parse_json(data, path)


@contextmanager
def storing(path: Path) -> Iterator[None]:
    """Put it around every write. It raises StorageError for any failure."""
    require_workspace()
    try:
        yield
    except OSError as error:
        kind = DiskFull if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else StorageError
        raise kind(f"Can't write {path}: {error.strerror}.") from error


def sync_descriptor(descriptor: int) -> None:
    """Make what was written survive a power cut. On macOS, `fsync` alone leaves it in the drive's cache."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def sync(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents so that they survive a power cut. Never in a workspace that has gone."""
    require_workspace()
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def write_bytes(path: Path, data: bytes) -> None:
    """Replace a file, atomically and durably, with mode 600. This waits for the disk: keep it off the event loop."""
    target = path.resolve() if path.is_symlink() else path  # a link into someone's dotfiles stays a link
    with storing(path):
        make_folder(target.parent)
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".tmp")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                sync_descriptor(descriptor)
            os.replace(draft, target)
        except OSError:
            os.unlink(draft)
            raise
        sync(target.parent)


def remove_drafts(home: Path) -> None:
    """What a crash in `write_bytes` left. A recent one may still be in use."""
    for folder in ("", "state/", "state/*/", "adapters/*/", "chats/*/"):
        for draft in home.glob(f"{folder}.*.tmp"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > 60:
                    draft.unlink()


def write_json(path: Path, value: Json) -> None:
    write_bytes(path, json.dumps(value, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n")


@contextmanager
def editing(path: Path) -> Iterator[Json]:
    """Change a JSON file in place, keeping unknown keys, one editor at a time. Keep it off the event loop."""
    with storing(path):
        make_folder(path.parent)
        lock = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        value = read_json(path)
        before = json.dumps(value)
        yield value
        if json.dumps(value) != before:
            write_json(path, value)
    finally:
        os.close(lock)


def patched(old: Json, changes: Json) -> Json:
    """A JSON merge patch: objects merge, and null removes."""
    new = dict(old)
    for key, value in changes.items():
        if value is None:
            new.pop(key, None)
        elif isinstance(value, dict):
            new[key] = patched(old[key] if isinstance(old.get(key), dict) else {}, value)
        else:
            new[key] = value
    return new


def patch_json(path: Path, changes: Json) -> None:
    """`editing`, for a change that does not depend on what the file holds."""
    with editing(path) as file:
        new = patched(file, changes)
        file.clear()
        file.update(new)
