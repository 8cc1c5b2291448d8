"""Decides the terms that a sub-agent runs on: its agent, model, directory and limits."""

from pathlib import Path

from hub.api import (
    Agent,
    ClawError,
    Limits,
    Workspace,
    is_sandboxed,
    require_enforceable,
    resolve,
    traits_of,
)
from hub.api.subagents import SpawnOptions
from hub.features.subagents.managed import Managed
from hub.features.subagents.state import SavedState

MAX_TURNS = 10


def limits_of(agent: Agent) -> Limits:
    """An agent that only the sandbox holds to its access passes the sandbox on."""
    if is_sandboxed(agent, traits_of(agent)):
        return Limits.of_sandboxed(agent.settings)
    return Limits.of(agent.settings)


def as_executor(options: SpawnOptions, managed: Managed, parent: Agent) -> SpawnOptions:
    role = managed.executor
    fixed = {"agent": role.agent or parent.id, "model": role.model} if role.agent or role.model else {}
    if any(getattr(options, name) not in (None, value) for name, value in fixed.items()):
        raise ClawError("The owner has chosen the executors' agent and model. Name neither.")
    turns = min(filter(None, (options.max_turns, role.max_turns)), default=None)
    worktree = options.worktree or (managed.worktree and parent.settings.access == "full")
    return options.model_copy(update=fixed | {"max_turns": turns, "worktree": worktree})


def agent_for(workspace: Workspace, parent: Agent, options: SpawnOptions, executor: bool, in_project: bool) -> Agent:
    agent = resolve(workspace, options.agent or parent.id)
    limits = limits_of(parent)
    own = agent.settings
    if options.worktree and limits.access != "full":
        raise ClawError(f"A worktree changes the repository, and your access is {limits.access}.")
    default_turns = MAX_TURNS if "max_turns" in traits_of(agent).honours else None
    stays_home = _stays_home(parent, agent) and not (executor or in_project)
    changes = {
        "directory": str(agent.directory if stays_home else parent.directory),
        "model": options.model or (parent.settings.model if agent.id == parent.id and not executor else None),
        "maxTurns": min(filter(None, (options.max_turns, own.max_turns)), default=default_turns),
    }
    agent = agent.overlaid({key: value for key, value in changes.items() if value})
    agent = agent.within(limits).within(Limits(access=options.access))
    try:
        require_enforceable(agent, traits_of(agent))
    except ClawError as error:
        raise ClawError(f"{error} A sub-agent also has the access, approvals and sandbox of its parent.") from error
    return agent


def _stays_home(parent: Agent, child: Agent) -> bool:
    """A shell agent's commands are written for its own directory, but a confined parent has no say there."""
    limits = limits_of(parent)
    return child.settings.driver == "shell" and child.id != parent.id and not (limits.sandbox or limits.wrapper)


def require_reach(sender: Agent, child: Agent, state: SavedState) -> None:
    """A chat's agents share its sub-agents, but none gets to write in another's directory through one."""
    directory = state.worktree.origin if state.worktree else Path(state.overrides["directory"])
    if directory != sender.directory and not (directory == child.directory and _stays_home(sender, child)):
        raise ClawError("That sub-agent works in another folder than you do. Spawn a new one.")


def escapes_approval(parent: Agent, child: Agent) -> bool:
    """A shell command never asks, so a parent that has to ask could do through one what it may not do itself."""
    asks = parent.settings.driver != "shell" and parent.settings.approvals != "never"
    return asks and child.settings.driver == "shell" and not is_sandboxed(child, traits_of(child))
