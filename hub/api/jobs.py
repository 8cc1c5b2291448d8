"""Scheduled jobs, for the owner's front ends and for agents: `hub.get(Jobs)`."""

from dataclasses import dataclass
from typing import Protocol

from hub.api.values import Plan
from hub.workspace.files import Json


@dataclass(frozen=True)
class Maker:
    """The agent's run that asks."""

    plan: Plan

    @property
    def agent_id(self) -> str:
        return self.plan.agent.id


class Jobs(Protocol):
    """With `by`, it is an agent that asks."""

    async def listed(self, chat_id: str, by: Maker | None = None) -> list[Json]: ...

    async def add(self, chat_id: str, job: Json, by: Maker | None = None) -> Json:
        """Adding an id that exists replaces that job."""

    async def update(self, chat_id: str, job_id: str, changes: Json) -> Json:
        """For the owner. Keys that are not given stay, and None removes one."""

    async def delete(self, chat_id: str, job_id: str, by: Maker | None = None) -> None: ...

    async def run(self, chat_id: str, job_id: str) -> str:
        """An extra run, now. The job's schedule stays as it is."""
