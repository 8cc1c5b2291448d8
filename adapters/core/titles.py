"""What the owner calls a chat. Its id never changes, since sessions, jobs and buttons name it."""

from contextlib import suppress

from hub.api import ClawError, Workspace, chat_settings, quoted

KEY = "title"  # in the chat's settings
LONGEST = 40


def title_of(workspace: Workspace, chat_id: str) -> str:
    with suppress(ClawError):  # a chat with broken settings is still named
        return str((chat_settings(workspace, chat_id).model_extra or {}).get(KEY) or chat_id)[:LONGEST]
    return chat_id


def heading_of(workspace: Workspace, chat_id: str) -> str:
    """What goes before a message from a chat other than the one on screen."""
    return f"In {quoted(title_of(workspace, chat_id))}:\n\n"
