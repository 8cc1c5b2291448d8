"""Adds, changes, describes and deletes agents, for the CLI and the web alike. These wait for the disk."""

import shutil
from collections.abc import Callable

from hub.runtime.errors import ClawError, Conflict, NotFound
from hub.workspace import templates
from hub.workspace.agents import BUILT_IN, impersonal, is_echo, main_agent, overlay, resolve, stored, stored_ids
from hub.workspace.files import Json, patch_json, patched, storing, write_json
from hub.workspace.paths import DEFAULT, Workspace
from hub.workspace.schema import load, parse
from hub.workspace.secret_store import dropping_unused, without_secrets
from hub.workspace.settings import AgentSettings, settings


def add_agent(
    workspace: Workspace,
    agent_id: str,
    given: Json,
    template: str | None = None,
    complete: Callable[[AgentSettings], Json] = lambda settings: {},
) -> list[str]:
    """Returns remarks for the user. `complete` sees what the settings come to, and returns keys to add."""
    file = workspace.agent_settings(agent_id)
    if agent_id in stored_ids(workspace):
        raise Conflict(f'There is already an agent "{agent_id}". Use `clawmini agents update` to change it.')
    settings(workspace)  # a broken file is reported before anything is made
    source = templates.find_template(workspace, template) if template else None
    preset = load(AgentSettings, source / "settings.json").to_json() if source else {}
    remarks = []
    if directory := preset.pop("directory", None):
        remarks.append(f'The template\'s "directory" ({directory}) is ignored.')
    built_in = source is not None and source.parent == templates.BUILT_IN
    if built_in and not preset.keys() & {"driver", "commands"}:  # a template for any CLI takes the workspace's
        host = main_agent(workspace)
        preset = impersonal(stored(workspace, host.id) or {}) | preset
        if is_echo(host):
            remarks.append('It only echoes, since no agent has a CLI yet. Set its "driver", such as "claude".')
    own = {key: value for key, value in overlay(preset, parse(AgentSettings, given).to_json()).items() if value != {}}
    own |= complete(parse(AgentSettings, overlay(settings(workspace).default_agent.to_json(), own)))
    write_json(file, without_secrets(workspace, file, own))
    try:
        with templates.furnished(resolve(workspace, agent_id).directory, source):
            if built_in and not is_echo(resolve(workspace, agent_id)):
                remarks += _replace_echo(workspace, agent_id)
    except BaseException:
        with dropping_unused(workspace):
            file.unlink()
        if not any(file.parent.iterdir()):
            file.parent.rmdir()
        raise
    return remarks


def _replace_echo(workspace: Workspace, agent_id: str) -> list[str]:
    """A newcomer's first real agent takes over from the echo, so that adding it is all it takes."""
    if settings(workspace).chats.default_agent != DEFAULT or not is_echo(resolve(workspace, DEFAULT)):
        return []
    patch_json(workspace.settings, {"chats": {"defaultAgent": agent_id}})
    return [f'Chats that have not chosen an agent only echoed, so they now talk to "{agent_id}".']


def update_agent(workspace: Workspace, agent_id: str, changes: Json) -> None:
    """Keys that are not given stay, in `env` and `commands` too. None removes a key."""
    resolve(workspace, agent_id)
    parse(AgentSettings, patched({}, changes))
    if changes.get("directory"):
        directory = workspace.path(str(changes["directory"]))
        with storing(directory):
            directory.mkdir(parents=True, exist_ok=True)
    file = workspace.agent_settings(agent_id)
    with dropping_unused(workspace):
        patch_json(file, without_secrets(workspace, file, changes))


def delete_agent(workspace: Workspace, agent_id: str) -> None:
    """Its settings and sessions go. Its working directory stays."""
    folder = workspace.agent(agent_id)
    if agent_id not in stored_ids(workspace):
        if agent_id == DEFAULT or agent_id in BUILT_IN:
            raise ClawError(f'"{agent_id}" is built in.')
        raise NotFound(f'There is no agent "{agent_id}".')
    if settings(workspace).chats.default_agent == agent_id:
        patch_json(workspace.settings, {"chats": {"defaultAgent": None}})
    with dropping_unused(workspace), storing(folder):
        workspace.agent_markdown(agent_id).unlink(missing_ok=True)
        if folder.is_dir():
            shutil.rmtree(folder)


def describe_agent(workspace: Workspace, agent_id: str) -> Json:
    """What its own files say, with the names in `env` but never the values, and what that comes to."""
    agent = resolve(workspace, agent_id)
    own = stored(workspace, agent_id)
    shown = _without_env(own or {}) | {"fallbacks": list(map(_without_env, (own or {}).get("fallbacks", ())))}
    fields = {"driver", "model", "access", "approvals", "sandbox", "description", "color", "visible", "max_turns"}
    effective = agent.settings.model_dump(by_alias=True, include=fields)
    effective |= {"cli": agent.cli, "directory": str(agent.directory)}
    return shown | {"id": agent_id, "builtIn": own is None, "effective": effective}


def _without_env(agent: Json) -> Json:
    return {key: value for key, value in agent.items() if key != "env"} | {"envKeys": sorted(agent.get("env", ()))}


def describe_agents(workspace: Workspace, ids: list[str]) -> list[Json]:
    """A broken agent is listed with its `error`."""
    found = []
    for agent_id in ids:
        try:
            found.append(describe_agent(workspace, agent_id))
        except ClawError as error:
            found.append({"id": agent_id, "error": str(error)})
    return found
