"""Resolves an agent's id to its settings: its own, laid over the workspace's `defaultAgent`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from hub.runtime.errors import ClawError, NotFound
from hub.workspace.files import Json, patched, read_front_matter
from hub.workspace.limits import Limits
from hub.workspace.paths import DEFAULT, Workspace, is_id
from hub.workspace.references import filled
from hub.workspace.schema import load, parse
from hub.workspace.settings import AgentSettings, settings

ECHO = 'cat "$CLAW_MESSAGE_FILE"'
BUILT_IN: dict[str, Json] = {
    "build": {"description": "Reads, edits and runs commands", "access": "full"},
    "plan": {"description": "Reads and plans; changes nothing", "access": "read-only", "maxTurns": 20},
    "explore": {"description": "Searches the files; changes nothing", "access": "search-only", "maxTurns": 15},
}
_PERSONAL = {"directory", "description", "color", "visible"}
_OF_THE_CLI = {"driver", "program", "model", "effort", "temperature", "maxTurns", "replay", "state", "cannotAsk"}


@dataclass(frozen=True)
class Agent:
    id: str
    settings: AgentSettings
    directory: Path

    @property
    def cli(self) -> str:
        """Such as "acp gemini", since one driver can serve several programs."""
        return " ".join([self.settings.driver, *(Path(name).name for name in self.settings.program[:1])])

    def overlaid(self, changes: Json) -> Self:
        return replace(self, settings=parse(AgentSettings, overlay(self.settings.to_json(), changes)))

    def running(self, command: str) -> Self:
        """One shell command in this agent's place, with its folder, variables and limits."""
        names = {"env", "hosts", "read", "timeout_ms", *Limits.model_fields}
        kept = self.settings.model_dump(include=names, by_alias=True)
        return replace(self, settings=parse(AgentSettings, kept | {"commands": {"new": command}}))

    def within(self, limits: Limits | None) -> Self:
        return replace(self, settings=limits.narrow(self.settings)) if limits else self


def overlay(base: Json, top: Json) -> Json:
    if top.get("commands", {}).get("new"):
        top = {"driver": "shell"} | top
    current = base.get("driver", "shell")
    if top.get("driver", current) != current or "program" in top:
        # One CLI's model name means nothing to another.
        base = {key: value for key, value in base.items() if key not in _OF_THE_CLI} | {"driver": current}
    return base | top | {key: base.get(key, {}) | top.get(key, {}) for key in ("commands", "env")}


def impersonal(agent: Json) -> Json:
    """The settings that another agent may inherit."""
    return {key: value for key, value in agent.items() if key not in _PERSONAL}


def stored_ids(workspace: Workspace) -> list[str]:
    names = {path.parent.name for path in workspace.agents.glob("*/settings.json")}
    names |= {path.stem for path in workspace.agents.glob("*.md")}
    return sorted(filter(is_id, names))


def agent_ids(workspace: Workspace) -> list[str]:
    return list(dict.fromkeys((DEFAULT, *stored_ids(workspace), *BUILT_IN)))


def stored(workspace: Workspace, agent_id: str) -> Json | None:
    """What the agent's own files say, or None if it has none. `settings.json` wins over the Markdown file."""
    markdown = workspace.agent_markdown(agent_id)
    file = workspace.agent_settings(agent_id)
    own = _from_markdown(markdown) if markdown.is_file() else None
    if file.exists():
        return patched(own or {}, load(AgentSettings, file).to_json())
    return own


def is_role(workspace: Workspace, agent_id: str) -> bool:
    """A built-in or Markdown agent has no project of its own. It runs on the main agent's CLI, in its folder."""
    return agent_id in BUILT_IN or (agent_id != DEFAULT and workspace.agent_markdown(agent_id).is_file())


def resolve(workspace: Workspace, agent_id: str) -> Agent:
    own = stored(workspace, agent_id)
    if is_role(workspace, agent_id):
        host = main_agent(workspace)
        base = host.settings.to_json()
        home = host.directory
        own = BUILT_IN.get(agent_id, {}) | (own or {})
    elif own is not None or agent_id == DEFAULT:
        base = settings(workspace).default_agent.to_json()
        home = workspace.root if agent_id == DEFAULT else workspace.root / agent_id
    else:
        raise NotFound(f'There is no agent "{agent_id}". The agents are: {", ".join(agent_ids(workspace))}.')
    if agent_id != DEFAULT:
        base = impersonal(base)
    merged = parse(AgentSettings, _with_values(workspace, overlay(base, own or {})))
    directory = workspace.path(merged.directory) if merged.directory else home
    return Agent(agent_id, merged, directory)


def _with_values(workspace: Workspace, agent: Json) -> Json:
    """An agent's or a fallback's settings, with what the references in `env` stand for."""
    agent = dict(agent)
    if "env" in agent:
        agent["env"] = {name: filled(value, workspace.secrets) for name, value in agent["env"].items()}
    if "fallbacks" in agent:
        agent["fallbacks"] = [_with_values(workspace, fallback) for fallback in agent["fallbacks"]]
    return agent


def is_echo(agent: Agent) -> bool:
    return agent.settings.driver == "shell" and agent.settings.commands.new == ECHO


def main_agent(workspace: Workspace) -> Agent:
    """The default agent or, while that only echoes, one that runs a real CLI: that of new chats, or else the first."""
    default = resolve(workspace, DEFAULT)
    if is_echo(default):
        for name in (settings(workspace).chats.default_agent, *stored_ids(workspace)):
            if not is_role(workspace, name) and _runs_a_cli(workspace.agent_settings(name)):
                return resolve(workspace, name)
    return default


def _runs_a_cli(path: Path) -> bool:
    try:
        return load(AgentSettings, path).runs_a_cli
    except ClawError:  # a broken agent stops only itself
        return False


def _from_markdown(path: Path) -> Json:
    fields, body = read_front_matter(path)
    return parse(AgentSettings, fields, path).to_json() | ({"prompt": body} if body else {})
