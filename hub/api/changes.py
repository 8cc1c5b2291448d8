"""What turns changed in a chat's folder, for front ends: `hub.get(Changes)`."""

from dataclasses import dataclass
from typing import Protocol

from hub.api.chat import Chat
from hub.git.diffs import Diff, FileDiff, Hunk

__all__ = ["Changes", "Diff", "FileDiff", "Hunk", "Review"]


@dataclass(frozen=True)
class Review:
    title: str  # what is compared, in Markdown
    diff: Diff
    turn_id: str = ""  # what `/undo` and `/redo` take; empty for a branch
    is_undone: bool = False
    uncovered: tuple[tuple[str, str], ...] = ()  # the paths that changed but were not saved, each with the reason


class Changes(Protocol):
    """`path` keeps to one file or folder. A renamed file also needs its `old_path`, or it counts as new.

    A ClawError says why there is nothing to show.
    """

    async def of_turn(self, chat: Chat, turn_id: str = "", path: str = "", old_path: str = "") -> Review:
        """By default, of the last turn that changed anything and is not undone."""

    async def of_branch(self, chat: Chat, path: str = "", old_path: str = "") -> Review:
        """Everything since the branch's base, committed or not."""
