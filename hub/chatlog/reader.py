"""Reads a log from either end, and only as far as is asked.

Lines that are torn or not records are passed over. So is bookkeeping, unless it is asked for.
"""

import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from hub.chatlog.encoding import BOOKKEEPING, decode
from hub.chatlog.records import Record
from hub.workspace.files import Json

QUICK_READ = 1 << 16  # bytes. Reading this much takes less time than handing it to a thread
_BLOCK = 1 << 16
_BATCH = 1 << 18


@dataclass(frozen=True)
class Stored:
    raw: Json  # with the fields that this release does not know
    start: int
    end: int  # the offset to go on from

    @cached_property
    def record(self) -> Record:
        return decode(self.raw)


def size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _stored(line: bytes, start: int, bookkeeping: bool) -> Stored | None:
    try:
        raw = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(raw, dict) or (raw.get("role") == BOOKKEEPING and not bookkeeping):
        return None
    return Stored(raw, start, start + len(line))


def forward(path: Path, offset: int = 0, end: int | None = None, bookkeeping: bool = False) -> Iterator[Stored]:
    end = size(path) if end is None else min(end, size(path))
    if offset >= end:
        return
    with path.open("rb") as file:
        file.seek(offset)
        while offset < end and (line := file.readline(end - offset)):
            if stored := _stored(line, offset, bookkeeping):
                yield stored
            offset += len(line)


def batch(path: Path, start: int, end: int, bookkeeping: bool = False) -> tuple[list[Stored], int]:
    """The next few records, and the offset to go on from."""
    found = []
    for stored in forward(path, start, end, bookkeeping):
        found.append(stored)
        if stored.end - start > _BATCH:
            return found, stored.end
    return found, end


def backward(path: Path, end: int | None = None, holding: str = "", bookkeeping: bool = False) -> Iterator[Stored]:
    """Newest first. With `holding`, only lines with that text in them are parsed."""
    end = size(path) if end is None else min(end, size(path))
    if not end:
        return
    with path.open("rb") as file:
        for start, line in _lines_backward(file, end, holding.encode(errors="replace")):
            if stored := _stored(line, start, bookkeeping):
                yield stored


def _lines_backward(file: BinaryIO, end: int, wanted: bytes) -> Iterator[tuple[int, bytes]]:
    span = _BLOCK
    while end:
        start = max(0, end - span)
        block = os.pread(file.fileno(), end - start, start)
        first = block.find(b"\n", 0, -1) + 1 if start else 0  # what lies before belongs to an earlier line
        if start and not first:
            span *= 2
            continue
        stop = len(block) if wanted in block else first
        while stop > first:
            begin = block.rfind(b"\n", 0, stop - 1) + 1
            if wanted in (line := block[begin:stop]):
                yield start + begin, line
            stop = begin
        end = start + first
        span = _BLOCK


def tail(path: Path, count: int, end: int | None = None) -> list[Stored]:
    return list(itertools.islice(backward(path, end), count))[::-1]


def find(path: Path, record_id: str, near: int | None = None) -> Stored | None:
    """`near` is where the record is thought to end, which saves the search if it is right."""
    guess = itertools.islice(backward(path, near, bookkeeping=True), 1 if near else 0)
    candidates = itertools.chain(guess, backward(path, holding=record_id, bookkeeping=True))
    return next((stored for stored in candidates if stored.raw.get("id") == record_id), None)
