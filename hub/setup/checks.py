"""`doctor`'s checks of the workspace, the service and the running hub."""

import os
import shlex
import socket
import stat
from collections.abc import AsyncIterator

from hub.api.checks import Finding
from hub.control import client
from hub.runtime.errors import ClawError
from hub.setup import service_limits
from hub.setup.probes import probe
from hub.setup.units import Launchd, Systemd, installed
from hub.workspace import chats, dates
from hub.workspace.agents import agent_ids
from hub.workspace.paths import Workspace
from hub.workspace.references import stored_secrets
from hub.workspace.secret_store import secrets_in, shared_files
from hub.workspace.settings import chat_settings, settings

_HUB_SECONDS = 10


async def settings_files(workspace: Workspace) -> AsyncIterator[Finding]:
    settings(workspace)
    yield Finding("settings", f"{workspace.settings} is valid.")
    known = agent_ids(workspace)
    for chat_id in chats.ids(workspace):
        try:
            agent_id = chat_settings(workspace, chat_id).default_agent
            if agent_id not in known:
                raise ClawError(f'The chat "{chat_id}" talks to "{agent_id}", which is gone. Send /agent there.')
        except ClawError as error:
            yield Finding(f"chat {chat_id}", str(error), fault=True)
    dates.load_locale(settings(workspace).locale)


async def secrets_out_of_git(workspace: Workspace) -> AsyncIterator[Finding]:
    stored_secrets(workspace.secrets)
    for file in shared_files(workspace):
        names = ", ".join(secrets_in(file))
        if names:
            text = f"Git would take {names} in {file}. A running hub moves such values to {workspace.secrets.name}."
            yield Finding("secrets", text, fault=True)


async def permissions(workspace: Workspace) -> AsyncIterator[Finding]:
    secrets = [*workspace.adapters.glob("*/config.json"), *workspace.home.glob("web-token")]
    secrets += filter(os.path.exists, [workspace.secrets])
    exposed = [path for path in (workspace.home, *secrets) if stat.S_IMODE(path.stat().st_mode) & 0o077]
    for path in exposed:
        fix = shlex.join(["chmod", "700" if path.is_dir() else "600", str(path)])
        yield Finding("permissions", f"{path.name} is not private. Run `{fix}`.", fault=True)
    if not os.access(workspace.home, os.W_OK):
        yield Finding("permissions", f"You can't write to {workspace.home}. Run clawmini as its owner.", fault=True)
    elif not exposed:
        yield Finding("permissions", "Only you can read the workspace's secrets.")


async def service(workspace: Workspace) -> AsyncIterator[Finding]:
    unit = installed(workspace)
    if not unit:
        yield Finding("service", "None is installed. `clawmini service install` starts the hub at login.")
    elif (await probe(unit.probe)).exit_code:
        yield Finding("service", f"{unit.path} is not enabled. Run `clawmini service install`.", fault=True)
    elif not client.is_running(workspace):
        fix = f"`{unit.log}` says why, and `clawmini service install` starts it"
        yield Finding("service", f"It is installed, but the hub is not running. {fix}.", fault=True)
    else:
        yield Finding("service", f"{unit.path} is enabled.")
    if isinstance(unit, Systemd) and not await service_limits.lingers():
        yield Finding("service", service_limits.NOT_LINGERING, fault=True)
    warning = service_limits.guarded_folders(workspace) if isinstance(unit, Launchd) else ""
    if warning:  # no fault, since nothing says whether the owner has allowed it
        yield Finding("service", warning)


async def connections(workspace: Workspace) -> AsyncIterator[Finding]:
    def set_time_limit(connection: socket.socket) -> None:
        connection.settimeout(_HUB_SECONDS)

    if not client.is_running(workspace):
        yield Finding("hub", "It is not running, so no DM is answered. `clawmini up` starts it.")
        return
    try:
        # In the main thread, since the client changes the working directory to reach the socket.
        [status] = client.stream(workspace, "status", {}, set_time_limit)
    except TimeoutError:
        raise ClawError("The hub is running but does not answer. `clawmini logs` may say why; restart it.") from None
    yield Finding("hub", f"Version {status['version']} is running, as process {status['pid']}.")
    for link in status["connections"]:
        state = f"It last worked at {link['lastSuccess']}." if link["lastSuccess"] else "It is starting."
        yield Finding(f"hub, {link['name']}", link["problem"] or state, fault=bool(link["problem"]))
