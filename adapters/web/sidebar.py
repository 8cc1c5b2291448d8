"""The list of chats, which every page shows and every open tab keeps current."""

import asyncio
import time

from aiohttp import web

from hub.api import Workspace, chats

# A new chat's settings, which say whether it is listed, are written just after its folder appears.
_SETTLING = 1.0


class Sidebar:
    """Listing reads each chat's settings, so it is done again only when the folder of chats has changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = asyncio.Lock()
        self._ids: list[str] = []
        self._modified: float | None = None
        self._listed_at = 0.0

    async def chat_ids(self) -> list[str]:
        asked_at = time.time()
        async with self._lock:
            modified = self._workspace.chats.stat().st_mtime if self._workspace.chats.is_dir() else 0
            unsettled = abs(self._listed_at - modified) < _SETTLING
            if modified != self._modified or (unsettled and self._listed_at < asked_at):
                began = time.time()
                self._ids = sorted(await asyncio.to_thread(chats.ids, self._workspace), key=str.lower)
                self._modified = modified
                self._listed_at = began
            return self._ids


SIDEBAR = web.AppKey("sidebar", Sidebar)
