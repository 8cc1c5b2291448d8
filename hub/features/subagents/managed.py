"""Managed mode: a chat's agent is a manager, its sub-agents are executors, and each role has limits and a budget."""

import asyncio
from typing import Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from hub.api import Chat, ClawError, Id, Model, Supervisor, load, read_json, write_json

RoleName = Literal["manager", "executor"]
SPENT = "managed-spent.json"


class Role(Model):
    agent: Id | None = None  # the executors' agent; for the manager, the one agent that its model is meant for
    model: str | None = None
    max_turns: int | None = Field(None, ge=1)


class Managed(Model):
    enabled: bool = False
    manager: Role = Field(default_factory=Role)
    executor: Role = Field(default_factory=Role)
    max_executors: int = Field(4, ge=1)
    worktree: bool = False
    budget_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    manager_percent: float | None = Field(None, gt=0, lt=100)  # of the budget; without it, both draw on one pool


class _Holder(Model):
    managed: Managed | None = None


def managed_of(chat: Chat) -> Managed:
    """A chat's settings replace the workspace's."""
    own = load(_Holder, chat.workspace.chat_settings(chat.id)).managed
    return own or load(_Holder, chat.workspace.settings).managed or Managed()


class Budgets:
    """What each role of a chat has spent since its budget was set. A turn's cost is known only at its end."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._spent: WeakKeyDictionary[Chat, dict[str, float]] = WeakKeyDictionary()
        self._saving = asyncio.Lock()

    def spent(self, chat: Chat) -> dict[str, float]:
        if chat not in self._spent:
            self._spent[chat] = {"manager": 0.0, "executor": 0.0} | read_json(chat.folder / SPENT)
        return self._spent[chat]

    def add(self, chat: Chat, role: RoleName, cost: float) -> None:
        self.spent(chat)[role] += cost
        self._supervisor.spawn(self._supervisor.until_stored(lambda: self._save(chat)))

    async def reset(self, chat: Chat) -> None:
        self._spent[chat] = {"manager": 0.0, "executor": 0.0}
        await self._save(chat)

    async def _save(self, chat: Chat) -> None:
        async with self._saving:
            if not chat.log.closed:
                await asyncio.to_thread(write_json, chat.folder / SPENT, dict(self.spent(chat)))

    def require(self, chat: Chat, managed: Managed, role: RoleName) -> None:
        if managed.budget_usd is None:
            return
        whose = "The managed agents'"
        allowed = managed.budget_usd
        spent = sum(self.spent(chat).values())
        percent = managed.manager_percent
        if percent is not None:
            whose = "The manager's" if role == "manager" else "The executors'"
            allowed *= (percent if role == "manager" else 100 - percent) / 100
            spent = self.spent(chat)[role]
        if round(spent, 9) >= round(allowed, 9):
            raise ClawError(
                f"{whose} budget of ${allowed:.2f} is used up (${spent:.2f} spent), so this was not run. "
                "`/managed budget AMOUNT` starts a new one."
            )
