"""Decides whether an agent's limits can be enforced, and puts its command inside them."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from hub.drivers.contract import Setup, Traits
from hub.drivers.registry import traits_of
from hub.processes.launcher import ProgramMissing
from hub.runtime.errors import ClawError
from hub.sandbox import placeholders, protected
from hub.sandbox.bubblewrap import Layout, bubblewrap, sandboxed
from hub.workspace.agents import Agent
from hub.workspace.files import storing
from hub.workspace.paths import Workspace
from hub.workspace.schema import Model, parse


class _Declared(Model):
    """What an agent's settings say of a CLI that no driver knows."""

    state: list[str] = []
    cannot_ask: bool = False


def is_sandboxed(agent: Agent, traits: Traits) -> bool:
    return agent.settings.sandbox or agent.settings.access not in traits.enforces


def shows_clawmini(setup: Setup, *folders: Path) -> bool:
    """Whether a search of these folders, or else of the agent's directory, would pass through `.clawmini`."""
    above = protected.real(setup.workspace.home).parents
    named = map(protected.real, folders or [setup.agent.directory])
    return not is_sandboxed(setup.agent, setup.traits) and any(folder in above for folder in named)


def require_enforceable(agent: Agent, traits: Traits) -> None:
    settings = agent.settings
    unasked = traits.unasked or (settings.driver == "shell" and _declared(agent).cannot_ask)
    must_ask = unasked and settings.approvals != "never" and settings.access == "full"
    refused = f'Agent "{agent.id}" was not started.'
    if not is_sandboxed(agent, traits):
        if must_ask:
            raise ClawError(
                f"{refused} Its CLI runs commands and edits files without asking. In its settings, set "
                '"sandbox": true to confine it, or "approvals": "never" to accept that.'
            )
        return
    try:
        bubblewrap()
    except ClawError as error:
        if not settings.sandbox:
            refused += f' Its CLI can\'t be held to "{settings.access}" access without the sandbox.'
        way_out = ' To run it unconfined, set "sandbox": false and "approvals": "never".' if must_ask else ""
        raise ClawError(f"{refused} {error}{way_out}") from error


def confine(setup: Setup, argv: Sequence[str]) -> list[str]:
    """The command that runs an agent's own process. This reads the disk, so call it in a thread."""
    agent, workspace = setup.agent, setup.workspace
    if not is_sandboxed(agent, setup.traits):
        return _wrapped(agent, argv)
    search_path = setup.env.get("PATH", os.environ.get("PATH", ""))
    if os.sep not in argv[0] and not agent.settings.wrapper and not shutil.which(argv[0], path=search_path):
        raise ProgramMissing(f"`{argv[0]}` was not found on the hub's PATH ({search_path}).")
    state = [located(setup, path) for path in (*setup.traits.state, *_declared(agent).state)]
    writable, guarded = _reach(workspace, agent)
    private = [folder / name for folder in state for name in protected.PRIVATE_IN_STATE.get(folder.name, ())]
    guarded += _prepare(state, private)
    writable += filter(Path.exists, state)
    layout = Layout(agent.directory, writable, guarded, [workspace.run / "bin", setup.scratch], search_path, private)
    return _wrapped(agent, sandboxed(workspace, layout, argv))


def confine_command(
    workspace: Workspace, agent: Agent, argv: Sequence[str], writable: Sequence[Path] = ()
) -> list[str]:
    """For what the hub runs in an agent's directory, such as git, which obeys files that the agent wrote.

    `writable` names more folders, which must exist: the one that a worktree is added to or removed from.
    """
    if not is_sandboxed(agent, traits_of(agent)):
        return _wrapped(agent, argv)
    own, guarded = _reach(workspace, agent, writable)
    layout = Layout(agent.directory, [*own, *writable], guarded, [], os.environ.get("PATH", ""))
    return _wrapped(agent, sandboxed(workspace, layout, argv))


def located(setup: Setup, path: str) -> Path:
    """A path as the agent's process reads it, which may have a HOME of its own."""
    home = Path(setup.env.get("HOME") or Path.home())
    return home / path[2:] if path.startswith("~/") else setup.agent.directory / path


def _declared(agent: Agent) -> _Declared:
    return parse(_Declared, agent.settings.model_extra or {}, f'The settings of agent "{agent.id}"')


def _wrapped(agent: Agent, argv: Sequence[str]) -> list[str]:
    wrapper = agent.settings.wrapper
    try:
        prefix = shlex.split(wrapper) if isinstance(wrapper, str) else wrapper
    except ValueError as error:
        raise ClawError(f'The "wrapper" of agent "{agent.id}" is not a valid command: {error}.') from error
    # ssh joins its arguments with spaces, and hands them to a shell.
    return [*prefix, shlex.join(argv)] if prefix and os.path.basename(prefix[0]) == "ssh" else [*prefix, *argv]


def _reach(workspace: Workspace, agent: Agent, managed: Sequence[Path] = ()) -> tuple[list[Path], list[Path]]:
    """What is writable, and what stays read-only in it. Worktrees under `managed` are left free to be removed."""
    directory = protected.real(agent.directory)
    guarded = [*protected.scripts(workspace, agent), *protected.standing(directory)]
    if agent.settings.access != "full":
        return [], guarded
    admin = protected.worktree_admin(directory)
    writable = [directory, admin.parent.parent] if admin else [directory]
    repositories = protected.git_folders(writable)
    guarded += [*protected.git_files(repositories), *protected.neighbours(workspace)]
    guarded += [directory / name for name in (".clawmini", ".git") if directory / name not in repositories]
    for link in (link for git in repositories for link in git.glob("worktrees/*/gitdir")):
        marker = protected.real(link.parent / link.read_text(errors="replace").strip())
        if not any(marker.is_relative_to(protected.real(folder)) for folder in managed):
            guarded += [*protected.worktree_files(link.parent), *filter(Path.exists, [marker])]
        elif marker in guarded:
            guarded.remove(marker)
    return writable, guarded


def _prepare(state: Sequence[Path], private: Sequence[Path]) -> list[Path]:
    """Creates a CLI's state folders and the settings in them, for good: other workspaces mount them too."""
    guarded = []
    for folder in state:
        with storing(folder):
            if not folder.suffix:
                placeholders.make(str(folder), None)
            for path in (*protected.in_state(folder), *(one for one in private if one.parent == folder)):
                placeholders.make(str(path), {"": None, ".json": "{}\n"}.get(path.suffix, ""))
                guarded.append(path)
    return guarded
