"""For chats that have a folder: their branches, and the sessions that the CLIs keep there."""

from hub.drivers.stored_sessions.lookup import every_store, session_named, store_of
from hub.git.branches import Branch, Branches, Incoming
from hub.git.repository import Repository, clone, create
from hub.git.worktrees import FOLDER as WORKTREES
from hub.workspace import sessions
from hub.workspace.agents import is_echo

__all__ = [
    "WORKTREES", "Branch", "Branches", "Incoming", "Repository", "clone", "create", "every_store", "is_echo",
    "session_named", "sessions", "store_of",
]  # fmt: skip
