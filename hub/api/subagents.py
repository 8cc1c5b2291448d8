"""Sub-agents, for the agent API: `hub.get(Subagents)`. Each call names the plan of the agent that asks."""

from dataclasses import dataclass
from typing import Protocol

from pydantic import Field

from hub.api.chat import Chat
from hub.api.values import Plan
from hub.workspace.files import Json
from hub.workspace.schema import Id, Model
from hub.workspace.settings import Access


class SpawnOptions(Model):
    agent: Id | None = None
    model: str | None = Field(None, pattern=r"^\w[\w.:/@+\[\]-]{0,199}$")  # it must not pass for a CLI's option
    access: Access = "full"
    max_turns: int | None = Field(None, ge=1)
    worktree: bool = False


@dataclass(frozen=True)
class SubagentAnswer:
    status: str
    about: str  # the hub's words: who, how it ended, and where its work is
    text: str  # the sub-agent's


class Subagents(Protocol):
    async def spawn(
        self, plan: Plan, text: str, options: SpawnOptions, wait: bool
    ) -> tuple[str, SubagentAnswer | None]:
        """The new sub-agent's id and, with `wait`, its answer."""

    async def send(self, plan: Plan, sub_id: str, text: str, wait: bool) -> SubagentAnswer | None: ...

    async def wait(self, plan: Plan, sub_id: str) -> SubagentAnswer: ...

    async def stop(self, plan: Plan, sub_id: str) -> None: ...

    def describe(self, plan: Plan) -> list[Json]: ...

    def chat_of(self, plan: Plan, sub_id: str) -> Chat: ...
