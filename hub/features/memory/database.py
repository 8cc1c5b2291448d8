"""The index's SQLite file. It holds nothing that can't be rebuilt, so one that is missing or damaged starts again."""

import asyncio
import contextlib
import logging
import os
import sqlite3
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from hub.api import StorageError, storing
from hub.features.memory.words import TABLES, TOKENIZER, fold

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

# A message's id grows with its time, so that FTS5 gives the newest matches without looking at the others.
SCHEMA = f"""
CREATE TABLE sources (
    id INTEGER PRIMARY KEY, kind TEXT, owner TEXT, read INTEGER DEFAULT 0, head BLOB DEFAULT x'', UNIQUE (kind, owner)
);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, source INTEGER, name TEXT, place INTEGER, role TEXT, timestamp TEXT, text TEXT
);
CREATE INDEX entries_by_source ON entries (source);
CREATE VIRTUAL TABLE memory_words USING fts5(source, text, content='', tokenize="{TOKENIZER}");
CREATE VIRTUAL TABLE message_words USING fts5(source, text, content='', columnsize=0, tokenize="{TOKENIZER}");
CREATE TABLE vectors (id INTEGER PRIMARY KEY, source INTEGER, model TEXT, signs BLOB, vector BLOB);
CREATE INDEX vector_signs ON vectors (model, source, signs);
"""
# Removing a text from FTS5 takes the very tokens it went in with, and those depend on the Unicode tables.
VERSION = zlib.crc32((SCHEMA + TABLES).encode()) >> 1


class Database:
    def __init__(self, path: Path, emptied: Callable[[], object]) -> None:
        self._path = path
        self._emptied = emptied
        self._thread = ThreadPoolExecutor(1, "search")
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    async def run(self, work: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction, on the index's own thread."""
        loop = asyncio.get_running_loop()

        def attempt() -> T:
            if not self._connection or self._inode != self._inode_now():
                self._connection = self._open(loop)
            with self._connection as connection:
                return work(connection, *args, **kwargs)

        def guarded() -> T:
            try:
                return attempt()
            except sqlite3.DatabaseError as error:
                if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                    raise
                log.warning("The search index was damaged (%s), and is being built again.", error)
                self._discard()
                return attempt()

        try:
            return await loop.run_in_executor(self._thread, guarded)
        except sqlite3.OperationalError as error:
            raise StorageError(f"Can't use the search index {self._path}: {error}.") from error

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._close)
        self._thread.shutdown(wait=False)

    def _inode_now(self) -> int | None:
        with contextlib.suppress(OSError):
            return os.stat(self._path).st_ino
        return None

    def _open(self, loop: asyncio.AbstractEventLoop) -> sqlite3.Connection:
        self._close()
        if self._inode_now() is not None:
            self._connection = self._connect()
        if not self._connection or self._connection.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            self._discard()
            with storing(self._path):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
            self._connection = self._connect()
            self._connection.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT")
            loop.call_soon_threadsafe(self._emptied)
        self._inode = self._inode_now()
        return self._connection

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path)
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST")
        connection.execute("PRAGMA cache_size = -256")  # KiB; the system's own cache does the rest
        connection.create_function("fold", 1, fold, deterministic=True)
        return connection

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._inode = None

    def _discard(self) -> None:
        self._close()
        with storing(self._path):
            for suffix in ("-wal", "-shm", ""):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
