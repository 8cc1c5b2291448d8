"""Where plug-ins join the engine: `with hub.hooks.prepare.using(function): ...`."""

import enum
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from hub.api.chat import Chat
from hub.api.listings import Listing
from hub.api.registry import Registry
from hub.api.tasks import TaskSource
from hub.api.values import Draft, Plan, Provision, Settled
from hub.chatlog.records import Button, Record, Result, StoredPlan
from hub.workspace.files import Json


class Stage(enum.IntEnum):
    """The order of `prepare` hooks."""

    FETCH = 1
    TRANSCRIBE = 2
    ROUTE = 3
    ADMIT = 4  # the agent and the session are chosen by now


@dataclass(frozen=True)
class ControlCall:
    """Something the CLI can ask of the hub. Each object that the handler yields reaches it at once."""

    name: str
    handler: Callable[[Json], AsyncIterator[Json]]


class Hooks:
    def __init__(self) -> None:
        # Before a turn is planned, and again if a crash came first. A ClawError fails the turn with its text.
        self.prepare: Registry[Callable[[Chat, Draft], Awaitable[Draft]]] = Registry()
        # Whenever a plan is made, also for /status and for warming. It must be quick, and change nothing.
        self.adjust: Registry[Callable[[Chat, Draft], Draft]] = Registry()
        # Entered before the agent may act, and left when it has finished, before the result is stored.
        self.around_run: Registry[Callable[[Chat, Plan], AbstractAsyncContextManager[None]]] = Registry()
        # After that, for a turn in which an agent ran: it may add a footer or buttons. A failure leaves it as it was.
        self.finishing: Registry[Callable[[Chat, Plan, Result], Awaitable[Result]]] = Registry()
        # In its place, for a run that the hub's end cut off. After a crash it is the next hub that calls it.
        self.interrupted: Registry[Callable[[Chat, StoredPlan, Result], Awaitable[Result]]] = Registry()
        # What the agent is told before the messages of each run, if anything.
        self.preamble: Registry[Callable[[Chat, Plan], Awaitable[str]]] = Registry()
        # Whether a sandbox may connect to a public host and port that its settings don't name. One yes is enough.
        self.connect: Registry[Callable[[Plan, str, int], Awaitable[bool]]] = Registry()
        # What a new session is told first, if anything.
        self.briefing: Registry[Callable[[Plan], Awaitable[str]]] = Registry()
        # Before any agent process starts, also one that has no tools. A ClawError prevents it.
        self.starting: Registry[Callable[[Plan], Awaitable[None]]] = Registry()
        # Entered for the life of each agent process.
        self.process: Registry[Callable[[Plan], AbstractAsyncContextManager[Provision]]] = Registry()
        # Whether an idle process still has work, and so is not to be closed.
        self.keeps_process: Registry[Callable[[Plan], Awaitable[bool]]] = Registry()
        # Buttons for a turn that is out of quota. It is given the id of the turn's last message too.
        self.out_of_quota: Registry[Callable[[Chat, Plan, str], Awaitable[Sequence[Button]]]] = Registry()
        # In the background, for every outcome.
        self.settled: Registry[Callable[[Chat, Settled], Coroutine[Any, Any, None]]] = Registry()
        # For every record of every chat but bookkeeping, once it is on disk. It must be quick.
        self.appended: Registry[Callable[[Chat, Record], None]] = Registry()
        # When the owner stops a chat, even an idle one, and before one is deleted. True if that ended something.
        self.stopping: Registry[Callable[[Chat], Awaitable[bool | None]]] = Registry()
        self.deleted: Registry[Callable[[str], Awaitable[None]]] = Registry()
        # Lines for the terminal in which the hub was started. They are not logged.
        self.greeting: Registry[Callable[[], str]] = Registry()
        # Lines for /status, for /usage, and for both. The startup report has them all.
        self.status: Registry[Callable[[Chat], Awaitable[str]]] = Registry()
        self.usage: Registry[Callable[[Chat], Awaitable[str]]] = Registry()
        self.gauges: Registry[Callable[[Chat], Awaitable[str]]] = Registry()
        self.tasks: Registry[TaskSource] = Registry()
        # The sections of the screen that manages a chat.
        self.listings: Registry[Listing] = Registry()
        # The chats that the owner's DMs map to.
        self.owner_chats: Registry[Callable[[], str]] = Registry()
        self.calls: Registry[ControlCall] = Registry()
        # Objects that `hub.get` finds by a class or a Protocol that they derive from.
        self.features: Registry[object] = Registry()
