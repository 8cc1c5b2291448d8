"""Brings a workspace to the current format.

The number changes before anything that an older hub would misread, so that it refuses the workspace from then on. Each
chat is converted when it is first opened, in a way that can be repeated: see `hub.engine.format1`.
"""

import contextlib

from hub.runtime.errors import ClawError
from hub.workspace.agents import stored_ids
from hub.workspace.files import patch_json, write_json
from hub.workspace.paths import DEFAULT, Workspace
from hub.workspace.secret_store import move_secrets, shared_files
from hub.workspace.settings import FORMAT_VERSION, settings


def migrate(workspace: Workspace) -> None:
    """Call it with the hub's lock held."""
    if settings(workspace).format_version < FORMAT_VERSION:
        write_json(workspace.older_agents, {"ids": sorted({DEFAULT, *stored_ids(workspace)})})
        patch_json(workspace.settings, {"formatVersion": FORMAT_VERSION})
    for file in shared_files(workspace):
        with contextlib.suppress(ClawError):  # the running hub tries again, and reports it
            move_secrets(workspace, file)
