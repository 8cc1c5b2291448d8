"""Scheduled jobs, for the owner's front ends and for agents: `hub.get(Jobs)`."""

from dataclasses import dataclass
from typing import Protocol

from hub.workspace.files import Json
from hub.workspace.limits import Limits


@dataclass(frozen=True)
class Maker:
    """The agent's run that asks."""

    agent_id: str
    limits: Limits


class Jobs(Protocol):
    """With `by`, it is an agent that asks."""

    async def listed(self, chat_id: str, by: Maker | None = None) -> list[Json]: ...

    async def add(self, chat_id: str, job: Json, by: Maker | None = None) -> Json:
        """Adding an id that exists replaces that job."""

    async def delete(self, chat_id: str, job_id: str, by: Maker | None = None) -> None: ...

    async def run(self, chat_id: str, job_id: str) -> str:
        """An extra run, now. The job's schedule stays as it is."""
