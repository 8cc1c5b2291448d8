"""Takes snapshots of one folder. One call at a time: its owner holds a lock."""

import asyncio
import contextlib
import itertools
import json
import logging
import os
import re
import stat
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from hub.chatlog.allocator import release_large_blocks
from hub.git import ignoring
from hub.git.checkout import Checkout
from hub.git.running import GitFailed, joined, separated
from hub.git.store import EMPTY_TREE, Store
from hub.git.watching import Watcher, can_watch
from hub.runtime.errors import OverLimit
from hub.workspace.files import read_bytes, storing, write_bytes

log = logging.getLogger(__name__)
LARGEST_FILE = 10 << 20
MOST_FILES = 200_000  # new or changed in one snapshot, like the bytes
MOST_BYTES = 2 << 30
MOST_NAMED = 100  # with more touched paths than this, scanning everything is as quick
MANY_FILES = 5000  # so many take long enough to tell the owner
IGNORED = "ignored"
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_DURABLY = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.fsync", "GIT_CONFIG_VALUE_0": "loose-object"}

Progress = Callable[[int], Awaitable[None]]


@dataclass(frozen=True)
class Omission:
    """A file or folder that a snapshot does not hold."""

    reason: str
    version: str  # differs once a file has changed; empty for a folder


@dataclass(frozen=True)
class Snapshot:
    tree: str = EMPTY_TREE
    omitted: dict[str, Omission] = field(default_factory=dict)
    modes: dict[str, int] = field(default_factory=dict)  # of the files that not everyone may read. Git forgets these


@dataclass
class _Scan:
    """What differs from the index."""

    omitted: dict[str, Omission]
    modes: dict[str, int]
    present: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    size: int = 0


def ancestry(path: str) -> Iterator[str]:
    """A path, and then each folder that it lies in."""
    while path:
        yield path
        path = path.rpartition("/")[0]


class Snapshots:
    def __init__(self, store: Store, checkout: Checkout) -> None:
        self.latest: Snapshot | None = None
        self.added_bytes = 0  # since the last pruning, counting a block for each file
        self._store = store
        self._checkout = checkout
        self._watcher: Watcher | None = None
        self._is_watchable = True
        self._unscanned: set[str] | None = None  # None: anything may have changed
        self._personal_ignore_file: Path | None = None
        self._excluded = ""
        self._forced: list[str] = []  # ignored, but in the owner's repository all the same
        self._may_hold_ignored = True
        self._is_index_ahead = True  # of the latest snapshot

    async def take(self, progress: Progress | None = None, tidy: bool = False, also: Collection[str] = ()) -> Snapshot:
        """`tidy` lets go of files that have become ignored, which at the end of a turn would look like deleting them.

        The files in `also` are saved even if they are ignored, and reach the disk before this returns.
        """
        self._note_touched()
        is_fresh = self._unscanned == set() and not also
        try:
            if self.latest and is_fresh and not (tidy and await self._held_but_ignored()):
                return self.latest
            return await self._update(progress, tidy, also)
        except GitFailed:  # a file changed while git read it, or the store is damaged
            self._is_index_ahead = True
            with storing(self._store.path):
                (self._store.path / "index").unlink(missing_ok=True)
            return await self._update(progress, tidy, also)

    async def look_ahead(self) -> None:
        """Between turns, do the part of the next `take` that a change to the ignore rules calls for."""
        if self._watcher:
            await self._held_but_ignored()

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher = None
        self._unscanned = None

    async def prune(self, trees: Iterable[str]) -> None:
        """Delete all that neither these trees nor the latest snapshot hold."""
        await self._store.git("prune", "--expire=now", *{*trees, (self.latest or Snapshot()).tree})
        self.added_bytes = 0

    def _note_touched(self) -> None:
        touched = self._watcher.touched() if self._watcher else None
        if touched is None:
            self.close()
        elif self._unscanned is not None:
            self._unscanned |= touched

    async def _update(self, progress: Progress | None, tidy: bool, also: Collection[str]) -> Snapshot:
        touched = self._unscanned
        self._unscanned = None  # so it stays if this fails or is cancelled
        scope = await self._scope(touched)
        ignored = await self._held_but_ignored() if tidy else set()
        if ignored:
            await self._remove(ignored)
            scope = None
        named = [*(touched or ()), *self._forced]
        omitted = self.latest.omitted if self.latest else {}
        self.latest = await self._save(scope, named, also, progress)
        self._may_hold_ignored |= bool(also)
        if any(folder in self.latest.omitted for path in self._forced for folder in ancestry(path.rpartition("/")[0])):
            # Git now sees that not all of that folder is ignored.
            self.latest = await self._save(None, [], (), progress)
        # What was written in a folder before its watch began caused no event.
        fresh = None if touched is None else touched | (omitted.keys() - self.latest.omitted.keys())
        unwatched = await asyncio.to_thread(self._watch, fresh, self.latest)
        if unwatched:
            is_few = len(unwatched) <= MOST_NAMED and "" not in unwatched
            self.latest = await self._save(unwatched if is_few else None, [], (), progress)
        self._unscanned = set() if self._watcher else None
        return self.latest

    async def _scope(self, touched: set[str] | None) -> set[str] | None:
        """The paths to scan; None for all."""
        if not self._personal_ignore_file:
            release_large_blocks()  # git's listings of a large folder
            self._personal_ignore_file = await self._checkout.personal_ignore_file()
        excluded = ignoring.patterns(self._store.folder, self._personal_ignore_file)
        has_new_rules = touched is None or any(PurePosixPath(path).name == ".gitignore" for path in touched)
        if has_new_rules or excluded != self._excluded or not (self._store.path / "index").exists():
            await asyncio.to_thread(self._store.prepare, excluded)
            self._excluded = excluded
            self._forced = await self._checkout.tracked_but_ignored()
            self._may_hold_ignored = True
            return None
        if not touched or len(touched) > MOST_NAMED:
            return None
        return set(map(self._widened, touched))

    def _widened(self, path: str) -> str:
        """The outermost nested repository that holds the path, if any. Git may not find a path inside one."""
        nested = [folder for folder in ancestry(path) if os.path.lexists(f"{self._store.folder}/{folder}/.git")]
        return nested[-1] if nested else path

    async def _held_but_ignored(self) -> set[str]:
        if not self._may_hold_ignored:
            return set()
        listed = await self._store.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        ignored = set(separated(listed)).difference(self._forced)
        self._may_hold_ignored = bool(ignored)
        return ignored

    async def _remove(self, paths: Collection[str]) -> None:
        if paths:
            self._is_index_ahead = True
            await self._store.git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(paths))

    async def _save(
        self, scope: set[str] | None, named: list[str], also: Collection[str], progress: Progress | None
    ) -> Snapshot:
        earlier = self.latest or Snapshot(modes=self._stored_modes())
        differing, ignored = await self._status(scope)
        differing.update(also)
        if scope is None:
            differing.update(self._forced)
        scan = await asyncio.to_thread(self._examine, earlier, scope, differing, ignored, named)
        if len(scan.present) > MOST_FILES or scan.size > MOST_BYTES:
            raise OverLimit(f"It has over {MOST_FILES:,} files or {MOST_BYTES >> 30} GiB that no `.gitignore` names.")
        if progress and (len(scan.present) >= MANY_FILES or scan.size >= MOST_BYTES // 16):
            await progress(len(scan.present))
        await self._remove(scan.gone)
        if scan.present:
            self._is_index_ahead = True
            adding = ("update-index", "--add", "--replace", "--remove", "-z", "--stdin")
            await self._store.git(*adding, stdin=joined(scan.present), env=_DURABLY if also else None)
        if scan.modes != earlier.modes:
            await asyncio.to_thread(write_bytes, self._store.path / "modes.json", json.dumps(scan.modes).encode())
        tree = earlier.tree
        if self._is_index_ahead:
            tree = (await self._store.git("write-tree", env=_DURABLY if also else None)).strip()
        if tree != earlier.tree:
            self.added_bytes += scan.size + 4096 * (len(scan.present) + 4)
        if len(scan.present) + len(scan.gone) > MOST_NAMED:  # `git status` lists all that differs from HEAD
            commit = await self._store.git("commit-tree", "-m", "snapshot", tree)
            await self._store.git("update-ref", "--no-deref", "HEAD", commit.strip())
        self._is_index_ahead = False
        return Snapshot(tree, scan.omitted, scan.modes)

    def _stored_modes(self) -> dict[str, int]:
        return dict(json.loads(read_bytes(self._store.path / "modes.json") or b"{}"))

    async def _status(self, scope: set[str] | None) -> tuple[set[str], set[str]]:
        """The files that differ from the index, and the files and folders that are ignored."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames")
        opened: set[str] = set()
        while True:
            listed = await self._store.git("status", *options, "--", *(scope or ()), env={"GIT_LITERAL_PATHSPECS": "1"})
            nested = set(_paths(listed, "[?]", folders=True)) - opened
            if not nested:
                break
            # Git looks into a nested repository once the index has a file there. The next pass finds this one gone.
            openers = (f"100644 {_EMPTY_BLOB}\t{path}/.clawmini-opener" for path in nested)
            await self._store.git("update-index", "--replace", "-z", "--index-info", stdin=joined(openers))
            opened |= nested
        differing = set(_paths(listed, "[^ !]", folders=False))
        ignored = {*_paths(listed, "!", folders=False), *_paths(listed, "!", folders=True)}
        return differing, ignored

    def _examine(
        self, earlier: Snapshot, scope: set[str] | None, differing: set[str], ignored: set[str], named: list[str]
    ) -> _Scan:
        """Sort the paths into those to save, to forget and to leave out."""
        outside = {path: why for path, why in earlier.omitted.items() if scope and scope.isdisjoint(ancestry(path))}
        scan = _Scan(outside, dict(earlier.modes))
        look = _Looker(self._store.folder)
        for path in ignored - differing:
            if found := look.at(path):
                scan.omitted[path] = Omission(IGNORED, _version(found))
        for path in itertools.chain(differing, set(named) - differing):
            found = look.at(path)
            scan.modes.pop(path, None)
            if found and stat.S_ISREG(found.st_mode) and not found.st_mode & stat.S_IROTH:
                scan.modes[path] = found.st_mode & 0o777
            if path in differing:
                self._sort(scan, path, found)
        return scan

    def _sort(self, scan: _Scan, path: str, found: os.stat_result | None) -> None:
        if not found or not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            scan.gone.append(path)
        elif found.st_size > LARGEST_FILE:
            scan.gone.append(path)
            scan.omitted[path] = Omission(f"over {LARGEST_FILE >> 20} MiB", _version(found))
        elif stat.S_ISREG(found.st_mode) and not os.access(f"{self._store.folder}/{path}", os.R_OK):
            scan.gone.append(path)
            scan.omitted[path] = Omission("unreadable", _version(found))
        else:
            scan.present.append(path)
            scan.size += found.st_size

    def _watch(self, fresh: set[str] | None, snapshot: Snapshot) -> set[str]:
        """Watch what was touched or is no longer ignored; with None, all. Gives the paths below which that is new."""
        if not self._watcher:
            self._is_watchable = self._is_watchable and can_watch(self._store.folder)
        if not self._is_watchable:
            return set()
        try:
            self._watcher = self._watcher or Watcher(self._store.folder)
            return self._watcher.extend([""] if fresh is None else fresh, snapshot.omitted)
        except OSError as error:
            log.info("%s can't be watched, so each snapshot scans it: %s", self._store.folder, error)
            self._is_watchable = False
            self.close()
            return set()


class _Looker:
    """`lstat`, for which nothing lies behind a link."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._is_folder = {"": True}

    def at(self, path: str) -> os.stat_result | None:
        parent = path.rpartition("/")[0]
        if parent not in self._is_folder:
            found = self.at(parent)
            self._is_folder[parent] = found is not None and stat.S_ISDIR(found.st_mode)
        if self._is_folder[parent]:
            with contextlib.suppress(OSError):
                return os.lstat(f"{self._root}/{path}")
        return None


def _paths(status: str, state: str, folders: bool) -> Iterator[str]:
    """The files or the folders whose second letter in `git status -z` matches, one at a time to spare memory."""
    ending = "/" if folders else "(?<!/)"
    for entry in re.finditer(rf"(?<![^\0]).{state} ([^\0]+){ending}\0", status):
        if "/.clawmini/" not in f"/{entry[1]}/":  # a `.gitignore` can take back any pattern of ours, but not this
            yield entry[1]


def _version(found: os.stat_result) -> str:
    return "" if stat.S_ISDIR(found.st_mode) else f"{found.st_size}:{found.st_mtime_ns}"
