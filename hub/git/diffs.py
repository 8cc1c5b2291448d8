"""What differs between two trees of a store."""

import os
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from hub.git.checkout import locate
from hub.git.running import separated
from hub.git.snapshots import ancestry
from hub.git.store import Store
from hub.processes.capture import Capture
from hub.runtime.text import counted

LONGEST_PATCH = 4 << 20
Status = Literal["added", "changed", "deleted"]
_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted"}
_SUBMODULE = "160000"
_RENAMES = "--find-renames"
_HUNK = "\n@@ "


@dataclass(frozen=True)
class Hunk:
    old_start: int
    new_start: int
    heading: str  # such as the function that it lies in
    lines: tuple[str, ...]  # each begins with "+", "-" or a space


@dataclass(frozen=True)
class FileDiff:
    path: str
    status: Status
    added: int
    removed: int
    is_binary: bool
    sections: tuple[bytes, ...] = ()  # its parts of the patch. A file that became a link has two
    renamed_from: str = ""  # its status is then "changed"

    @property
    def has_hunks(self) -> bool:
        return any(_HUNK.encode() in section for section in self.sections)

    @cached_property
    def hunks(self) -> tuple[Hunk, ...]:
        """Parsed only for the file that is shown, since it is slow."""
        return tuple(hunk for section in self.sections for hunk in _hunks(section.decode(errors="replace")))


@dataclass(frozen=True)
class Diff:
    files: tuple[FileDiff, ...]
    patch: bytes = b""  # as `git apply` reads it
    is_cut: bool = False  # the patch was too long, and later files have no hunks


class Comparison:
    """Either tree may also be one of the owner's repository."""

    def __init__(self, store: Store, old: str, new: str, ignores_line_ends: bool = False) -> None:
        self._store = store
        options = ["--ignore-cr-at-eol"] if ignores_line_ends else []
        self._command = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", *options, old, new)
        found = locate(store.folder)
        objects = str(found.common / "objects") if found else ""
        quoted = objects.replace("\\", "\\\\").replace('"', '\\"')  # a colon would separate two paths
        self._env = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'} if found else {}

    async def files(self, without: Collection[str] = (), only: Collection[str] = ()) -> tuple[list[FileDiff], set[str]]:
        """The files that differ, with no hunks. Also the paths that hid some: those of `without`, and submodules."""
        listed, submodules = await self._list("--no-renames", *_limit(only))
        hiding = {*without, *submodules}
        files = []
        hidden: set[str] = set()
        for file in listed:
            if hides := hiding.intersection(ancestry(file.path)):
                hidden |= hides
            else:
                files.append(file)
        if {"added", "deleted"} <= {file.status for file in files}:  # only now, so that no hidden file is paired
            files, _ = await self._list(_RENAMES, *_limit(only, hidden))
        return files, hidden

    async def modified(self) -> set[str]:
        """The paths that both trees have, and that differ."""
        options = ("-z", "--name-only", "--no-renames", "--diff-filter=M")
        return set(separated(await self._store.git(*self._command, *options, env=self._env)))

    async def _list(self, *args: str) -> tuple[list[FileDiff], set[str]]:
        """The files, and the paths of those that are submodules."""
        fields = deque(
            separated(await self._store.git(*self._command, "-z", "--raw", "--numstat", *args, env=self._env))
        )
        letters = {}
        submodules = set()
        while fields and fields[0].startswith(":"):
            old_mode, new_mode, _, _, letter = fields.popleft()[1:].split()
            if letter.startswith("R"):
                fields.popleft()
            path = fields.popleft()
            letters[path] = letter
            if _SUBMODULE in (old_mode, new_mode):
                submodules.add(path)
        files = []
        while fields:  # a file in which only ignored line ends differ has no counts
            added, removed, path = fields.popleft().split("\t", 2)
            old_path = "" if path else fields.popleft()
            path = path or fields.popleft()
            status = _STATUSES.get(letters[path], "changed")
            files.append(replace(file_diff(added, removed, path, status), renamed_from=old_path))
        return files, submodules

    async def diff(self, without: Collection[str] = (), only: Collection[str] = ()) -> Diff:
        files, hidden = await self.files(without, only)
        if not files:
            return Diff(())
        output = Capture(limit=LONGEST_PATCH)
        await self._store.git(*self._command, "-p", _RENAMES, *_limit(only, hidden), env=self._env, stdout=output)
        patch = bytes(output.head)
        is_cut = output.size > len(patch)
        if is_cut:
            patch = patch[: patch.rfind(b"\ndiff --git ") + 1]
        sections = dict(zip((file.path for file in files), _sections_by_file(patch), strict=False))
        return Diff(tuple(replace(file, sections=sections.get(file.path, ())) for file in files), patch, is_cut)


async def differing(store: Store, old: str, new: str) -> Mapping[str, bool]:
    """Each path that differs, and whether the new tree has it."""
    fields = separated(await store.git("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new))
    return {path: letter != "D" for letter, path in zip(fields[::2], fields[1::2], strict=True)}


def line_counts(added: int, removed: int) -> str:
    return f"+{added:,} −{removed:,}"


def summary(files: Sequence[FileDiff]) -> str:
    """Such as "3 files, +40 −2"."""
    added = sum(file.added for file in files)
    removed = sum(file.removed for file in files)
    if not (added or removed):
        return counted(len(files), "file")
    return f"{counted(len(files), 'file')}, {line_counts(added, removed)}"


def printable(path: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _limit(only: Collection[str], hidden: Collection[str] = ()) -> list[str]:
    included = [f":(literal){path}" for path in only if path]
    return ["--", *included, *(f":(exclude,literal){path}" for path in hidden)]


def file_diff(added: str, removed: str, path: str, status: Status = "changed") -> FileDiff:
    """From a line of `--numstat`."""
    if added == "-":
        return FileDiff(path, status, 0, 0, is_binary=True)
    return FileDiff(path, status, int(added), int(removed), is_binary=False)


def _sections_by_file(patch: bytes) -> list[tuple[bytes, ...]]:
    """In git's order, which needs no reading of quoted names."""
    by_header: dict[bytes, tuple[bytes, ...]] = {}
    for section in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        header = section.partition(b"\n")[0]
        by_header[header] = (*by_header.get(header, ()), section)
    return list(by_header.values())


def _hunks(section: str) -> tuple[Hunk, ...]:
    from unidiff.patch import PatchSet

    _, found, body = section.partition(_HUNK)
    if not found:
        return ()
    [file] = PatchSet("--- a\n+++ b\n@@ " + body.removesuffix("\n") + "\n")
    hunks = []
    for hunk in file:
        lines = tuple(line.line_type + line.value.rstrip("\r\n") for line in hunk if line.line_type in ("+", "-", " "))
        hunks.append(Hunk(hunk.source_start, hunk.target_start, hunk.section_header, lines))
    return tuple(hunks)
