"""The hub's public API: all that a plug-in may import. `_names` lists what is here, and each submodule adds a part."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hub.api._names import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The names load when the first is asked for, so that `hub.api.terminal` is quick to import."""
        return getattr(importlib.import_module("hub.api._names"), name)
