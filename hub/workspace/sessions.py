"""A session's file holds what an agent needs to resume its conversation."""

import contextlib
import hashlib
import time
from pathlib import Path

from hub.runtime.errors import ClawError
from hub.workspace.agents import Agent
from hub.workspace.files import editing, patch_json, write_json
from hub.workspace.paths import Workspace
from hub.workspace.schema import Env, Model, load
from hub.workspace.settings import chat_settings

HANDOFF_SECONDS = 12 * 3600


class Session(Model):
    env: Env = {}
    directory: str | None = None
    driver: str | None = None
    totals: dict[str, float] = {}  # the CLI's running totals after the last turn
    lost: bool = False  # whatever starts it again is owed the conversation so far
    shared: bool = False  # a terminal began it or was handed it, and so may open it
    handed_off_at: float = 0

    @property
    def is_handed_off(self) -> bool:
        """For this long no process of the hub's holds it between turns, so each side sees what the other did."""
        return time.time() - self.handed_off_at < HANDOFF_SECONDS

    @property
    def native_id(self) -> str | None:
        """The CLI's own id for it."""
        return self.env.get("SESSION_ID")

    def fits(self, agent: Agent) -> bool:
        """An id made by another CLI or in another folder must not be resumed."""
        same = self.directory in (None, str(agent.directory)) and (self.driver or "shell") == agent.cli
        return same and not self.lost


def current_session(workspace: Workspace, chat_id: str, agent_id: str) -> str:
    return chat_settings(workspace, chat_id).sessions.get(agent_id, chat_id)


def stand_in_id(agent_id: str, session_id: str) -> str:
    """The session in which another CLI carries on this one, apart from its own work."""
    return f"for-{_digest(session_id)}-{_digest(agent_id)}"


def stand_ins(workspace: Workspace, session_id: str) -> list[Path]:
    """The folders of the sessions that have stood in for one with this id."""
    return list(workspace.agents.glob(f"*/sessions/for-{_digest(session_id)}-*"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def read_session(workspace: Workspace, agent_id: str, session_id: str) -> Session | None:
    path = workspace.session(agent_id, session_id)
    return load(Session, path) if path.exists() else None


def save_session(
    workspace: Workspace, agent: Agent, session_id: str, native_id: str | None, totals: dict[str, float]
) -> None:
    with editing(workspace.session(agent.id, session_id)) as session:
        session["env"] = session.get("env", {}) | ({"SESSION_ID": native_id} if native_id else {})
        session.update(directory=str(agent.directory), driver=agent.cli)
        session.pop("lost", None)
        if totals:
            session["totals"] = totals


def forget_session(workspace: Workspace, agent_id: str, session_id: str) -> None:
    write_json(workspace.session(agent_id, session_id), {"lost": True})


def of_agent(workspace: Workspace, agent_id: str) -> dict[str, Session]:
    """By id."""
    found = {}
    for path in workspace.agent(agent_id).glob("sessions/*/settings.json"):
        with contextlib.suppress(ClawError):  # a broken one says so when it is used
            found[path.parent.name] = load(Session, path)
    return found


def adopt(workspace: Workspace, agent: Agent, session_id: str, native_id: str, totals: dict[str, float]) -> None:
    """Make a session of the hub's out of one that a terminal began."""
    session = {"env": {"SESSION_ID": native_id}, "directory": str(agent.directory), "driver": agent.cli}
    write_json(workspace.session(agent.id, session_id), session | {"shared": True, "totals": totals})


def hand_off(workspace: Workspace, agent_id: str, session_id: str) -> None:
    patch_json(workspace.session(agent_id, session_id), {"shared": True, "handedOffAt": time.time()})


def note_totals(workspace: Workspace, agent_id: str, session_id: str, totals: dict[str, float]) -> None:
    patch_json(workspace.session(agent_id, session_id), {"totals": totals})


def continue_in_fork(workspace: Workspace, agent_id: str, session_id: str, native_id: str) -> None:
    changes = {"env": {"SESSION_ID": native_id}, "shared": None, "handedOffAt": None}
    patch_json(workspace.session(agent_id, session_id), changes)
