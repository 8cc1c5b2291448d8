"""A JSON file that is changed in memory and then saved whole."""

import asyncio
import copy
import hashlib
from pathlib import Path

from hub.api import read_json, write_json


class Saved:
    def __init__(self, folder: Path, kind: str, *whose: str) -> None:
        """The name depends on `whose`, so that another login or owner never finds, or overwrites, this one's file."""
        self.path = folder / f"{kind}-{hashlib.sha256(repr(whose).encode()).hexdigest()[:12]}.json"
        self.data = read_json(self.path)
        self._on_disk = copy.deepcopy(self.data)
        self._writing = asyncio.Lock()

    async def save(self) -> None:
        """Costs no write if nothing has changed."""
        await asyncio.shield(self._write())  # a write that outlived its lock could land after a newer one

    async def _write(self) -> None:
        async with self._writing:
            if self.data != self._on_disk:
                content = copy.deepcopy(self.data)
                await asyncio.to_thread(write_json, self.path, content)
                self._on_disk = content
