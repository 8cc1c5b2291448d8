"""Reads a log from either end, and only as far as is asked. Lines that are torn or not records are passed over."""

import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hub.chatlog.records import Record

_BLOCK = 1 << 16
_BATCH = 1 << 18


class Stored(NamedTuple):
    record: Record
    start: int
    end: int  # the offset to go on from


def size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _stored(line: bytes, start: int) -> Stored | None:
    try:
        record = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return Stored(record, start, start + len(line)) if isinstance(record, dict) else None


def forward(path: Path, offset: int = 0, end: int | None = None) -> Iterator[Stored]:
    end = size(path) if end is None else min(end, size(path))
    if offset >= end:
        return
    with path.open("rb") as file:
        file.seek(offset)
        while offset < end and (line := file.readline(end - offset)):
            if stored := _stored(line, offset):
                yield stored
            offset += len(line)


def batch(path: Path, start: int, end: int) -> tuple[list[Stored], int]:
    """The next few records, and the offset to go on from."""
    found = []
    for stored in forward(path, start, end):
        found.append(stored)
        if stored.end - start > _BATCH:
            return found, stored.end
    return found, end


def backward(path: Path, end: int | None = None, holding: str = "") -> Iterator[Stored]:
    """Newest first. With `holding`, only lines with that text in them are parsed."""
    end = size(path) if end is None else min(end, size(path))
    if not end:
        return
    with path.open("rb") as file:
        for start, line in _lines_backward(file, end, holding.encode(errors="replace")):
            if stored := _stored(line, start):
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
        end, span = start + first, _BLOCK


def tail(path: Path, count: int, end: int | None = None) -> list[Stored]:
    return list(itertools.islice(backward(path, end), count))[::-1]


def find(path: Path, record_id: str, near: int | None = None) -> Stored | None:
    """`near` is where the record is thought to end, which saves the search if it is right."""
    guess = itertools.islice(backward(path, near), 1 if near else 0)
    candidates = itertools.chain(guess, backward(path, holding=record_id))
    return next((stored for stored in candidates if stored.record.get("id") == record_id), None)
