"""Reads and restores the settings files at the top of one folder. It follows no link, since an agent makes those."""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hub.api import read_bytes, storing
from hub.api.permissions import SETTINGS

LARGEST_COPY = 4 << 20
DEEPEST = 40
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_CHECKOUTS = ".claude/worktrees"  # whole working trees, and no settings of this one
_STATE_IN_HOME = {".claude", ".claude.json", ".codex", ".gemini", ".pi", ".claurst", ".opencode"}


class Version(NamedTuple):
    kind: str  # "absent", "file", "link", or "other" for what has no copy: too large, unreadable or special
    mode: int = 0
    digest: str = ""


ABSENT = Version("absent")


class SettingsFiles:
    """All but `exist` wait for the disk."""

    def __init__(self, directory: Path, copies: Path) -> None:
        self._directory = directory
        self._copies = copies
        is_home = directory == Path.home().resolve()
        self._names = sorted(SETTINGS - _STATE_IN_HOME if is_home else SETTINGS)
        self._paths = [str(directory / name) for name in self._names]
        self._read: dict[str, tuple[str, Version]] = {}  # by path, with the stamp that it had

    def exist(self) -> bool:
        return any(os.access(path, os.F_OK, follow_symlinks=False) for path in self._paths)

    def scan(self) -> dict[str, Version]:
        """Each file by its path in the folder. A copy of each is stored."""
        found: dict[str, Version] = {}
        with storing(self._copies), suppress(FileNotFoundError), _opened(self._directory) as top:
            self._copies.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in self._names:
                found.update(self._walk(top, name, name))
        return found

    def _walk(self, parent: int, name: str, path: str) -> Iterator[tuple[str, Version]]:
        try:
            status = os.lstat(name, dir_fd=parent)
        except FileNotFoundError:
            return
        if not stat.S_ISDIR(status.st_mode) or path.count("/") >= DEEPEST:
            yield path, self._version(parent, name, path, status)
        elif path != _CHECKOUTS:
            try:
                folder = os.open(name, _FOLDER, dir_fd=parent)
            except OSError:
                yield path, Version("other", digest=_stamp(status))
                return
            try:
                for inner in os.listdir(folder):
                    yield from self._walk(folder, inner, f"{path}/{inner}")
            finally:
                os.close(folder)

    def _version(self, parent: int, name: str, path: str, status: os.stat_result) -> Version:
        stamp = _stamp(status)
        if path in self._read and self._read[path][0] == stamp:
            return self._read[path][1]
        data = _content(parent, name, status)
        if data is None:
            return Version("other", digest=stamp)
        digest = hashlib.sha256(data).hexdigest()
        version = Version("link" if stat.S_ISLNK(status.st_mode) else "file", status.st_mode & 0o777, digest)
        if self.content(version) is None:
            (self._copies / digest).write_bytes(data)
        if time.time() - status.st_ctime > 2:  # a second change within one tick of the clock has the same stamp
            self._read[path] = (stamp, version)
        return version

    def content(self, version: Version) -> bytes | None:
        """None if there is no sound copy."""
        if version == ABSENT:
            return b""
        data = read_bytes(self._copies / version.digest)
        if data is None or hashlib.sha256(data).hexdigest() != version.digest:
            return None
        return data

    def drop_copies(self, but: set[Version]) -> None:
        wanted = {version.digest for version in but}
        self._read = {path: read for path, read in self._read.items() if read[1] in but}
        for copy in self._copies.glob("*"):
            if copy.name not in wanted:
                copy.unlink()

    def restore(self, versions: dict[str, Version]) -> None:
        """One that has no copy is left as it is. Removals come first, since a link may be where a folder was."""
        for path, version in sorted(versions.items(), key=lambda item: item[1] != ABSENT):
            data = self.content(version)
            if data is None:
                continue
            *folders, name = path.split("/")
            with storing(self._directory / path), self._inside(folders) as parent:
                _remove(parent, name)
                if version.kind == "link":
                    os.symlink(data, name, dir_fd=parent)
                elif version.kind == "file":
                    _create(parent, name, data, version.mode)

    @contextmanager
    def _inside(self, folders: list[str]) -> Iterator[int]:
        if not folders:
            with _opened(self._directory) as top:
                yield top
            return
        with self._inside(folders[:-1]) as parent:
            with suppress(FileExistsError):
                os.mkdir(folders[-1], dir_fd=parent)
            with _opened(folders[-1], parent) as folder:
                yield folder


@contextmanager
def _opened(folder: Path | str, parent: int | None = None) -> Iterator[int]:
    descriptor = os.open(folder, _FOLDER, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_ctime_ns}-{status.st_size}"


def _content(parent: int, name: str, status: os.stat_result) -> bytes | None:
    """A file's bytes, or where a link points."""
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(name, dir_fd=parent))
        if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_COPY:
            with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as file:
                return file.read(LARGEST_COPY + 1)
    return None


def _remove(parent: int, name: str) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            shutil.rmtree(name, dir_fd=parent)
        else:
            os.unlink(name, dir_fd=parent)


def _create(parent: int, name: str, data: bytes, mode: int) -> None:
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb") as file:
        file.write(data)
        os.fchmod(file.fileno(), mode)
