"""Keeps embeddings, and finds the nearest. SQLite here loads no extension, and numpy is too heavy for the hub."""

import heapq
import math
from array import array
from collections.abc import Sequence
from sqlite3 import Connection

from hub.features.memory.indexing import FIRST_MEMORY

REACH = 20_000  # the newest messages that are searched by meaning; every memory is
TEXT_LIMIT = 2000  # characters, which any script keeps within the usual 8,192 tokens
SHORTLIST = 200
RELATED = 0.25  # the least cosine that counts as a match


def wanting(db: Connection, model: str, count: int) -> list[tuple[int, str]]:
    """Entries with no vector from this model: memories first, then the newest messages."""
    oldest = "SELECT id FROM entries WHERE id < ? ORDER BY id DESC LIMIT 1 OFFSET ?"
    (floor,) = db.execute(oldest, (FIRST_MEMORY, REACH)).fetchone() or (-1,)
    db.execute("DELETE FROM vectors WHERE id <= ?", (floor,))
    return db.execute(
        "SELECT id, substr(text, 1, ?) FROM entries WHERE id > ? AND id NOT IN "
        "(SELECT id FROM vectors WHERE model = ?) ORDER BY id DESC LIMIT ?",
        (TEXT_LIMIT, floor, model, count),
    ).fetchall()


def store(db: Connection, model: str, entries: Sequence[tuple[int, str]], vectors: Sequence[Sequence[float]]) -> None:
    """An entry that changed meanwhile gets none. An empty vector marks a text that the service refuses."""
    db.executemany(
        "REPLACE INTO vectors SELECT id, source, ?, ?, ? FROM entries WHERE id = ? AND substr(text, 1, ?) = ?",
        (
            (model, _signs(vector), _unit(vector).tobytes(), entry, TEXT_LIMIT, text)
            for (entry, text), vector in zip(entries, vectors, strict=True)
        ),
    )


def nearest(db: Connection, model: str, kind: str, owner: str | None, query: Sequence[float], limit: int) -> list[int]:
    """Shortlists by how many signs agree, which is one XOR a vector, then orders by the real angle."""
    signs = int.from_bytes(_signs(query))
    unit = tuple(_unit(query))
    rows = db.execute(
        "SELECT id, signs FROM vectors WHERE model = ?1 AND source IN "
        "(SELECT id FROM sources WHERE kind = ?2 AND (?3 IS NULL OR owner = ?3))",
        (model, kind, owner),
    )
    scored = []
    for entry, _ in heapq.nsmallest(SHORTLIST, rows, key=lambda row: (int.from_bytes(row[1]) ^ signs).bit_count()):
        vector = array("f", db.execute("SELECT vector FROM vectors WHERE id = ?", (entry,)).fetchone()[0])
        if len(vector) == len(unit) and any(vector) and (cosine := 1 - math.dist(vector, unit) ** 2 / 2) >= RELATED:
            scored.append((cosine, entry))
    return [entry for _, entry in heapq.nlargest(limit, scored)]


def _unit(vector: Sequence[float]) -> "array[float]":
    length = math.hypot(*vector) or 1
    return array("f", (value / length for value in vector))


def _signs(vector: Sequence[float]) -> bytes:
    return int("0" + "".join("1" if value > 0 else "0" for value in vector), 2).to_bytes((len(vector) + 7) // 8)
