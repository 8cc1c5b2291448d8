"""Reads and restores the settings files in one folder's tree. It follows no link, since an agent makes those."""

import hashlib
import os
import shutil
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hub.api import read_bytes, storing
from hub.api.permissions import PLACEHOLDERS, PROPOSAL, SETTINGS, is_routine_change, with_proposal

LARGEST_COPY = 4 << 20
DEEPEST = 64  # levels of folders
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_CHECKOUTS = ".claude/worktrees"  # whole working trees, and no settings of this one
_STATE_IN_HOME = {".claude", ".claude.json", ".codex", ".gemini", ".pi", ".claurst", ".opencode"}
_DEPENDENCIES = {"node_modules", "site-packages", "__pycache__"}
_IN_GIT = ("config", "config.worktree", "commondir", "hooks", PROPOSAL)
_GITS_DATA = {"objects", "refs", "logs", "lfs", "worktrees"}


class Version(NamedTuple):
    kind: str  # "absent", "file", "link", "workspace", or "other": too large, unreadable or special to copy
    mode: int = 0
    digest: str = ""


ABSENT = Version("absent")
WORKSPACE = Version("workspace")  # a `.clawmini`, whose files are private and change all the time


class SettingsFiles:
    """Every method waits for the disk."""

    def __init__(self, directory: Path, copies: Path) -> None:
        self._directory = directory
        self._copies = copies
        is_home = directory == Path.home().resolve()
        self._names = {".git", ".clawmini", *(SETTINGS - _STATE_IN_HOME if is_home else SETTINGS)}
        self._levels = 0 if is_home else DEEPEST  # macOS stops whoever lists ~/Documents, to ask
        self._listed: dict[str, tuple[str, list[str]]] = {}  # by path, with the stamp that it had
        self._read: dict[str, tuple[str, Version]] = {}  # by path, with the stamp that it had

    def scan(self) -> dict[str, Version]:
        """Each file by its path in the folder. A copy of each is stored."""
        found: dict[str, Version] = {}
        with storing(self._copies), suppress(FileNotFoundError), _opened(self._directory) as top:
            self._copies.mkdir(mode=0o700, parents=True, exist_ok=True)
            found.update(self._search(top, ""))
        return found

    def _search(self, folder: int, prefix: str) -> Iterator[tuple[str, Version]]:
        for name in self._list(folder, prefix):
            path = prefix + name
            if name.casefold() == ".clawmini":
                yield path, WORKSPACE
            elif name.casefold() in self._names:
                yield from self._walk(folder, name, path)
            else:
                try:
                    inner = os.open(name, _FOLDER, dir_fd=folder)
                except OSError:  # what is in it is shown once it can be read
                    continue
                try:
                    yield from self._search(inner, f"{path}/")
                finally:
                    os.close(inner)

    def _list(self, folder: int, prefix: str) -> list[str]:
        """The settings in a folder, and the sub-folders to search."""
        status = os.fstat(folder)
        stamp = _stamp(status)
        if prefix in self._listed and self._listed[prefix][0] == stamp:
            return self._listed[prefix][1]
        names = []
        with os.scandir(folder) as entries:
            for entry in entries:
                is_wanted = prefix.count("/") < self._levels and _could_be_project(entry)
                if is_wanted or entry.name.casefold() in self._names:
                    names.append(entry.name)
        if _has_settled(status):
            self._listed[prefix] = (stamp, names)
        return names

    def _walk(self, parent: int, name: str, path: str) -> Iterator[tuple[str, Version]]:
        try:
            status = os.lstat(name, dir_fd=parent)
        except FileNotFoundError:
            return
        if not stat.S_ISDIR(status.st_mode) or path.count("/") >= DEEPEST:
            version = self._version(parent, name, path, status)
            if not self._is_placeholder(path, version):
                yield path, version
        elif not f"/{path}".endswith(f"/{_CHECKOUTS}"):
            try:
                folder = os.open(name, _FOLDER, dir_fd=parent)
            except OSError:
                yield path, Version("other", digest=_stamp(status))
                return
            try:
                for inner in _watched_in(folder, path):
                    yield from self._walk(folder, inner, f"{path}/{inner}")
            finally:
                os.close(folder)

    def _is_placeholder(self, path: str, version: Version) -> bool:
        folder, _, name = path.rpartition("/")
        is_candidate = version.kind == "file" and _is_git(folder) and name in PLACEHOLDERS
        return is_candidate and self.content(version) == PLACEHOLDERS[name].encode()

    def is_routine(self, path: str, old: Version, new: Version) -> bool:
        """Whether a change is part of everyday work, and makes nothing run."""
        folder, _, name = path.rpartition("/")
        if new == ABSENT:
            return old == WORKSPACE or not os.path.lexists(self._directory / self._holder(path))
        is_config = name == "config" and _is_repository(folder)
        if not (is_config and new.kind == "file" and old.kind in ("file", "absent")):
            return False
        before = self.content(old)
        after = self.content(new)
        if before is None or after is None:
            return False
        return is_routine_change(os.fsdecode(before), os.fsdecode(after), may_add_remote=old == ABSENT)

    def with_proposal(self, config: Version, proposal: Version) -> Version:
        """The version that a repository's config would become."""
        text = with_proposal(os.fsdecode(self.content(config) or b""), os.fsdecode(self.content(proposal) or b""))
        with storing(self._copies):
            return self._stored("file", config.mode, os.fsencode(text))

    def _holder(self, path: str) -> Path:
        """The folder or the repository whose setting this is."""
        parts = path.split("/")
        first = next(number for number, part in enumerate(parts) if part.casefold() in self._names)
        return Path(*parts[: first + 1] if _is_git(parts[first]) else parts[:first])

    def _version(self, parent: int, name: str, path: str, status: os.stat_result) -> Version:
        stamp = _stamp(status)
        if path in self._read and self._read[path][0] == stamp:
            return self._read[path][1]
        data = _content(parent, name, status)
        if data is None:
            return Version("other", digest=stamp)
        version = self._stored("link" if stat.S_ISLNK(status.st_mode) else "file", status.st_mode & 0o777, data)
        if _has_settled(status):
            self._read[path] = (stamp, version)
        return version

    def _stored(self, kind: str, mode: int, data: bytes) -> Version:
        version = Version(kind, mode, hashlib.sha256(data).hexdigest())
        if self.content(version) is None:
            (self._copies / version.digest).write_bytes(data)
        return version

    def content(self, version: Version) -> bytes | None:
        """None if there is no sound copy."""
        if version == ABSENT:
            return b""
        if not version.digest:
            return None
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
                if version.kind == "file":
                    _replace(parent, name, data, version.mode)
                    continue
                _remove(parent, name)
                if version.kind == "link":
                    os.symlink(data, name, dir_fd=parent)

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


def _could_be_project(entry: os.DirEntry[str]) -> bool:
    return not entry.name.startswith(".") and entry.name not in _DEPENDENCIES and entry.is_dir(follow_symlinks=False)


def _is_git(path: str) -> bool:
    return path.rpartition("/")[2].casefold() == ".git"


def _is_in_submodules(path: str) -> bool:
    return "/.git/modules/" in f"/{path}/".casefold()


def _is_repository(path: str) -> bool:
    return _is_git(path) or _is_in_submodules(path)


def config_beside(path: str) -> str | None:
    """If the path is that of a proposal, the config that it is for."""
    folder, _, name = path.rpartition("/")
    return f"{folder}/config" if name == PROPOSAL and _is_repository(folder) else None


def _watched_in(folder: int, path: str) -> list[str]:
    if _is_git(path):
        return [*_IN_GIT, "modules"]
    parent, _, name = path.rpartition("/")
    if name == "hooks" and _is_repository(parent):
        return [hook for hook in os.listdir(folder) if not hook.endswith(".sample")]
    if _is_in_submodules(path):
        with os.scandir(folder) as entries:
            inner = {entry.name for entry in entries if entry.is_dir()}
        return [*{*_IN_GIT, *(inner - _GITS_DATA)}]
    return os.listdir(folder)


def _has_settled(status: os.stat_result) -> bool:
    """A second change within one tick of the clock has the same stamp."""
    return time.time() - status.st_ctime > 2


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
    """A workspace or a repository may be one that the owner has just made, so it is only put aside."""
    with suppress(FileNotFoundError):
        if name.casefold() in (".clawmini", ".git"):
            os.rename(name, f"{name}-reverted-{uuid.uuid4().hex[:8]}", src_dir_fd=parent, dst_dir_fd=parent)
        elif stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            shutil.rmtree(name, dir_fd=parent)
        else:
            os.unlink(name, dir_fd=parent)


def _replace(parent: int, name: str, data: bytes, mode: int) -> None:
    """What is there stays if the disk is full."""
    draft = f".draft-{uuid.uuid4().hex}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb") as file:
            file.write(data)
            os.fchmod(file.fileno(), mode)
        with suppress(FileNotFoundError):
            if _is_git(name) or stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
                _remove(parent, name)
        os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
    finally:
        _remove(parent, draft)
