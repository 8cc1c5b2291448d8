"""The turns that changed one folder, each in a file of its own."""

import json
import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from hub.api import storing, write_bytes
from hub.api.snapshots import Head, Snapshot

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class Start:
    """A turn as it began. If the hub dies, this is what remains of it."""

    id: str
    chat_id: str
    began: float
    snapshot: Snapshot
    head: Head
    message_id: str = ""  # that of its turn


@dataclass(frozen=True)
class Step:
    """What the next undo or redo does: these paths go from how one tree has them to how the other does."""

    expected: str
    wanted: str
    paths: tuple[str, ...]
    modes: dict[str, int]
    moves_branch: bool


@dataclass(frozen=True)
class Change:
    """What one turn changed."""

    id: str
    chat_id: str
    began: float
    before: str  # a tree
    after: str
    head_before: Head
    head_after: Head
    summary: str  # such as "3 files, +40 −2"
    step: Step
    uncovered: dict[str, str] = field(default_factory=dict)  # path -> why
    hidden: tuple[str, ...] = ()  # the trees differ there only because one of them leaves it out
    doubt: str = ""  # why some of it may not be this turn's doing
    between_tools: tuple[str, ...] = ()  # the paths that were written while the agent ran no tool
    message_id: str = ""  # that of its turn; empty for a merge
    undone_at: float = 0
    unfinished: Step | None = None  # an undo or a redo that is under way, or was cut off

    @property
    def trees(self) -> set[str]:
        steps = filter(None, (self.step, self.unfinished))
        return {self.before, self.after, *(tree for step in steps for tree in (step.expected, step.wanted))}


class Ledger:
    """It waits for the disk: keep it off the event loop."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def changes(self) -> list[Change]:
        """The oldest first."""
        return sorted(self._read(Change), key=lambda change: change.began)

    def starts(self) -> list[Start]:
        """The oldest first."""
        return sorted(self._read(Start), key=lambda start: start.began)

    def save(self, entry: Change | Start) -> None:
        write_bytes(self._path(entry), json.dumps(asdict(entry)).encode())

    def delete(self, entry: Change | Start) -> None:
        with storing(self._folder):
            self._path(entry).unlink(missing_ok=True)

    def _path(self, entry: Change | Start) -> Path:
        return self._folder / f"{type(entry).__name__.lower()}-{entry.id}.json"

    def _read(self, kind: type[T]) -> list[T]:
        paths = list(self._folder.glob(f"{kind.__name__.lower()}-*.json"))
        if not paths:
            return []
        adapter = TypeAdapter(kind)
        entries = []
        for path in paths:
            try:
                entries.append(adapter.validate_python(json.loads(path.read_bytes())))
            except (OSError, ValueError):
                log.warning("%s is damaged, so that turn can't be undone.", path)
        return entries
