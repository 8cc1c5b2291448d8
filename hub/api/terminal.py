"""For a plug-in that adds a command to `clawmini`. It loads in a few milliseconds, unlike the rest."""

from hub.control import client
from hub.control.terminal import say, variable, write
from hub.workspace.paths import Workspace, find

__all__ = ["Workspace", "client", "find", "say", "variable", "write"]
