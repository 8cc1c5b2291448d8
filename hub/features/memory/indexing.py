"""Brings the index up to date with the memory files and the chats' logs. It runs on the index's thread."""

import contextlib
import sqlite3
from collections.abc import Collection, Sequence
from pathlib import Path
from sqlite3 import Connection

from hub.api import Notice, Output, Record, Result, paragraphs, reader, split_command, unfolded
from hub.features.memory.shelf import Memory

FIRST_MEMORY = 1 << 62  # of the ids in `entries`; a message's is its time in microseconds
BATCH = 1 << 18  # bytes of log
HEAD = 64  # bytes, which hold the first record's id and so tell a log from another of the same name
# What the hub says about itself, and above all the results of earlier searches, would crowd out the conversation.
_HOUSEKEEPING = {
    *("command", "hub", "retry", "parked", "approval", "compaction"),
    *("queue", "startup", "delivery", "models", "voice"),
}
_ADD = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)"


def _source(db: Connection, kind: str, owner: str) -> tuple[int, int, bytes]:
    """Its id, how far it has been read, and how its log begins. It is added if it is new."""
    select = "SELECT id, read, head FROM sources WHERE kind = ? AND owner = ?"
    row = db.execute(select, (kind, owner)).fetchone()
    return row or (db.execute("INSERT INTO sources (kind, owner) VALUES (?, ?)", (kind, owner)).lastrowid or 0, 0, b"")


def _remove(db: Connection, kind: str, column: str, value: int) -> None:
    words = f"{kind}_words"
    db.execute(
        f"INSERT INTO {words} ({words}, rowid, source, text) "
        f"SELECT 'delete', id, source, fold(text) FROM entries WHERE {column} = ? ORDER BY id",
        (value,),
    )
    db.execute(f"DELETE FROM vectors WHERE {column} = ?", (value,))
    db.execute(f"DELETE FROM entries WHERE {column} = ?", (value,))


def _add_words(db: Connection, kind: str, source: int, after: int) -> None:
    select = "SELECT id, source, fold(text) FROM entries WHERE source = ? AND id > ? ORDER BY id"
    db.execute(f"INSERT INTO {kind}_words (rowid, source, text) {select}", (source, after))


def owners(db: Connection, kind: str) -> list[str]:
    return [owner for (owner,) in db.execute("SELECT owner FROM sources WHERE kind = ?", (kind,))]


def index_memories(db: Connection, agent_id: str, memories: Sequence[Memory]) -> None:
    source, read, _ = _source(db, "memory", agent_id)
    digest = hash(tuple(memories))
    if read == digest:
        return
    db.execute("UPDATE sources SET read = ? WHERE id = ?", (digest, source))
    new = {(m.id, m.created_at, m.text + "".join(f" #{topic}" for topic in m.topics)) for m in memories if m.text}
    for entry, *held in db.execute(
        "SELECT id, name, timestamp, text FROM entries WHERE source = ?", (source,)
    ).fetchall():
        if tuple(held) in new:
            new.remove(tuple(held))
        else:
            _remove(db, "memory", "id", entry)
    last = max(FIRST_MEMORY, db.execute("SELECT max(id) FROM entries").fetchone()[0] or 0)
    rows = ((entry, source, name, 0, "", *rest) for entry, (name, *rest) in enumerate(sorted(new), last + 1))
    db.executemany(_ADD, rows)
    _add_words(db, "memory", source, last)


def index_log(db: Connection, chat_id: str, path: Path, commands: Collection[str]) -> bool:
    """Take in the next part of a log. True if there is more."""
    source, offset, head = _source(db, "message", chat_id)
    end = reader.size(path)
    start = b""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        start = file.read(HEAD)
    if offset > end or not start.startswith(head):  # deleted, or put back from a copy
        _remove(db, "message", "source", source)
        offset = 0
        head = b""
    elif offset == end and end:
        return False
    before = last = db.execute("SELECT max(id) FROM entries WHERE source = ?", (source,)).fetchone()[0] or source << 32
    stop = offset + BATCH
    more = False
    for stored in reader.forward(path, offset, end):
        record = stored.record
        role, text = _said(record, commands)
        if text.strip():
            fields = (record.id, stored.start, role, record.timestamp, text)
            last = _insert(db, max(last + 1, int(record.stored_at * 1000) * 1000), source, fields)
        offset = stored.end
        more = offset >= stop
        if more:
            break
    _add_words(db, "message", source, before)
    if end:
        db.execute("UPDATE sources SET read = ?, head = ? WHERE id = ?", (offset, start, source))
    else:
        db.execute("DELETE FROM sources WHERE id = ?", (source,))
    return more


def _insert(db: Connection, entry: int, source: int, fields: tuple[str, int, str, str, str]) -> int:
    while True:
        try:
            db.execute(_ADD, (entry, source, *fields))
            return entry
        except sqlite3.IntegrityError:  # another chat's message of the same millisecond
            entry += 1
        except UnicodeEncodeError:  # half a surrogate pair, which JSON allows
            name, place, role, time, text = fields
            fields = (_whole(name), place, role, _whole(time), _whole(text))


def _whole(text: str) -> str:
    return text.encode(errors="replace").decode()


def _said(record: Record, commands: Collection[str]) -> tuple[str, str]:
    """Who spoke, and the words; none for a record that is not part of the conversation."""
    if not isinstance(record, Output):
        return "user", "" if split_command(record.text)[0] in commands else record.text
    if isinstance(record, Notice) and record.transcript:
        return "user", record.transcript
    if record.source in _HOUSEKEEPING or (isinstance(record, Result) and record.outcome == "failed"):
        return "log", paragraphs(*record.earlier)
    return "log", unfolded(record) or ""
