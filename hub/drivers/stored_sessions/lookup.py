"""Finds an agent's store, and makes a session that is in it one of the hub's."""

import pkgutil
import re
import uuid
from typing import TYPE_CHECKING

from hub.runtime.errors import ClawError
from hub.workspace import sessions
from hub.workspace.agents import Agent
from hub.workspace.paths import Workspace, check_id

if TYPE_CHECKING:
    from hub.drivers.stored_sessions.store import Store

_STORES = {  # each is loaded when it is needed
    "claude": "claude:ClaudeStore",
    "codex": "codex:CodexStore",
    "pi": "pi:PiStore",
    "acp opencode": "opencode:OpencodeStore",
}
_NATIVE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_\w+")


def store_of(agent: Agent) -> "Store | None":
    """None if the hub can't read its CLI's sessions. Behind a wrapper they may be on another machine."""
    name = _STORES.get(agent.cli) or _STORES.get(agent.settings.driver)
    if not name or agent.settings.wrapper:
        return None
    store: Store = pkgutil.resolve_name(f"{__package__}.{name}")(agent)
    return store


def every_store(like: Agent) -> "list[Store]":
    """One for each CLI, whether or not an agent runs it."""
    return [pkgutil.resolve_name(f"{__package__}.{name}")(like) for name in _STORES.values()]


def session_named(workspace: Workspace, agent: Agent, name: str) -> str:
    """The hub's session for a name, which may be the CLI's own id for one. This reads the disk."""
    if sessions.read_session(workspace, agent.id, check_id("session", name)):
        return name
    for session_id, session in sessions.of_agent(workspace, agent.id).items():
        if session.native_id == name and session.fits(agent):
            return session_id
    store = store_of(agent) if _NATIVE_ID.fullmatch(name) else None
    stored = store.find(name) if store else None
    if not (store and stored):
        return name
    if stored.directory != agent.directory.resolve():
        raise ClawError(
            f"That session was begun in {stored.directory}, and this chat works in {agent.directory}. "
            "Open that folder with /project, or with `clawmini chats add -d`, and continue it there."
        )
    session_id = str(uuid.uuid4())
    sessions.adopt(workspace, agent, session_id, stored.id, store.totals(stored))
    return session_id
