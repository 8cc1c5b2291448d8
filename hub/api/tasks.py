"""Work that goes on beside a chat's turns, for `/tasks`."""

from dataclasses import dataclass
from typing import Protocol

from hub.api.chat import Chat
from hub.processes.marks import is_inherited

__all__ = ["TaskLine", "TaskSource", "is_inherited"]


@dataclass(frozen=True)
class TaskLine:
    id: str
    text: str  # Markdown
    is_running: bool = True


class TaskSource(Protocol):
    async def listed(self, chat: Chat) -> list[TaskLine]: ...

    async def stop(self, task_id: str) -> bool:
        """False if it has no such task at work."""
