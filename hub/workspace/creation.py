"""Makes a workspace, and readies an existing one for the hub."""

import stat

from hub.runtime.errors import Conflict
from hub.workspace.agents import ECHO
from hub.workspace.files import make_folder, storing, write_json
from hub.workspace.gitignore import ignore_secrets
from hub.workspace.paths import DEFAULT, Workspace
from hub.workspace.settings import FORMAT_VERSION

ROUTERS = ["@clawmini/slash-new", "@clawmini/slash-command"]


def init(workspace: Workspace) -> None:
    if workspace.settings.exists():
        raise Conflict(f"There is already a workspace at {workspace.root}.")
    with storing(workspace.home):
        make_folder(workspace.chat(DEFAULT))
    keep_private(workspace)
    write_json(
        workspace.settings,
        {
            "formatVersion": FORMAT_VERSION,
            "defaultAgent": {"commands": {"new": ECHO}, "env": {}},
            "routers": ROUTERS,
            "api": True,
        },
    )


def keep_private(workspace: Workspace) -> None:
    with storing(workspace.home):
        if stat.S_IMODE(workspace.home.stat().st_mode) != 0o700:
            workspace.home.chmod(0o700)
    ignore_secrets(workspace)
