"""Finds the chats whose settings were changed by hand."""

import os
import time
from collections.abc import Mapping

from hub.api import Stamp, Workspace, chats, stamp


class Edits:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._stamps: Mapping[str, Stamp] = {}
        self._shared: Stamp = None

    def look(self) -> tuple[set[str], float]:
        """The chats that have changed since the last look, and the processor time that this one took."""
        began = time.thread_time()
        folder = os.fspath(self._workspace.chats)
        found = ((name, stamp(f"{folder}/{name}/settings.json")) for name in chats.all_ids(self._workspace))
        stamps = {name: current for name, current in found if current}
        edited = {name for name in stamps.keys() | self._stamps if stamps.get(name) != self._stamps.get(name)}
        shared = stamp(self._workspace.settings)
        if shared != self._shared:  # it has their default time zone
            edited.update(stamps)
        self._stamps = stamps
        self._shared = shared
        return edited, time.thread_time() - began
