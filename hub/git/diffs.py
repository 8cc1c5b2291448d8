"""What differs between two trees of a store."""

import asyncio
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from hub.git.repository import locate
from hub.git.running import separated
from hub.git.snapshots import ancestry
from hub.git.store import Store
from hub.processes.capture import Capture

LONGEST_PATCH = 4 << 20
Status = Literal["added", "changed", "deleted"]
_STATUSES: dict[str, Status] = {"A": "added", "D": "deleted"}
_SUBMODULE = "160000"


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
    hunks: tuple[Hunk, ...] = ()


@dataclass(frozen=True)
class Diff:
    files: tuple[FileDiff, ...]
    patch: bytes = b""  # as `git apply` reads it
    is_cut: bool = False  # the patch was too long, and later files have no hunks


class Comparison:
    """Either tree may also be one of the owner's repository."""

    def __init__(self, store: Store, old: str, new: str) -> None:
        self._store = store
        self._command = ("diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", old, new)
        found = locate(store.folder)
        objects = str(found.common / "objects") if found else ""
        quoted = objects.replace("\\", "\\\\").replace('"', '\\"')  # a colon would separate two paths
        self._env = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'} if found else {}

    async def files(self, without: Collection[str] = (), only: str = "") -> tuple[list[FileDiff], set[str]]:
        """The files that differ, with no hunks. Also the paths that hid some: those of `without`, and submodules."""
        listed = await self._store.git(*self._command, "-z", "--raw", "--numstat", *_limit(only), env=self._env)
        fields = separated(listed)
        count = len(fields) // 3
        rows = list(zip(fields[: 2 * count : 2], fields[1 : 2 * count : 2], fields[2 * count :], strict=True))
        hiding = {*without, *(path for about, path, _ in rows if _SUBMODULE in about[1:].split()[:2])}
        files = []
        hidden: set[str] = set()
        for about, path, numbers in rows:
            if hides := hiding.intersection(ancestry(path)):
                hidden |= hides
            else:
                files.append(_file(path, about[-1], numbers))
        return files, hidden

    async def diff(self, without: Collection[str] = (), only: str = "") -> Diff:
        files, hidden = await self.files(without, only)
        if not files:
            return Diff(())
        output = Capture(limit=LONGEST_PATCH)
        excluded = (f":(exclude,literal){path}" for path in hidden)
        await self._store.git(*self._command, "-p", *_limit(only), *excluded, env=self._env, stdout=output)
        patch = bytes(output.head)
        is_cut = output.size > len(patch)
        if is_cut:
            patch = patch[: patch.rfind(b"\ndiff --git ") + 1]
        parsed = await asyncio.to_thread(_hunks_by_file, patch)
        hunks = dict(zip((file.path for file in files), parsed, strict=False))
        return Diff(tuple(replace(file, hunks=hunks.get(file.path, ())) for file in files), patch, is_cut)


async def differing(store: Store, old: str, new: str) -> Mapping[str, bool]:
    """Each path that differs, and whether the new tree has it."""
    fields = separated(await store.git("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new))
    return {path: letter != "D" for letter, path in zip(fields[::2], fields[1::2], strict=True)}


def printable(path: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _limit(only: str) -> tuple[str, ...]:
    return ("--", f":(literal){only}") if only else ("--",)


def _file(path: str, letter: str, numbers: str) -> FileDiff:
    added, removed, _ = numbers.split("\t", 2)
    status = _STATUSES.get(letter, "changed")
    if added == "-":
        return FileDiff(path, status, 0, 0, is_binary=True)
    return FileDiff(path, status, int(added), int(removed), is_binary=False)


def _hunks_by_file(patch: bytes) -> list[tuple[Hunk, ...]]:
    """In git's order, which needs no reading of quoted names. A file that became a link has two sections."""
    by_header: dict[bytes, tuple[Hunk, ...]] = {}
    for section in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        header = section.partition(b"\n")[0]
        by_header[header] = by_header.get(header, ()) + _hunks(section.decode(errors="replace"))
    return list(by_header.values())


def _hunks(section: str) -> tuple[Hunk, ...]:
    from unidiff.patch import PatchSet

    _, found, body = section.partition("\n@@ ")
    if not found:
        return ()
    [file] = PatchSet("--- a\n+++ b\n@@ " + body.removesuffix("\n") + "\n")
    hunks = []
    for hunk in file:
        lines = tuple(line.line_type + line.value.rstrip("\r\n") for line in hunk if line.line_type in ("+", "-", " "))
        hunks.append(Hunk(hunk.source_start, hunk.target_start, hunk.section_header, lines))
    return tuple(hunks)
