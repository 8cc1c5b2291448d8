"""What crosses the sandbox's walls: `hub.get(Outside)` and `hub.get(SettingsWatch)`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from hub.api.values import Plan
from hub.sandbox.cleaning import without_logins
from hub.sandbox.git_config import PROPOSAL, is_routine_change, with_proposal
from hub.sandbox.hosts import Host
from hub.sandbox.placeholders import PLACEHOLDERS
from hub.sandbox.protected import SETTINGS, work_folders

__all__ = [
    "PLACEHOLDERS",
    "PROPOSAL",
    "SETTINGS",
    "Host",
    "Outside",
    "OutsideResult",
    "SettingsWatch",
    "is_routine_change",
    "with_proposal",
    "without_logins",
    "work_folders",
]


@dataclass(frozen=True)
class OutsideResult:
    exit_code: int
    stdout: str
    stderr: str


class Outside(Protocol):
    async def run(self, plan: Plan, command: str) -> OutsideResult:
        """Ask the owner, and run the command with their rights. A refusal is a ClawError."""


@runtime_checkable
class SettingsWatch(Protocol):
    async def warning(self, directory: Path) -> str:
        """For whoever is about to run something there: the changed settings that the owner has not kept, if any."""
