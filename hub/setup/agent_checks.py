"""`doctor`'s checks that each agent could start. None is run."""

import os
import re
import shlex
from collections.abc import AsyncIterator
from pathlib import Path

from hub.api.checks import Finding
from hub.drivers.confinement import is_sandboxed, require_enforceable
from hub.drivers.registry import traits_of
from hub.runtime.errors import ClawError
from hub.setup.probes import probe, sandbox_trouble
from hub.setup.units import installed
from hub.workspace import templates
from hub.workspace.agents import Agent, is_echo, resolve, stored_ids
from hub.workspace.paths import DEFAULT, Workspace
from hub.workspace.references import require_filled
from hub.workspace.schema import load
from hub.workspace.settings import AgentSettings


async def agents(workspace: Workspace) -> AsyncIterator[Finding]:
    unit = installed(workspace)
    service_env = unit.environment() if unit else {}
    confined = []
    for agent_id in dict.fromkeys((DEFAULT, *stored_ids(workspace))):
        try:
            agent = resolve(workspace, agent_id)
            if is_sandboxed(agent, traits_of(agent)):
                confined.append(agent_id)
            kept = {f"${{env:{name}}}" for name in service_env}
            require_filled(
                {name: value for name, value in agent.settings.env.items() if value not in kept}, workspace.secrets
            )
            yield Finding(f"agent {agent_id}", await _examine(agent, service_env.get("PATH")))
        except ClawError as error:
            yield Finding(f"agent {agent_id}", str(error), fault=True)
    trouble = await sandbox_trouble()
    users = f"It confines: {', '.join(confined)}." if confined else "No agent is set to use it."
    yield Finding("sandbox", f"{trouble or 'It works.'} {users}", fault=bool(trouble and confined))


async def _examine(agent: Agent, service_path: str | None) -> str:
    settings = agent.settings
    traits = traits_of(agent)
    if is_echo(agent):
        return "It only echoes. `clawmini setup` chooses a real one."
    if settings.driver == "shell" and not settings.commands.new:
        if agent.id == DEFAULT:  # named agents may bring their own
            return "It has no command of its own."
        raise ClawError(f'Agent "{agent.id}" has nothing to run. Give it "commands.new" or a "driver".')
    if not agent.directory.is_dir():
        raise ClawError(f'The folder of agent "{agent.id}", {agent.directory}, is gone. Create it, or change it.')
    require_enforceable(agent, traits)
    program = _program(agent)
    if not program:
        return "It runs a shell command."
    search_path = settings.env.get("PATH") or service_path or os.environ.get("PATH", "")
    found = await _locate(program, agent, search_path)
    missing = _interpreter(agent.directory / found) if found else program
    if found and (not missing or await _locate(missing, agent, search_path)):
        return f"It runs {found}."
    fix = f"Install it with `{traits.install}`" if traits.install and missing == traits.program else "Install it"
    if service_path:
        fix += ", then run `clawmini service install` from a shell that finds it"
    whose = "the service's PATH" if search_path == service_path else "PATH"
    raise ClawError(f'Agent "{agent.id}" needs `{missing}`, which is not on {whose} ({search_path}). {fix}.')


def cli_presets() -> dict[str, AgentSettings]:
    """The built-in templates that run a CLI. One that is a shell command is named after its program."""
    presets = {path.parent.name: load(AgentSettings, path) for path in templates.BUILT_IN.glob("*/settings.json")}
    return {name: preset for name, preset in presets.items() if preset.driver != "shell" or preset.commands.new}


def _program(agent: Agent) -> str:
    """What has to be on this machine. Of a shell command, only a plain first word is certain."""
    wrapper = agent.settings.wrapper
    if wrapper:
        return next(iter(shlex.split(wrapper) if isinstance(wrapper, str) else wrapper), "")
    program = traits_of(agent).program
    command = agent.settings.commands.new
    if program or not command:
        return program
    word = re.match(r"\s*(?:exec\s+)?([\w./+-]+)(?:\s|$)", command)
    if word and word[1] != "clawmini-lite":
        return word[1]
    return next((name for name, preset in cli_presets().items() if preset.commands.new == command), "")


async def _locate(program: str, agent: Agent, search_path: str) -> str:
    """As the shell would, which knows its own built-ins."""
    done = await probe(["/bin/sh", "-c", 'command -v -- "$1"', "sh", program], agent.directory, {"PATH": search_path})
    return "" if done.exit_code else done.stdout.text.strip()


def _interpreter(script: Path) -> str:
    """Such as the `node` of a CLI that npm installed."""
    if not script.is_file():
        return ""
    with script.open("rb") as file:
        line = re.match(rb"#!\s*(?:\S*/env +(?:-S +)?)?(\S+)", file.read(512))
    return os.fsdecode(line[1]) if line else ""
