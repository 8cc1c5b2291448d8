"""A chat's append-only log. A record is on disk before anyone hears of it."""

import asyncio
import json
import os
import uuid
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from hub.chatlog import allocator, reader
from hub.chatlog.encoding import encode, redacted
from hub.chatlog.reader import Stored
from hub.chatlog.records import Record
from hub.runtime.errors import NotFound
from hub.runtime.signals import Signal
from hub.runtime.timing import timestamp
from hub.workspace.files import make_folder, storing, sync, sync_descriptor

R = TypeVar("R", bound=Record)


class ChatLog:
    def __init__(self, path: Path, observer: Callable[[Stored], None]) -> None:
        self.path = path
        self._observer = observer
        self.end = reader.size(path)
        self.closed = False
        self._cuts: list[int] = []  # where it went on, each time that someone had emptied or shortened the file
        self._grew = Signal()
        self._lock = asyncio.Lock()

    async def append(self, record: R) -> R:
        """Raises StorageError, and then nothing was stored. Cancelling the caller doesn't cancel the write."""
        if len(record.text) > allocator.LARGE // 2:
            allocator.release_large_blocks()
        return cast(R, await asyncio.shield(self._append(_line(record))))

    async def _append(self, data: bytes) -> Record:
        async with self._lock:
            if self.closed:
                raise NotFound(f'The chat "{self.path.parent.name}" was deleted.')
            end = await asyncio.to_thread(_write, self.path, data)
            if end - len(data) < self.end:
                self._cuts.append(end - len(data))
            self.end = end
            stored = Stored(json.loads(data), self.end - len(data), self.end)
            self._observer(stored)
        self._grew.fire()
        return stored.record

    async def follow(self, offset: int, bookkeeping: bool = False) -> AsyncIterator[Stored]:
        """Every record from an offset on, then each new one. It ends if the chat is deleted."""
        offset = min(offset, self.end)
        cuts_seen = len(self._cuts)
        while not self.closed:
            offset = min([offset, *self._cuts[cuts_seen:]])
            cuts_seen = len(self._cuts)
            if offset >= self.end:
                await self._grew.wait()
                continue
            read = partial(reader.batch, self.path, offset, self.end, bookkeeping)
            batch, offset = read() if self.end - offset < reader.QUICK_READ else await asyncio.to_thread(read)
            for stored in batch:
                yield stored

    async def close(self) -> None:
        async with self._lock:
            self.closed = True
        self._grew.fire()


def append_all(path: Path, records: Iterable[Record]) -> None:
    """For a log that no `ChatLog` has open yet. It waits for the disk."""
    _write(path, b"".join(map(_line, records)))


def _line(record: Record) -> bytes:
    record = replace(redacted(record), id=str(uuid.uuid4()), timestamp=timestamp())
    return (json.dumps(encode(record), ensure_ascii=False) + "\n").encode(errors="replace")


def _write(path: Path, data: bytes) -> int:
    with storing(path):
        make_folder(path.parent)
        descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        before = os.fstat(descriptor).st_size
        try:
            if before and os.pread(descriptor, 1, before - 1) != b"\n":
                data = b"\n" + data  # a torn line must not take this record with it
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            sync_descriptor(descriptor)
            if not before:
                sync(path.parent)
        except OSError:
            os.ftruncate(descriptor, before)
            raise
        finally:
            os.close(descriptor)
    return before + len(data)
