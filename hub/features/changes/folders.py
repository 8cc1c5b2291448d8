"""The folders that have snapshots, and the limits on what is kept of them."""

import asyncio
import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hub.api import Chat, ClawError, Hub, Model, NotFound, Workspace, counted, load, read_bytes, write_bytes
from hub.api.snapshots import (
    IGNORED,
    Checkout,
    Comparison,
    Head,
    Omission,
    Progress,
    Snapshot,
    Snapshots,
    Store,
    summary,
)
from hub.features.changes import wording
from hub.features.changes.authors import written_between_tools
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
    tool_times: Sequence[tuple[float, float]] = ()  # empty if its agent does not report them
    between_tools: tuple[str, ...] = ()  # from before a restart


class Folder:
    """Hold `lock` to use its store."""

    def __init__(self, hub: Hub, path: Path, home: Path) -> None:
        self.path = path
        self.lock = asyncio.Lock()
        self.store = Store(hub.launcher, path, home / "git")
        self.checkout = Checkout(hub.launcher, path)
        self.snapshots = Snapshots(self.store, self.checkout)
        self.ledger = Ledger(home)
        self.running: dict[str, Running] = {}  # by the id of the chat that it runs in
        self.cut_off: dict[str, Change] = {}  # by chat: what the last hub's unfinished turns had changed
        self._home = home
        self._name = _stored_name(hub.workspace, path)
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
        await asyncio.to_thread(write_bytes, self._home / "folder", self._name)
        for start in await asyncio.to_thread(self.ledger.starts):
            is_sub_agents = start.chat_id in self.cut_off  # and so is part of an earlier one
            if not is_sub_agents and (change := await self.record(Running(start, CUT_OFF))):
                self.cut_off[start.chat_id] = change
            await asyncio.to_thread(self.ledger.delete, start)
        for change in await asyncio.to_thread(self.ledger.changes):
            self._latest_time = max(self._latest_time, change.began, change.undone_at)
        self._is_open = True

    async def begin(self, chat: Chat, message_id: str = "", progress: Progress | None = None) -> Running:
        """Take the snapshot before a turn of that chat."""
        await self.open()
        snapshot = await self.snapshots.take(progress, tidy=not self.running)
        head = await self.checkout.head()
        return Running(Start(uuid.uuid4().hex[:8], chat.id, self.now(), snapshot, head, message_id))

    async def continued(self, turn: Running, message_id: str) -> Running:
        """Make a turn one with that message's, which a restart cut off, unless something has changed between them."""
        start = turn.start
        changes = await asyncio.to_thread(self.ledger.changes)
        first = next((change for change in changes if change.message_id == message_id and not change.undone_at), None)
        if not first or (first.after, first.head_after) != (start.snapshot.tree, start.head):
            return turn
        uncovered = {path: Omission(reason, version="") for path, reason in first.uncovered.items()}
        before = Snapshot(first.before, start.snapshot.omitted | uncovered, start.snapshot.modes | first.step.modes)
        start = replace(start, id=first.id, snapshot=before, head=first.head_before)
        return Running(start, first.doubt, between_tools=first.between_tools)

    async def changes_of(self, chat: Chat) -> list[Change]:
        await self.open()
        return [change for change in await asyncio.to_thread(self.ledger.changes) if change.chat_id == chat.id]

    async def record(self, turn: Running) -> Change | None:
        """What has changed since a turn began, if anything."""
        start = turn.start
        before = start.snapshot
        after = await self.snapshots.take()
        head = await self.checkout.head()
        if (before, start.head) == (after, head):
            return None
        omitted = before.omitted | after.omitted
        files, hidden = await Comparison(self.store, before.tree, after.tree).files(without=omitted)
        uncovered = _uncovered(before, after) | {path: omitted[path].reason for path in hidden}
        commits = await self._count_commits(start.head, head)
        if not (files or commits or uncovered):
            return None
        parts = [summary(files)] if files else []
        if commits:
            parts.append(counted(commits, "commit"))
        paths = tuple(path for file in files for path in (file.renamed_from, file.path) if path)
        modes = {path: before.modes[path] for path in paths if path in before.modes}
        between_tools = turn.between_tools
        if turn.tool_times:
            between_tools += await asyncio.to_thread(
                written_between_tools, self.path, paths, start.began, turn.tool_times
            )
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
            doubt=turn.doubt,
            between_tools=between_tools,
            message_id=start.message_id,
        )
        if change.summary:
            await asyncio.to_thread(self.ledger.save, change)
            self._turns_unpruned += 1
        return change

    async def _count_commits(self, old: Head, new: Head) -> int:
        if not new.commit or new.commit == old.commit:
            return 0
        return await self.checkout.count_commits(old.commit, new.commit)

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
            directory = self._folder_of(path.parent)
            if not directory.is_dir():
                raise NotFound("The folder of that turn is gone, as a branch's is once it is merged or closed.")
            return self.at(directory)
        raise NotFound("That turn's snapshots are no longer kept.")

    def at_work_around(self, folder: Folder) -> list[Running]:
        """The turns in that folder, above it or inside it. A worktree is not part of the folder that holds it."""
        near = (other for other in self if other.running and (_holds(other, folder) or _holds(folder, other)))
        return [turn for other in near for turn in other.running.values()]

    def _home_of(self, path: Path) -> Path:
        return self._home / hashlib.sha256(_stored_name(self._hub.workspace, path)).hexdigest()[:16]

    def _folder_of(self, home: Path) -> Path:
        return self._hub.workspace.root / os.fsdecode(read_bytes(home / "folder") or b"/")

    def delete_unused(self) -> None:
        """The stores of folders that have gone, or that no turn has changed for long. Call it before any is used."""
        for home in self._home.glob("*"):
            idle = time.time() - home.stat().st_mtime
            if idle > UNUSED_SECONDS or (idle > 86400 and not self._folder_of(home).exists()):
                shutil.rmtree(home, ignore_errors=True)

    def forget_chat(self, chat_id: str) -> None:
        for ledger in map(Ledger, self._home.glob("*")):
            for change in ledger.changes():
                if change.chat_id == chat_id:
                    ledger.delete(change)

    def close(self) -> None:
        for folder in self:
            folder.snapshots.close()


def _stored_name(workspace: Workspace, folder: Path) -> bytes:
    return os.fsencode(workspace.portable(folder))


def _holds(outer: Folder, inner: Folder) -> bool:
    return inner.path.is_relative_to(outer.path) and ".worktrees" not in inner.path.relative_to(outer.path).parts
