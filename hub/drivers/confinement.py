"""Decides whether an agent's limits can be enforced, and puts its command inside them."""

import asyncio
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field

from hub.drivers.contract import Setup, Traits
from hub.drivers.needs import Needs, needs_of
from hub.drivers.registry import traits_of
from hub.processes.launcher import ExactEnvironment, ProgramMissing, inherited
from hub.runtime.errors import ClawError
from hub.sandbox import environment, layout, protected
from hub.sandbox.bubblewrap import bubblewrap, sandboxed
from hub.sandbox.hosts import Host, Policy, is_loopback
from hub.workspace.agents import Agent
from hub.workspace.paths import Workspace
from hub.workspace.schema import Model, parse
from hub.workspace.secret_values import own_key_names

if TYPE_CHECKING:
    from hub.sandbox.gate import Gate


class _Declared(Model):
    """What an agent's settings say to the sandbox."""

    state: list[str] = []  # more to write
    read: list[str] = []  # more to read
    ports: list[Annotated[int, Field(ge=1024, le=65535)]] = []  # that it serves


@dataclass(frozen=True)
class Command:
    """What to start. Its gate is open inside a `with` block."""

    argv: list[str]
    env: Mapping[str, str]
    gate: "Gate | None" = None

    def __enter__(self) -> Self:
        if self.gate:
            self.gate.open()
        return self

    def __exit__(self, *_: object) -> None:
        if self.gate:
            self.gate.close()


def is_sandboxed(agent: Agent, traits: Traits) -> bool:
    return agent.settings.sandbox or agent.settings.access not in traits.enforces


def shows_clawmini(setup: Setup, *folders: Path) -> bool:
    """Whether a search of these folders, or else of the agent's directory, would pass through `.clawmini`."""
    above = protected.real(setup.workspace.home).parents
    named = map(protected.real, folders or [setup.agent.directory])
    return not is_sandboxed(setup.agent, setup.traits) and any(folder in above for folder in named)


def require_enforceable(agent: Agent, traits: Traits) -> None:
    settings = agent.settings
    unasked = traits.unasked or (settings.driver == "shell" and settings.cannot_ask)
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


async def confined(setup: Setup, argv: Sequence[str], env: Mapping[str, str]) -> Command:
    """An agent's own process, inside its limits. `env` is what it gets beside the hub's variables."""
    return await asyncio.to_thread(_confined, setup, argv, env)


def _confined(setup: Setup, argv: Sequence[str], env: Mapping[str, str]) -> Command:
    agent = setup.agent
    is_walled = is_sandboxed(agent, setup.traits)
    withheld = own_key_names(setup.workspace)
    if not (is_walled or withheld):
        return Command(_wrapped(agent, argv), env)

    declared = _declared(agent)
    state = [located(setup, path) for path in setup.traits.state]
    needs = needs_of(setup, state, os.environ | env, is_cli=agent.settings.cannot_ask)
    hubs = environment.allowed(needs.variables) if is_walled else inherited()
    kept = {name: value for name, value in hubs.items() if name not in withheld}
    keys = {name: os.environ[name] for name in needs.keys if name in os.environ}
    exact = ExactEnvironment(kept | keys | dict(env))
    if not is_walled:
        return Command(_wrapped(agent, argv), exact)

    from hub.sandbox.gate import INSIDE  # a hub without a sandbox does not load the gate

    search_path = exact.get("PATH", "")
    if os.sep not in argv[0] and not agent.settings.wrapper and not shutil.which(argv[0], path=search_path):
        raise ProgramMissing(f"`{argv[0]}` was not found on the hub's PATH ({search_path}).")

    walls = layout.of_agent(setup.workspace, agent, exact)
    for folder in state:
        layout.add_state(walls, folder, needs.state_name or folder.name, is_hidden=folder in needs.hidden)
    for folder in _named(setup, declared.state):
        layout.add_state(walls, folder, folder.name)
    layout.keep_search_path(walls, located(setup, "~"), search_path)
    layout.add_folders(walls, needs.shared)
    walls.readable += [setup.workspace.run / "bin", setup.scratch, INSIDE, *needs.readable]
    walls.readable += _named(setup, declared.read)
    walls.hidden += needs.hidden
    walls.hidden_patterns += needs.hidden_patterns
    walls.writable += filter(Path.is_file, needs.logins)
    walls.own += needs.own
    walls.sessions = needs.sessions
    walls.exchange = needs.exchange
    walls.copies |= needs.copies
    exact.update(needs.env)
    gate = _gate(setup, needs, exact)
    inside = gate.command([*argv, *needs.arguments])
    return Command(_wrapped(agent, sandboxed(setup.workspace, walls, inside, setup.scratch)), exact, gate)


def _gate(setup: Setup, needs: Needs, env: dict[str, str]) -> "Gate":
    """`clawmini-lite` uses no proxy, so `env` gets a loopback address for the hub if it has another."""
    from hub.sandbox.gate import Gate, loopback_forwards

    policy = Policy(
        named=[*map(Host.parse, setup.agent.settings.hosts), *needs.configured],
        public=[Host(name, 443) for name in needs.hosts],
        telemetry=[Host(name) for name in needs.telemetry],
        ask=setup.may_connect,
    )
    forwards = loopback_forwards(policy)
    if "CLAW_API_URL" in env:
        api = Host.parse(env["CLAW_API_URL"])
        forwards |= loopback_forwards(replace(policy, named=[api]))
        if api.port and not is_loopback(api.name) and urlsplit(env["CLAW_API_URL"]).scheme == "http":
            forwards["127.0.0.1", api.port] = (api.name, api.port)
            env["CLAW_API_URL"] = f"http://127.0.0.1:{api.port}"
    owners = os.environ | env
    for name in [name for name in env if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
        del env[name]  # the gate uses it, and it may hold a password
    return Gate(setup.scratch, policy, forwards, _declared(setup.agent).ports, owners)


def confine_command(
    workspace: Workspace, agent: Agent, argv: Sequence[str], writable: Sequence[Path] = ()
) -> list[str]:
    """For what the hub runs in an agent's directory, such as git, which obeys files that the agent wrote.

    It has no network. `writable` names more folders, which must exist: the one that a worktree is added to or removed
    from. This reads the disk, so call it in a thread.
    """
    if not is_sandboxed(agent, traits_of(agent)):
        return _wrapped(agent, argv)
    walls = layout.of_agent(workspace, agent, environment.allowed(), writable)
    walls.readable += layout.enclosing_repositories(agent.directory)
    return _wrapped(agent, [*environment.unsetting_the_rest(), *sandboxed(workspace, walls, argv)])


def _named(setup: Setup, names: Sequence[str]) -> list[Path]:
    """The folders of `read` or `state`. The agent could make one in its own directory lead anywhere."""
    directory = protected.real(setup.agent.directory)
    paths = [located(setup, name) for name in names]
    for path in paths:
        is_replaceable = any(link.is_relative_to(directory) for link in protected.links_to(path))
        if is_replaceable and not protected.real(path).is_relative_to(directory):
            raise ClawError(f'{path} is a link that agent "{setup.agent.id}" could change. Name its target instead.')
    return paths


def located(setup: Setup, path: str) -> Path:
    """A path as the agent's process reads it, which may have a HOME of its own."""
    home = Path(setup.env.get("HOME") or Path.home())
    return home / path[2:] if f"{path}/".startswith("~/") else setup.agent.directory / path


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
