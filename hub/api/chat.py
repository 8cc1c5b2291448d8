"""One chat of the running hub."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal, Protocol

from hub.api.values import Answer, Pending, Plan, Request, Stopped, TurnView
from hub.chatlog.reader import Stored
from hub.chatlog.records import File, Message, Notice, Outcome
from hub.drivers.contract import Decision, Permission
from hub.runtime.signals import Signal
from hub.workspace.paths import Workspace
from hub.workspace.settings import ChatSettings

Amendment = Literal["amended", "same", "started", "unknown"]


class Log(Protocol):
    """Read it with `hub.api.reader`. Only the chat writes it."""

    @property
    def path(self) -> Path: ...

    @property
    def end(self) -> int: ...

    @property
    def closed(self) -> bool:
        """Whether the chat was deleted."""

    def follow(self, offset: int, bookkeeping: bool = False) -> AsyncIterator[Stored]:
        """Every record from an offset on, then each new one. It ends if the chat is deleted."""


class ActingTurn(Protocol):
    """A running turn, for what its agent asks of the hub."""

    @property
    def view(self) -> TurnView: ...

    def waiting(self) -> AbstractAsyncContextManager[None]:
        """For the length of the block the turn holds no run slot."""

    async def permit(self, permission: Permission) -> Decision:
        """Ask the owner, unless the agent's settings or an earlier answer allow it."""

    async def ask(self, request: Request) -> Answer | None:
        """Ask the owner, whatever the mode. None if there was no answer in time, or the turn was halted."""


class Chat(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def workspace(self) -> Workspace: ...

    @property
    def folder(self) -> Path: ...

    @property
    def log(self) -> Log: ...

    @property
    def changed(self) -> Signal:
        """Fires when a record was stored, or the turn began, progressed or ended."""

    @property
    def settings(self) -> ChatSettings: ...

    @property
    def turn(self) -> TurnView | None: ...

    @property
    def pending(self) -> Sequence[Pending]:
        """Every message that has no outcome yet, oldest first."""

    @property
    def waiting(self) -> Sequence[Pending]:
        """Those that are still to come for an agent."""

    def plan(self) -> Plan:
        """What the owner's next message would run with."""

    def acting(self, plan: Plan) -> ActingTurn | None:
        """The turn in which this plan's agent is at work. From here on it counts as having acted."""

    async def submit(self, message: Message) -> Message | None:
        """Store a message, which will then get an outcome. None if its key was seen before."""

    async def amend(self, key: str, text: str) -> Amendment:
        """Give a message that still waits a new text."""

    async def notify(self, notice: Notice) -> Notice | None:
        """Tell the owner something. None if its key was seen before. On a full disk it raises StorageError."""

    async def notify_or_wait(self, notice: Notice) -> Notice | None:
        """`notify`, which waits until a full disk has room again."""

    async def new_file(self, name: str) -> Path:
        """A place for an attachment, under a name that is safe and that no other has."""

    async def attachment(self, path: Path, mime: str = "", voice: bool = False) -> File:
        """Describe a file that was written where `new_file` said. It is synced, since a record will name it."""

    async def keep_addresses(self, command: Message | None = None, session: bool = False) -> None:
        """Call it before the chat's agent or model is changed or, with `session`, its session.

        The owner's earlier messages then still run where they were sent, unless the owner knew that they waited.
        """

    async def switch_agent(self, agent_id: str, command: Message | None = None) -> None: ...

    async def stop(self, command: Message | None = None) -> Stopped:
        """End the turn, and drop what was waiting when the command was sent."""

    async def interrupt(self, command: Message, follow_up: Message | None) -> bool:
        """End the turn, and make the owner's waiting messages the next one. False if none was running."""

    async def cancel(self, first_id: str, last_id: str) -> bool:
        """Drop the owner's messages from one to the other that no agent has been given. False if there were none."""

    async def drop(self, ids: Sequence[str], outcome: Outcome = "stopped") -> None:
        """Give waiting messages an outcome, without a word."""

    def run_together(self, ids: Sequence[str]) -> None:
        """Make these messages the next turn."""

    async def unpark(self) -> bool:
        """End the wait for a quota. False if no message was parked."""
