"""Which versions of one folder's settings files are the owner's, and which changes still wait for their word."""

import asyncio
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hub.api import ClawError, Json, Workspace, read_text, write_bytes
from hub.features.permissions.settings_files import ABSENT, SettingsFiles, Version, config_beside

RECORD = "record.json"


@dataclass(frozen=True)
class Change:
    path: str
    old: Version
    new: Version


def folder_id(workspace: Workspace, directory: Path) -> str:
    return hashlib.sha256(os.fsencode(workspace.portable(directory))).hexdigest()[:16]


def fingerprint(changes: Sequence[Change]) -> str:
    """A button carries it, so that it acts only on what was shown with it."""
    return hashlib.sha256(ascii(list(changes)).encode()).hexdigest()[:32]


class Folder:
    """A change counts as an agent's if a sandbox that can write here was running since the last look."""

    def __init__(self, workspace: Workspace, directory: Path, store: Path) -> None:
        self._workspace = workspace
        self.id = store.name
        self.directory = directory
        self.files = SettingsFiles(directory, store / "copies")
        self.chat_id = ""  # the last to work here, which hears of what is found between turns
        self.shown: dict[str, Version] = {}
        self._record = store / RECORD
        self._stored: Json = {}
        self._lock = asyncio.Lock()
        self._kept: dict[str, Version] = {}
        self._accepted: dict[str, list[Version]] = {}  # both sides of each Keep, for a branch that comes and goes
        self._unkept: dict[str, Version] = {}
        self._writers = 0
        self._was_writable = False  # since the last look
        self.in_use = False  # as stored: from a hub's first sandbox here to its clean end, so a turn writes nothing

    @classmethod
    def load(cls, workspace: Workspace, store: Path) -> Self:
        try:
            stored = json.loads(read_text(store / RECORD))
            folder = cls(workspace, workspace.root / stored["directory"], store)
            folder.chat_id = stored["chat"]
            folder._kept = _versions(stored["kept"])
            folder._unkept = _versions(stored["unkept"])
            folder._accepted = {path: [Version(*each) for each in known] for path, known in stored["accepted"].items()}
            folder.in_use = stored["inUse"]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ClawError(f"{store / RECORD} is damaged. Check that folder's settings, then delete it.") from error
        folder._was_writable = folder.in_use
        if not folder.in_use:  # a crash may have come before they were shown
            folder.shown = dict(folder._unkept)
        return folder

    async def add_writer(self, chat_id: str) -> None:
        async with self._lock:
            await self._look()
            self.chat_id = chat_id
            self.in_use = True
            await self._save()
            self._writers += 1
            self._was_writable = True

    def remove_writer(self) -> None:
        self._writers -= 1

    async def changes(self) -> list[Change]:
        async with self._lock:
            await self._look()
            await self._save()
            return self._changes()

    async def close(self) -> None:
        """From here on, a change is the owner's own."""
        async with self._lock:
            await self._look()
            self.in_use = self._was_writable or self.shown != self._unkept  # the next start shows what is unshown
            await self._save()

    async def decide(self, shown: str, keep: bool) -> list[Change]:
        """Keep or revert the changes that have this fingerprint, and give them. Empty if others are there now."""
        async with self._lock:
            await self._look()
            changes = self._changes()
            if fingerprint(changes) != shown:
                return []
            if keep:
                changes = [await asyncio.to_thread(self._carry_out, change) for change in changes]
                for change in changes:
                    self._accept(change.path, change)
            else:
                await asyncio.to_thread(self.files.restore, {change.path: change.old for change in changes})
            await self._look()
            await self._save()
            return changes

    async def accept(self, directory: Path, changes: Sequence[Change]) -> None:
        """The owner has kept these in another folder, which may be inside this one or around it."""
        async with self._lock:
            for change in changes:
                path = directory / change.path
                if path.is_relative_to(self.directory):
                    self._accept(str(path.relative_to(self.directory)), change)
            await self._look()
            await self._save()

    def effect_of(self, change: Change) -> Change:
        """What keeping it would change. For a proposal, that is the repository's config. This waits for the disk."""
        path = config_beside(change.path)
        if not path:
            return change
        config = self._unkept.get(path) or self._kept.get(path, ABSENT)
        if config.kind != "file":
            return change
        return Change(path, config, self.files.with_proposal(config, change.new))

    def _carry_out(self, change: Change) -> Change:
        effect = self.effect_of(change)
        if effect != change:
            self.files.restore({effect.path: effect.new})
        if config_beside(change.path):
            self.files.restore({change.path: ABSENT})
        return effect

    def _accept(self, path: str, change: Change) -> None:
        known = [*self._accepted.get(path, ()), change.old, change.new]
        self._accepted[path] = list(dict.fromkeys(known))

    def _changes(self) -> list[Change]:
        return [Change(path, self._kept.get(path, ABSENT), new) for path, new in sorted(self._unkept.items())]

    async def _look(self) -> None:
        stays_writable = self._writers > 0
        found = await asyncio.to_thread(self.files.scan)
        unkept = {}
        for path in {*found, *self._kept}:
            now = found.get(path, ABSENT)
            old = self._kept.get(path, ABSENT)
            if now == old:
                continue
            if config_beside(path):  # a proposal is always an agent's, which may have worked in a worktree
                unkept[path] = now
            elif now in self._accepted.get(path, ()):
                self._kept[path] = now
            elif not (self._was_writable or path in self._unkept):
                self._kept[path] = now  # the owner's own edit, which outdates the versions before it
                self._accepted.pop(path, None)
            elif await asyncio.to_thread(self.files.is_routine, path, old, now):
                self._kept[path] = now
            else:
                unkept[path] = now
        self._unkept = unkept
        self.shown = {path: version for path, version in self.shown.items() if path in unkept}
        self._was_writable = stays_writable

    async def _save(self) -> None:
        record = {
            "directory": self._workspace.portable(self.directory),
            "inUse": self.in_use,
            "kept": dict(self._kept),
            "accepted": dict(self._accepted),
            "unkept": self._unkept,
        }
        if record != self._stored:
            data = json.dumps(record | {"chat": self.chat_id}).encode()  # in ASCII, since a name need not be UTF-8
            await asyncio.to_thread(write_bytes, self._record, data)
            await asyncio.to_thread(self.files.drop_copies, {*self._kept.values(), *self._unkept.values()})
            self._stored = record


def _versions(stored: Json) -> dict[str, Version]:
    return {path: Version(*version) for path, version in stored.items()}
