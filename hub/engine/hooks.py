"""Where features and plug-ins join the engine: `with hub.hooks.prepare.using(function): ...`."""

from __future__ import annotations

import enum
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hub.chatlog.records import Record
from hub.workspace.agents import Agent
from hub.workspace.files import Json

if TYPE_CHECKING:
    from hub.engine.chat import Chat
    from hub.engine.turn import Turn

T = TypeVar("T")


class Hook(Generic[T]):
    def __init__(self) -> None:
        self._entries: list[tuple[int, T]] = []

    @contextmanager
    def using(self, *values: T, order: int = 0) -> Iterator[None]:
        entries = [(order, value) for value in values]
        self._entries = sorted(self._entries + entries, key=lambda entry: entry[0])
        try:
            yield
        finally:
            self._entries = [entry for entry in self._entries if all(entry is not ours for ours in entries)]

    def __iter__(self) -> Iterator[T]:
        return (value for _, value in self._entries)


class Stage(enum.IntEnum):
    """The order of `prepare` hooks."""

    FETCH = 1
    TRANSCRIBE = 2
    ROUTE = 3
    ADMIT = 4  # the agent and the session are chosen by now


@dataclass(frozen=True)
class Run:
    """Whom an agent's process works for. If any of it changes, a warm process is replaced."""

    chat_id: str
    agent: Agent  # with the limits and the fallback in force
    session_id: str
    tools: bool = True


@dataclass(frozen=True)
class Provision:
    env: Mapping[str, str] = field(default_factory=dict)
    instructions: str = ""


@dataclass(frozen=True)
class Call:
    """Something the CLI can ask of the hub. Each object that the handler yields reaches it at once."""

    name: str
    handler: Callable[[Json], AsyncIterator[Json]]


class Hooks:
    def __init__(self) -> None:
        # Before the agent runs, and again if a crash came first. A ClawError fails the turn with its text.
        self.prepare: Hook[Callable[[Turn], Awaitable[None]]] = Hook()
        # What a new session is told first, if anything.
        self.briefing: Hook[Callable[[Run], Awaitable[str]]] = Hook()
        # Entered for the life of each agent process.
        self.process: Hook[Callable[[Run], AbstractAsyncContextManager[Provision]]] = Hook()
        # In the background, after a turn's result is stored.
        self.finished: Hook[Callable[[Turn, Record], Coroutine[Any, Any, None]]] = Hook()
        # For every record of every chat, once it is on disk. It must be quick.
        self.appended: Hook[Callable[[Chat, Record], None]] = Hook()
        # When the owner stops a chat, even an idle one, and before one is deleted. True if that ended something.
        self.stopping: Hook[Callable[[Chat], Awaitable[bool | None]]] = Hook()
        self.deleted: Hook[Callable[[str], Awaitable[None]]] = Hook()
        # Lines for the terminal in which the hub was started. They are not logged.
        self.greeting: Hook[Callable[[], str]] = Hook()
        # Lines for /status and for /usage; the startup report has both.
        self.status: Hook[Callable[[Chat], Awaitable[str]]] = Hook()
        self.usage: Hook[Callable[[Chat], Awaitable[str]]] = Hook()
        # The chats that the owner's DMs map to.
        self.owner_chats: Hook[Callable[[], str]] = Hook()
        self.calls: Hook[Call] = Hook()
        # Objects that `hub.get` finds by their class.
        self.features: Hook[object] = Hook()
