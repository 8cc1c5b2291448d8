"""What every CLI's store of sessions can do, and what they share."""

import abc
import contextlib
import json
import os
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from hub.drivers.contract import Setup
from hub.drivers.jsonrpc import RpcError, message, result_in
from hub.drivers.registry import traits_of
from hub.drivers.wire import Died, Wire
from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.runtime.timing import time_limit
from hub.workspace.agents import Agent
from hub.workspace.files import Json, storing, write_bytes
from hub.workspace.paths import Workspace

MOST_LISTED = 100
ENDS = 1 << 18  # bytes that are read from each end of a session's file for its title
LAST_EXCHANGE = 4 << 20  # bytes that are searched for the last exchange
FORK_SECONDS = 60


@dataclass(frozen=True)
class StoredSession:
    id: str  # the CLI's own
    directory: Path
    title: str
    updated_at: float
    file: Path  # that holds it


@dataclass(frozen=True)
class Speech:
    by_owner: bool
    text: str


class Store(abc.ABC):
    """All but `fork` reads the disk, so call it in a thread."""

    name: str  # of the CLI, as the owner knows it

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    @abc.abstractmethod
    def sessions(self, directory: Path | None = None) -> list[StoredSession]:
        """The latest of a folder, or of all folders, newest first."""

    @abc.abstractmethod
    def find(self, native_id: str) -> StoredSession | None: ...

    @abc.abstractmethod
    def speeches(self, session: StoredSession) -> Iterable[Speech]:
        """The end of the conversation, oldest first."""

    @abc.abstractmethod
    def is_open(self, native_id: str) -> bool:
        """Whether a process that is not the hub's has this session of the agent's folder, or may have it."""

    @abc.abstractmethod
    async def fork(self, session: StoredSession, workspace: Workspace, launcher: Launcher) -> str:
        """The CLI's id for a new copy of it."""

    def totals(self, session: StoredSession) -> dict[str, float]:
        """What it has used so far, in its driver's terms, so that a terminal's turns are not counted as the hub's."""
        return {}

    def last_exchange(self, session: StoredSession) -> tuple[str, str]:
        """What the owner asked last, and the last thing that the agent said to that."""
        asked = ""
        said = ""
        for speech in self.speeches(session):
            if speech.by_owner:
                asked = speech.text
                said = ""
            else:
                said = speech.text
        return asked, said

    def folder(self, variable: str, in_home: str) -> Path:
        """Where the CLI keeps its state, as the agent's process sees it."""
        env = os.environ | self.agent.settings.env
        named = env.get(variable) or f"~/{in_home}"
        if named.startswith("~/"):
            return (Path(env.get("HOME") or Path.home()) / named[2:]).resolve()
        return (self.agent.directory / named).resolve()

    @contextlib.asynccontextmanager
    async def process(
        self, argv: Sequence[str], workspace: Workspace, launcher: Launcher, env: Mapping[str, str] | None = None
    ) -> AsyncIterator[Wire]:
        """The CLI, within the agent's limits, for a few requests."""
        with storing(workspace.scratch):
            workspace.scratch.mkdir(parents=True, exist_ok=True)
            temporary = tempfile.TemporaryDirectory(dir=workspace.scratch)
        with temporary as scratch:
            setup = Setup(
                workspace=workspace,
                chat_id="",
                session_id="",
                agent=self.agent,
                traits=traits_of(self.agent),
                session=None,
                env=self.agent.settings.env,
                instructions="",
                scratch=Path(scratch),
                launcher=launcher,
                tools=False,
            )
            wire = await Wire.start(setup, argv, env)
            try:
                async with time_limit(FORK_SECONDS, f"{self.name} did not answer in {FORK_SECONDS} seconds."):
                    yield wire
            except Died:
                raise ClawError(f"{self.name} ended before it answered. {wire.stderr}") from None
            finally:
                await wire.close()


class FileStore(Store):
    """A session is a file of JSON lines, whose name ends in its id."""

    @abc.abstractmethod
    def files(self, directory: Path | None) -> Iterable[Path]:
        """At least those of this folder."""

    @abc.abstractmethod
    def describe(self, file: Path) -> StoredSession | None:
        """None if it holds no conversation."""

    @abc.abstractmethod
    def speech_in(self, entry: Json) -> Speech | None: ...

    def sessions(self, directory: Path | None = None) -> list[StoredSession]:
        found = []
        for file in sorted(filter(is_plain_file, self.files(directory)), key=os.path.getmtime, reverse=True):
            session = self.describe(file)
            if session and directory in (None, session.directory):
                found.append(session)
            if len(found) == MOST_LISTED:
                break
        return found

    def find(self, native_id: str) -> StoredSession | None:
        named = (file for file in self.files(None) if file.stem.endswith(native_id) and is_plain_file(file))
        return next((each for each in map(self.describe, named) if each and each.id == native_id), None)

    def speeches(self, session: StoredSession) -> Iterable[Speech]:
        return self._speeches_in(entries(session.file, -LAST_EXCHANGE))

    def first_prompt(self, file: Path) -> str:
        return next((speech.text for speech in self._speeches_in(entries(file, ENDS)) if speech.by_owner), "")

    def _speeches_in(self, found: Iterable[Json]) -> Iterator[Speech]:
        return (speech for speech in map(self.speech_in, found) if speech and speech.text)


def is_plain_file(path: Path) -> bool:
    """An agent can write among its CLI's state, and a link there would lead the hub to what the agent may not see."""
    return path.is_file() and path.resolve() == path


def entries(file: Path, size: int = 0) -> Iterator[Json]:
    """The objects in about the first `size` bytes, or in the last if it is negative. With 0, all of them."""
    with contextlib.suppress(OSError), file.open("rb") as lines:
        if size < 0:
            lines.seek(max(0, file.stat().st_size + size))
        for line in lines:
            with contextlib.suppress(ValueError):  # a line that is cut, or still being written
                entry = json.loads(line)
                if isinstance(entry, dict):
                    yield entry
            if 0 < size < lines.tell():
                return


def write_entries(file: Path, found: Iterable[Json]) -> None:
    write_bytes(file, "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in found).encode())


def inside(entry: Json, key: str) -> Json:
    value = entry.get(key)
    return value if isinstance(value, dict) else {}


def numbers(entry: Json, **keys: str) -> dict[str, float]:
    """Under each name, the number that the entry has for that key."""
    return {name: entry[key] for name, key in keys.items() if isinstance(entry.get(key), int | float)}


def speech_of(said: Json) -> Speech | None:
    """Of a message with a `role` and a `content`. Text that opens with a tag is the CLI's own, not the owner's."""
    role = said.get("role")
    content = said.get("content")
    if role not in ("user", "assistant"):
        return None
    blocks = content if isinstance(content, list) else [{"text": content}]
    texts = [block["text"] for block in blocks if isinstance(block, dict) and isinstance(block.get("text"), str)]
    if role == "user":
        texts = [text for text in texts if not text.lstrip().startswith(("<", "# AGENTS.md instructions"))]
    return Speech(role == "user", "\n\n".join(texts).strip())


async def request(wire: Wire, method: str, **params: object) -> Json:
    """One JSON-RPC call."""
    wire.send(message(id=method, method=method, params=params))
    reply = await wire.receive()
    while reply.get("id") != method:
        reply = await wire.receive()
    try:
        return result_in(reply)
    except RpcError as error:
        raise ClawError(f"`{wire.program}` refused {method}: {error}") from error


def hub_processes() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def runs_in(program: str, directory: Path) -> bool:
    """For a CLI that doesn't say which session it has open: whether one that is not the hub's runs in the folder."""
    ours = {process.pid for process in hub_processes()}
    for process in psutil.process_iter(["cmdline", "cwd"]):
        names = {Path(word).stem.lstrip(".") for word in (process.info["cmdline"] or ())[:2]}
        if program in names and process.info["cwd"] == str(directory.resolve()) and process.pid not in ours:
            return True
    return False
