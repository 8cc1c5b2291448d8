"""Collects a stream in bounded memory."""

import asyncio
import contextlib
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from hub.runtime.errors import ClawError, OverLimit
from hub.workspace.files import WorkspaceGone, make_folder

MEMORY_LIMIT = 1 << 20
FILE_LIMIT = 1 << 30
TAIL = 4096


class Capture:
    """Keeps `limit` bytes and the last few lines. Past that the whole goes to a file in `overflow`, if given."""

    def __init__(
        self, overflow: Path | None = None, watch: Callable[[bytes], None] | None = None, limit: int = MEMORY_LIMIT
    ) -> None:
        self._overflow = overflow
        self._watch = watch
        self._limit = limit
        self.head = bytearray()
        self._tail = b""
        self.size = 0
        self.file: Path | None = None

    @property
    def text(self) -> str:
        return self.head.decode(errors="replace")

    @property
    def tail(self) -> str:
        return self._tail.decode(errors="replace")

    @property
    def ends(self) -> str:
        """The text, with the middle left out if it is too long to keep."""
        if self.size <= self._limit:
            return self.text
        return f"{self.head[: -2 * TAIL].decode(errors='replace')}\n[…]\n{self.tail}"

    async def fill(self, stream: asyncio.StreamReader) -> None:
        try:
            await self._fill(stream)
        except OSError as error:  # not a StorageError, which would say that trying again is harmless
            raise ClawError(f"Its output could not be kept in {self.file}: {error.strerror}.") from error
        except WorkspaceGone as error:
            raise ClawError(str(error)) from error

    async def _fill(self, stream: asyncio.StreamReader) -> None:
        with contextlib.ExitStack() as stack:
            sink: BinaryIO | None = None
            while data := await stream.read(1 << 20):
                self.size += len(data)
                if self.size > FILE_LIMIT:
                    raise OverLimit(f"It printed more than 1 GiB and was stopped. The output is in {self.file}.")
                if self.size > self._limit and self._overflow and not sink:
                    self.file = self._overflow / f"{uuid.uuid4()}.txt"
                    make_folder(self._overflow)
                    sink = stack.enter_context(self.file.open("wb"))
                    sink.write(self.head)
                if sink:
                    sink.write(data)
                self._keep(data)

    def _keep(self, data: bytes) -> None:
        self._tail = (self._tail + data[-TAIL:])[-TAIL:]
        kept = data[: self._limit - len(self.head)]
        if kept:
            self.head += kept
            if self._watch:
                self._watch(kept)
