"""Memories are Markdown files, `.clawmini/memory/<agent>/<id>.md`. All of this waits for the disk."""

import os
import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from hub.api import (
    ClawError,
    Invalid,
    Json,
    Model,
    NotFound,
    OverLimit,
    Workspace,
    check_id,
    is_id,
    parse,
    read_front_matter,
    storing,
    timestamp,
    write_bytes,
)
from hub.api.memory import MEMORY_LIMIT

COUNT_LIMIT = 10_000


class Heading(Model):
    importance: int = Field(3, ge=1, le=5)
    topics: list[Annotated[str, Field(max_length=100)]] = Field([], max_length=20)
    created_at: datetime | None = None

    @field_validator("topics", mode="before")
    @classmethod
    def _one_line(cls, topics: Any) -> Any:
        return [topic.strip() for topic in topics.split(",")] if isinstance(topics, str) else topics


@dataclass(frozen=True)
class Memory:
    id: str
    text: str
    topics: tuple[str, ...]
    importance: int
    created_at: str

    def to_json(self) -> Json:
        fields = {"id": self.id, "text": self.text, "topics": list(self.topics), "importance": self.importance}
        return fields | {"createdAt": self.created_at}


class Shelf:
    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.home / "memory"
        self._read: dict[str, dict[str, tuple[tuple[int, int], Memory | str]]] = {}  # a str says why a file is unusable
        self._writing = threading.Lock()

    def folder(self, agent_id: str) -> Path:
        return self._root / check_id("agent", agent_id)

    def agents(self) -> list[str]:
        return sorted(entry.name for entry in _listing(self._root) if is_id(entry.name))

    def memories(self, agent_id: str) -> list[Memory]:
        """The most important first and, among those, the newest. Only files that have changed are read again."""
        known = self._read.get(agent_id, {})
        found = {}
        for entry in _listing(self.folder(agent_id)):
            if entry.name.endswith(".md") and not entry.name.startswith("."):
                try:
                    stat = entry.stat()
                    version = (stat.st_ctime_ns, stat.st_size)
                    old = known.get(entry.name)
                    found[entry.name] = old if old and old[0] == version else (version, _load(Path(entry), stat))
                except OSError as error:
                    found[entry.name] = ((0, 0), f"Can't read {entry.path}: {error.strerror}.")
        self._read[agent_id] = found
        usable = (memory for _, memory in found.values() if isinstance(memory, Memory))
        return sorted(usable, key=lambda memory: (memory.importance, memory.created_at), reverse=True)

    def problems(self, agent_id: str) -> list[str]:
        """What was wrong with the files that `memories` last left out."""
        return [problem for _, problem in self._read.get(agent_id, {}).values() if isinstance(problem, str)]

    def add(self, agent_id: str, text: str, topics: Sequence[str], importance: int) -> Memory:
        """Adding the same text again updates its topics and importance."""
        import yaml

        text = text.encode(errors="replace").decode().replace("\r\n", "\n").strip()
        if not text:
            raise Invalid("A memory needs some text.", {"text": "it is empty"})
        if len(text) > MEMORY_LIMIT:
            raise OverLimit(f"A memory can be {MEMORY_LIMIT:,} characters long at most. Split it, or use a file.")
        heading = parse(Heading, {"topics": list(topics), "importance": importance})
        fields = heading.to_json() | {"createdAt": timestamp()}
        with self._writing:
            memories = self.memories(agent_id)
            same = next((memory for memory in memories if memory.text == text), None)
            if not same and len(memories) >= COUNT_LIMIT:
                raise OverLimit(f"An agent can have {COUNT_LIMIT:,} memories at most. Forget some first.")
            path = self.folder(agent_id) / f"{same.id if same else secrets.token_hex(5)}.md"
            head = yaml.safe_dump(fields, allow_unicode=True, default_flow_style=None)
            write_bytes(path, f"---\n{head}---\n{text}\n".encode())
        return Memory(path.stem, text, tuple(heading.topics), heading.importance, fields["createdAt"])

    def forget(self, agent_id: str, memory_id: str) -> None:
        if not any(memory.id == memory_id for memory in self.memories(agent_id)):
            raise NotFound(f'Agent "{agent_id}" has no memory "{memory_id[:100]}".')
        path = self.folder(agent_id) / f"{memory_id}.md"
        with storing(path):
            path.unlink(missing_ok=True)


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _load(path: Path, stat: os.stat_result) -> Memory | str:
    try:
        if stat.st_size > 5 * MEMORY_LIMIT:
            raise OverLimit(f"{path} is too long for a memory. Split it.")
        fields, text = read_front_matter(path)
        heading = parse(Heading, fields, path)
    except ClawError as error:
        return str(error)
    created = heading.created_at or datetime.fromtimestamp(stat.st_mtime, UTC)
    return Memory(path.stem, text, tuple(heading.topics), heading.importance, timestamp(created))
