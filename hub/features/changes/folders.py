"""The folders that have snapshots, and the limits on what is kept of them."""

import asyncio
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hub.api import Chat, ClawError, Hub, Model, NotFound, counted, load, read_bytes, storing, write_bytes
from hub.api.snapshots import IGNORED, Comparison, Head, Repository, Snapshot, Snapshots, Store
from hub.features.changes import wording
from hub.features.changes.ledger import Change, Ledger, Start, Step

MOST_TURNS = 50  # for each folder
LARGEST_STORE = 3 << 30
PRUNE_AFTER_BYTES = 32 << 20
PRUNE_AFTER_TURNS = 10
UNUSED_SECONDS = 30 * 86400
MOST_WATCHED = 8
CUT_OFF = "The hub stopped during that turn, so edits that you made soon after count as part of it."


class _Settings(Model):
    snapshots: bool = True


@dataclass
class Running:
    """A turn that is at work in a folder."""

    start: Start
    doubt: str = ""


class Folder:
    """Hold `lock` to use its store."""

    def __init__(self, hub: Hub, path: Path, home: Path) -> None:
        self.path = path
        self.lock = asyncio.Lock()
        self.store = Store(hub.launcher, path, home / "git")
        self.repository = Repository(hub.launcher, path)
        self.snapshots = Snapshots(self.store, self.repository)
        self.ledger = Ledger(home)
        self.running: dict[str, Running] = {}  # by the id of the chat that it runs in
        self._home = home
        self._is_open = False
        self._turns_unpruned = 0
        self._latest_time = 0.0

    def now(self) -> float:
        """Turns are put in order by their times, so each is later than the last even if the clock was set back."""
        self._latest_time = max(time.time(), self._latest_time + 0.001)
        return self._latest_time

    async def open(self) -> None:
        """The first time, this records the turns that the last hub did not see to their end."""
        if self._is_open:
            return
        await asyncio.to_thread(write_bytes, self._home / "folder", os.fsencode(self.path))
        for start in await asyncio.to_thread(self.ledger.starts):
            await self.record(start, CUT_OFF)
            await asyncio.to_thread(self.ledger.delete, start)
        for change in await asyncio.to_thread(self.ledger.changes):
            self._latest_time = max(self._latest_time, change.began, change.undone_at)
        self._is_open = True

    async def changes_of(self, chat: Chat) -> list[Change]:
        await self.open()
        return [change for change in await asyncio.to_thread(self.ledger.changes) if change.chat_id == chat.id]

    async def record(self, start: Start, doubt: str) -> Change | None:
        """What has changed since a turn began, if anything."""
        before = start.snapshot
        after = await self.snapshots.take()
        head = await self.repository.head()
        if (before, start.head) == (after, head):
            return None
        omitted = before.omitted | after.omitted
        files, hidden = await Comparison(self.store, before.tree, after.tree).files(without=omitted)
        uncovered = _uncovered(before, after) | {path: omitted[path].reason for path in hidden}
        commits = await self._count_commits(start.head, head)
        if not (files or commits or uncovered):
            return None
        parts = [wording.summary(files)] if files else []
        if commits:
            parts.append(counted(commits, "commit"))
        paths = tuple(path for file in files for path in (file.renamed_from, file.path) if path)
        modes = {path: before.modes[path] for path in paths if path in before.modes}
        change = Change(
            id=start.id,
            chat_id=start.chat_id,
            began=start.began,
            before=before.tree,
            after=after.tree,
            head_before=start.head,
            head_after=head,
            summary=", ".join(parts),
            step=Step(after.tree, before.tree, paths, modes, moves_branch=start.head != head),
            uncovered=uncovered,
            hidden=tuple(hidden),
            doubt=doubt,
        )
        if change.summary:
            await asyncio.to_thread(self.ledger.save, change)
            self._turns_unpruned += 1
        return change

    async def _count_commits(self, old: Head, new: Head) -> int:
        if not new.commit or new.commit == old.commit:
            return 0
        return await self.repository.count_commits(old.commit, new.commit)

    @property
    def needs_pruning(self) -> bool:
        return self._turns_unpruned >= PRUNE_AFTER_TURNS or self.snapshots.added_bytes >= PRUNE_AFTER_BYTES

    async def prune(self) -> None:
        """Keep the latest turns, and fewer while the store is too large."""
        self._turns_unpruned = 0
        changes = await asyncio.to_thread(self.ledger.changes)
        count = MOST_TURNS
        while True:
            for change in changes[:-count]:
                await asyncio.to_thread(self.ledger.delete, change)
            changes = changes[-count:]
            trees = [tree for change in changes for tree in change.trees]
            await self.snapshots.prune([*trees, *(turn.start.snapshot.tree for turn in self.running.values())])
            count = len(changes) // 2
            if not count or await self.store.size() <= LARGEST_STORE:
                break
        with storing(self._home):
            (self._home / "folder").touch()


def _uncovered(before: Snapshot, after: Snapshot) -> dict[str, str]:
    """What changed without being saved. A new ignored file is nothing lost, and nor is a log that has grown."""
    watched = {path: why for path, why in before.omitted.items() if not path.endswith(".log")}
    changed = {path: why.reason for path, why in watched.items() if after.omitted.get(path) != why}
    new = {path: why.reason for path, why in after.omitted.items() if path not in before.omitted}
    return changed | {path: reason for path, reason in new.items() if reason != IGNORED}


class Folders:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._home = hub.workspace.state / "snapshots"
        self._folders: dict[Path, Folder] = {}  # the one used last comes last
        self._owners_home = Path.home().resolve()

    def __iter__(self) -> Iterator[Folder]:
        return iter(list(self._folders.values()))

    @property
    def are_wanted(self) -> bool:
        return load(_Settings, self._hub.workspace.settings).snapshots

    def at(self, directory: Path) -> Folder:
        """Raises ClawError if it can have no snapshots."""
        path = Path(os.path.realpath(directory))
        if self._owners_home.is_relative_to(path):
            raise ClawError(f"{wording.code(str(path))} is or holds your home folder, so it gets no snapshots.")
        if path.is_relative_to(self._hub.workspace.home):
            raise ClawError("`.clawmini` gets no snapshots.")
        folder = self._folders.pop(path, None) or Folder(self._hub, path, self._home_of(path))
        self._folders[path] = folder
        for old in list(self)[:-MOST_WATCHED]:
            if not (old.running or old.lock.locked()):
                old.snapshots.close()
        return folder

    def of(self, chat: Chat, turn_id: str = "") -> Folder:
        """Where that turn worked, or else where the chat's next one will."""
        if not self.are_wanted:
            raise ClawError('Snapshots are off. Remove `"snapshots": false` from `settings.json` to have them.')
        if not turn_id:
            return self.at(chat.plan().agent.directory)
        for path in self._home.glob(f"*/change-{turn_id}.json"):
            directory = _folder_of(path.parent)
            if not directory.is_dir():
                raise NotFound("The folder of that turn is gone, as a branch's is once it is merged or closed.")
            return self.at(directory)
        raise NotFound("That turn's snapshots are no longer kept.")

    def at_work_around(self, folder: Folder) -> list[Running]:
        """The turns in that folder, above it or inside it. A worktree is not part of the folder that holds it."""
        near = (other for other in self if other.running and (_holds(other, folder) or _holds(folder, other)))
        return [turn for other in near for turn in other.running.values()]

    def _home_of(self, path: Path) -> Path:
        return self._home / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]

    def delete_unused(self) -> None:
        """The stores of folders that have gone, or that no turn has changed for long. Call it before any is used."""
        for home in self._home.glob("*"):
            idle = time.time() - home.stat().st_mtime
            if idle > UNUSED_SECONDS or (idle > 86400 and not _folder_of(home).exists()):
                shutil.rmtree(home, ignore_errors=True)

    def forget_chat(self, chat_id: str) -> None:
        for ledger in map(Ledger, self._home.glob("*")):
            for change in ledger.changes():
                if change.chat_id == chat_id:
                    ledger.delete(change)

    def close(self) -> None:
        for folder in self:
            folder.snapshots.close()


def _folder_of(home: Path) -> Path:
    return Path(os.fsdecode(read_bytes(home / "folder") or b"/"))


def _holds(outer: Folder, inner: Folder) -> bool:
    return inner.path.is_relative_to(outer.path) and ".worktrees" not in inner.path.relative_to(outer.path).parts
