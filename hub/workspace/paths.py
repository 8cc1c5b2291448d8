"""Finds the workspace and names its files. Every command imports this, so it stays small."""

import functools
import os
import re
from pathlib import Path

from hub.runtime.errors import ClawError, Invalid

DEFAULT = "default"
SECRETS = "secrets.json"
SOCKET = "hub.sock"
ID_RULE = "use 1 to 128 letters, digits, _ and -"


def is_id(value: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9_-]{1,128}", value) is not None


def check_id(kind: str, value: str) -> str:
    if not is_id(value):
        raise Invalid(f"{value[:140]!r} is not a valid {kind} id: {ID_RULE}.", {"id": ID_RULE})
    return value


@functools.lru_cache(maxsize=256)  # a turn asks for the same few paths many times, and they are slow to build
def _named(folder: Path, kind: str, name: str, *inside: str) -> Path:
    return folder.joinpath(check_id(kind, name), *inside)


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.home = self.root / ".clawmini"
        self.settings = self.home / "settings.json"
        self.secrets = self.home / SECRETS
        self.chats = self.home / "chats"
        self.agents = self.home / "agents"
        self.commands = self.home / "commands"
        self.templates = self.home / "templates"
        self.adapters = self.home / "adapters"
        self.state = self.home / "state"  # survives restarts, but is nothing to edit
        self.older_agents = self.state / "older-agents.json"  # those from before `auto`, until they are offered it
        self.deleted_chats = self.state / "deleted-chats"  # a file for each that was deleted while no hub ran
        self.run = self.home / "run"  # belongs to the running hub
        self.scratch = self.run / "scratch"  # emptied at each start
        self.hub_log = self.home / "hub.log"

    def path(self, written: str) -> Path:
        """A path from the settings: absolute, under `~`, or relative to the workspace."""
        return self.root / os.path.expanduser(written)

    def portable(self, folder: Path) -> str:
        """A folder as it is stored: from the root if it lies inside, so that the workspace can be moved."""
        return str(folder.relative_to(self.root) if folder.is_relative_to(self.root) else folder)

    def chat(self, chat_id: str) -> Path:
        return _named(self.chats, "chat", chat_id)

    def chat_log(self, chat_id: str) -> Path:
        return self.chat(chat_id) / "chat.jsonl"

    def chat_settings(self, chat_id: str) -> Path:
        return _named(self.chats, "chat", chat_id, "settings.json")

    def agent(self, agent_id: str) -> Path:
        return _named(self.agents, "agent", agent_id)

    def agent_settings(self, agent_id: str) -> Path:
        return _named(self.agents, "agent", agent_id, "settings.json")

    def agent_markdown(self, agent_id: str) -> Path:
        return self.agent(agent_id).with_suffix(".md")

    def session(self, agent_id: str, session_id: str) -> Path:
        return _named(self.agent(agent_id) / "sessions", "session", session_id, "settings.json")

    def adapter(self, name: str) -> Path:
        return self.adapters / check_id("adapter", name)


def locate(named: str | None) -> Workspace:
    """The workspace that is meant, which need not exist yet."""
    named = named or os.environ.get("CLAWMINI_WORKSPACE")
    if named:
        return Workspace(Path(named))
    here = Path.cwd()
    return Workspace(next((folder for folder in (here, *here.parents) if (folder / ".clawmini").is_dir()), here))


def find(named: str | None) -> Workspace:
    workspace = locate(named)
    if not workspace.home.is_dir():
        raise ClawError(f"There is no workspace at {workspace.root}. Run `clawmini setup` or `clawmini init` there.")
    return workspace
