"""What stops only a service: a logout on Linux; no desktop session, or a guarded folder, on macOS."""

import contextlib
import os
import sys
from pathlib import Path

from hub.runtime.errors import ClawError
from hub.setup.probes import probe
from hub.setup.units import Launchd
from hub.workspace.agents import agent_ids, resolve
from hub.workspace.paths import Workspace

_GUARDED = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")
NOT_LINGERING = "The service will end when you log out. Run `sudo loginctl enable-linger $USER`."


async def lingers() -> bool:
    """Whether systemd keeps this user's services running with nobody logged in."""
    shown = await probe(["loginctl", "show-user", str(os.getuid()), "--property=Linger"])
    return "Linger=yes" in shown.stdout.text


async def enable_lingering() -> None:
    if await lingers():
        return
    done = await probe(["loginctl", "--no-ask-password", "enable-linger", str(os.getuid())])
    if done.exit_code:
        said = done.stderr.tail.strip()
        raise ClawError(f"The hub is running as a service, but `loginctl` refused ({said}). {NOT_LINGERING}")


async def require_desktop(unit: Launchd) -> None:
    """launchd has a `gui/` domain only for a user who is logged in at the screen."""
    if (await probe(unit.probe_desktop)).exit_code:
        raise ClawError(
            "launchd runs the service in your desktop session, and this user has none, as when you only use ssh. "
            "Log in at the Mac's screen or by Screen Sharing, turn on automatic login, and run this again. "
            "`clawmini up` runs the hub without a service."
        )


def guarded_folders(workspace: Workspace) -> str:
    """A warning if the hub needs a folder that macOS lets no service read unasked. Otherwise empty."""
    needed = {workspace.root, Path(sys.prefix)}
    for agent_id in agent_ids(workspace):
        with contextlib.suppress(ClawError):
            needed.add(resolve(workspace, agent_id).directory)
    home = Path.home().resolve()
    found = [f"~/{name}" for name in _GUARDED if any(path.resolve().is_relative_to(home / name) for path in needed)]
    if not found:
        return ""
    return (
        f"The hub needs files in {' and '.join(found)}, which macOS lets no service read unasked. Move them elsewhere, "
        f"or give {os.path.realpath(sys.executable)} Full Disk Access in System Settings, Privacy & Security."
    )
