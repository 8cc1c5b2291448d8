"""`service install` and `service uninstall`."""

import asyncio
import os
import re
import shlex
import time
from collections.abc import Sequence

from hub.control import client
from hub.control.terminal import say
from hub.runtime.errors import ClawError
from hub.setup import probes, service_limits
from hub.setup.units import LOGIN_VARIABLE, STOP_SECONDS, Launchd, Systemd, Unit, installed, unit_for
from hub.workspace.files import write_bytes
from hub.workspace.paths import Workspace
from hub.workspace.settings import settings

# A service starts with next to no environment. These say where programs, the network and the CLIs' logins are.
_KEPT = re.compile(
    r"PATH|LANG|LC_ALL|TZ|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE"
    r"|XDG_\w+_HOME|CLAUDE_CONFIG_DIR|CODEX_HOME"
)
_PERHAPS_NEEDED = re.compile(rf"{LOGIN_VARIABLE.pattern}|CLAWMINI_(?!WORKSPACE$)\w+")
_BOT_TOKEN = re.compile(r"CLAWMINI_\w+_(BOT|APP)_TOKEN")


def install(workspace: Workspace, keep: Sequence[str]) -> None:
    settings(workspace)
    unit = unit_for(workspace)
    env = _environment(keep)
    if isinstance(unit, Launchd):
        asyncio.run(service_limits.require_desktop(unit))
        warning = service_limits.guarded_folders(workspace)
        if warning:
            say(warning)
    replacing = unit.path.exists()
    if replacing:
        _stop(unit)
    write_bytes(unit.path, unit.render(client.serve_command(workspace), env))
    try:
        for command in unit.enable:
            _control(command)
        if client.is_running(workspace):
            client.stop(workspace)
        _control(unit.start)
    except ClawError:
        if not replacing:
            _remove(unit)
        raise
    _await_hub(workspace, unit)
    for name in sorted(filter(_PERHAPS_NEEDED.fullmatch, os.environ.keys() - env.keys())):
        remedy = "`clawmini pair` stores a token" if _BOT_TOKEN.fullmatch(name) else f"add --keep {name}"
        say(f"The service does not get {name}. If it needs it, {remedy}.")
    if isinstance(unit, Systemd):
        asyncio.run(service_limits.enable_lingering())
    say(f"The hub is running as a service: {unit.path}\n{unit.advice}")


def uninstall(workspace: Workspace) -> None:
    unit = installed(workspace)
    if not unit:
        say(f"No service is installed for {workspace.root}.")
        return
    _remove(unit)
    if workspace.home.is_dir() and client.is_running(workspace):
        say("The service is removed. A hub is still running; `clawmini down` stops it.")
    else:
        say("The service is removed.")


def _stop(unit: Unit) -> None:
    """launchd returns before the hub has gone, and until then refuses to load the same label again."""
    if not probes.run(unit.stop).exit_code:  # it fails if the unit isn't loaded, which is as good
        deadline = time.monotonic() + STOP_SECONDS
        while not probes.run(unit.probe).exit_code and time.monotonic() < deadline:
            time.sleep(0.2)


def _remove(unit: Unit) -> None:
    _stop(unit)
    unit.path.unlink()


def _environment(keep: Sequence[str]) -> dict[str, str]:
    for name in keep:
        if _BOT_TOKEN.fullmatch(name):
            raise ClawError(f"An agent could read {name} in the service's file. Store it with `clawmini pair`.")
        if name not in os.environ:
            raise ClawError("--keep takes the name of a variable that this shell exports.")
    return {name: value for name, value in os.environ.items() if name in keep or _KEPT.fullmatch(name)}


def _control(argv: Sequence[str]) -> None:
    done = probes.run(argv)
    if done.exit_code:
        raise ClawError(
            f"`{shlex.join(argv)}` failed: {done.stderr.tail.strip()}\n"
            "Run this from a login of your own, not under su or sudo. `clawmini up` runs the hub without a service."
        )


def _await_hub(workspace: Workspace, unit: Unit) -> None:
    deadline = time.monotonic() + client.START_LIMIT
    while not client.is_running(workspace):
        if time.monotonic() > deadline:
            raise ClawError(f"The service is installed, but the hub has not started. `{unit.log}` says why.")
        time.sleep(0.05)
