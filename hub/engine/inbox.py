"""The messages of a log that have no outcome yet, kept in a checkpoint so that no start reads the whole log."""

import asyncio
import json
from collections import deque
from pathlib import Path

from hub.chatlog import reader
from hub.chatlog.reader import Stored
from hub.chatlog.records import settled_ids
from hub.engine.messages import Message
from hub.workspace.files import Json, read_json, write_bytes

KEYS_KEPT = 256  # per source; a platform redelivers 100 messages at most


class Inbox:
    def __init__(self, log: Path, seen: set[str]) -> None:
        """`seen` is the recent origin keys of every chat, and gets this one's."""
        self._file, self._seen = log.with_name("checkpoint.json"), seen
        self._keys: dict[str, deque[str]] = {}
        self._lock = asyncio.Lock()
        self._closed = False
        self.pending: dict[str, Message] = {}
        saved, end = read_json(self._file), reader.size(log)
        self.saved_at: int | None = saved.get("offset")
        self.started: dict[str, Json] = saved.get("started", {})  # message -> the agent and session that took it
        self.parked: dict[str, float] = saved.get("parked", {})  # message -> when it may run
        self.acted: dict[str, bool] = saved.get("acted", {})  # messages that wait again after a tool has run for them
        for key in saved.get("keys", ()):
            self._remember(key)
        if self.saved_at is None or self.saved_at > end:  # history from elsewhere is never run
            self.saved_at, self.started, self.parked, self.acted = None, {}, {}, {}
        else:
            for offset in saved["pending"]:
                if stored := next(reader.forward(log, offset), None):
                    self._fold(stored)
            for stored in reader.forward(log, self.saved_at):
                self.apply(stored)
        self.offset = end

    def apply(self, stored: Stored) -> None:
        self.offset = stored.end
        if key := stored.record.get("origin"):
            self._remember(key)
        self._fold(stored)

    def _fold(self, stored: Stored) -> None:
        record = stored.record
        if record.get("role") == "user" and "origin" in record:
            self.pending[record["id"]] = Message.from_record(record, stored.start)
        elif message := self.pending.get(record.get("amends", "")):
            message.text, message.offsets[1:] = record["content"], [stored.start]
        for settled in settled_ids(record):
            for table in (self.pending, self.started, self.parked, self.acted):
                table.pop(settled, None)

    def _remember(self, key: str) -> None:
        if key.startswith("local:"):  # made here, so nobody can send it again
            return
        recent = self._keys.setdefault(key.partition(":")[0], deque())
        recent.append(key)
        self._seen.add(key)
        if len(recent) > KEYS_KEPT:
            self._seen.discard(recent.popleft())

    async def save(self) -> None:
        await asyncio.shield(self._save())

    async def _save(self) -> None:
        async with self._lock:
            if self._closed:  # writing would bring a deleted chat's folder back
                return
            offset = self.offset
            state = {
                "offset": offset,
                "pending": [start for message in self.pending.values() for start in message.offsets],
                "started": self.started,
                "parked": self.parked,
                "acted": self.acted,
                "keys": [key for recent in self._keys.values() for key in recent],
            }
            await asyncio.to_thread(write_bytes, self._file, json.dumps(state).encode())
            self.saved_at = offset

    async def close(self) -> None:
        async with self._lock:
            self._closed = True
