"""Brings a workspace to the current format.

The number changes first, so that an older hub refuses the workspace from then on. Each chat is then converted when it
is first opened, in a way that can be repeated: see `hub.engine.format1`.
"""

from hub.workspace.files import patch_json
from hub.workspace.paths import Workspace
from hub.workspace.settings import FORMAT_VERSION, settings


def migrate(workspace: Workspace) -> None:
    """Call it with the hub's lock held."""
    if settings(workspace).format_version < FORMAT_VERSION:
        patch_json(workspace.settings, {"formatVersion": FORMAT_VERSION})
