"""The running hub, as a plug-in's `service(hub)` gets it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from hub.api.chat import Chat
from hub.api.commands import CommandTable
from hub.api.hooks import Hooks
from hub.api.values import Answer, OpenRequest, Plan
from hub.drivers.contract import BackgroundTask, Offer, RunResult
from hub.processes.launcher import Launcher
from hub.runtime.signals import Signal
from hub.runtime.supervisor import Supervisor
from hub.workspace.agents import Agent
from hub.workspace.files import Json
from hub.workspace.paths import Workspace

T = TypeVar("T")


class Requests(Protocol):
    @property
    def open(self) -> Mapping[str, OpenRequest]: ...

    def open_in(self, chat_id: str) -> tuple[str, ...]:
        """Their ids: `Message.answerable` for a sender that can't say which requests it has shown."""

    def answer(self, request_id: str, answer: Answer) -> None: ...

    async def toggle(self, request_id: str, number: int) -> None:
        """Tick or untick a choice, in a request that takes several."""


class Sessions(Protocol):
    def models(self, agent_id: str) -> list[str]:
        """What the agent's CLI last said that it offers."""

    async def offer(self, plan: Plan) -> Offer:
        """What the plan's CLI offers now. If it has no process, one is started to ask."""

    async def background(self, plan: Plan) -> Sequence[BackgroundTask]:
        """What the plan's process, if it has one, says that it is running."""

    async def stop_background(self, plan: Plan, task_id: str) -> None: ...

    async def release(self, chat_id: str) -> None:
        """Close the chat's idle processes."""

    async def discard(self, agent_id: str, session_id: str, delete: bool = False) -> None:
        """Once no turn uses the session, close its process. With `delete`, its files go too."""

    async def forget(self, agent_id: str, session_id: str) -> None:
        """Make the session's next turn start the CLI afresh, with the recent conversation."""


class Spending(Protocol):
    @property
    def days(self) -> Mapping[str, Json]:
        """By ISO date, each with the keys of `today`."""

    @property
    def today(self) -> Json: ...

    def override(self) -> None:
        """Lift the budget until the day ends."""


class Hub(Protocol):
    @property
    def workspace(self) -> Workspace: ...

    @property
    def hooks(self) -> Hooks: ...

    @property
    def commands(self) -> CommandTable: ...

    @property
    def supervisor(self) -> Supervisor: ...

    @property
    def launcher(self) -> Launcher: ...

    @property
    def requests(self) -> Requests: ...

    @property
    def sessions(self) -> Sessions: ...

    @property
    def usage(self) -> Spending: ...

    @property
    def changed(self) -> Signal:
        """Fires when any chat changed, or one was added or deleted."""

    @property
    def ready(self) -> asyncio.Event:
        """Set once every plug-in has started."""

    @property
    def running(self) -> bool:
        """From then until the hub begins to stop."""

    @property
    def restored_at(self) -> float:
        """When a start last found the workspace to be a copy, or 0. What was due by then may have been done."""

    @property
    def chats(self) -> Mapping[str, Chat]: ...

    def chat(self, chat_id: str) -> Chat:
        """Any valid id will do: the chat's folder is made when something is first stored in it."""

    def root_of(self, chat: Chat) -> Chat:
        """The chat that the owner sees: a sub-agent's topmost parent."""

    def owner_chats(self) -> list[Chat]:
        """Where news of the hub as a whole goes: the chat of each DM, or else the default chat."""

    async def delete_chat(self, chat_id: str) -> None: ...

    def forget_quotas(self) -> bool:
        """Try the agents that ran out of quota again. False if none was being passed over."""

    def has_seen(self, key: str) -> bool:
        """Whether a recent record of any chat has this key."""

    def catching_up(self) -> AbstractContextManager[None]:
        """While a bot takes in what it missed, which may end in /stop, no turn starts. That lasts 5 seconds at most."""

    def get(self, kind: Callable[..., T]) -> T:
        """What a feature put in `hooks.features`."""

    async def aside(self, chat_id: str, agent: Agent, text: str) -> RunResult:
        """One run with no tools, in a session that is not kept and that no chat sees."""
