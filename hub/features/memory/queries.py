"""Finds memories and messages by their words and by their meaning. It runs on the index's thread."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from sqlite3 import Connection

from hub.api import Json
from hub.api.memory import SHARED
from hub.features.memory import vectors, words

FUSION = 60  # the usual constant of reciprocal rank fusion


@dataclass(frozen=True)
class Query:
    words: list[list[str]]
    limit: int
    agent_id: str | None  # whose memories; None for everyone's
    chat_id: str | None
    model: str = ""
    vector: list[float] | None = None


def find(db: Connection, query: Query, with_memories: bool) -> list[Json]:
    """Memories by how well they match, then messages, the newest first. Each kind can have half the places."""
    if not query.words:
        return []
    memories = _ranked(db, query, "memory", query.agent_id) if with_memories else []
    if with_memories and query.agent_id:
        pairs = itertools.zip_longest(memories, _ranked(db, query, "memory", SHARED))
        memories = [entry for pair in pairs for entry in pair if entry is not None]
    messages = _ranked(db, query, "message", query.chat_id)
    memories = memories[: max(query.limit - len(messages), (query.limit + 1) // 2)]
    return list(_hits(db, (memories + messages)[: query.limit], query))


def _ranked(db: Connection, query: Query, kind: str, owner: str | None) -> list[int]:
    scope = ""
    if owner is not None:
        row = db.execute("SELECT id FROM sources WHERE kind = ? AND owner = ?", (kind, owner)).fetchone()
        if not row:
            return []
        scope = f'source: "{row[0]}" AND '

    def matching(expression: str) -> list[int]:
        order = "bm25(memory_words, 0, 1)" if kind == "memory" else "rowid DESC"
        select = f"SELECT rowid FROM {kind}_words WHERE {kind}_words MATCH ? ORDER BY {order} LIMIT ?"
        return [entry for (entry,) in db.execute(select, (f"{scope}text: ({expression})", query.limit))]

    found = matching(words.all_of(query.words))
    if not found and kind == "memory":  # agents ask whole questions, and memories are few enough to rank
        found = matching(words.any_of(query.words))
    if not query.vector:
        return found
    scores: Counter[int] = Counter()
    for ranking in (found, vectors.nearest(db, query.model, kind, owner, query.vector, query.limit)):
        scores.update({entry: 10**6 // (FUSION + rank) for rank, entry in enumerate(ranking)})
    return [entry for entry, _ in scores.most_common(query.limit)]


def _hits(db: Connection, entries: list[int], query: Query) -> Iterator[Json]:
    rows = db.execute(
        "SELECT kind, owner, name, place, role, timestamp, text FROM json_each(?) AS wanted "
        "JOIN entries ON entries.id = wanted.value JOIN sources ON sources.id = source ORDER BY wanted.key",
        (json.dumps(entries),),
    )
    for kind, owner, name, place, role, timestamp, text in rows:
        hit = {"kind": kind, "id": name, "timestamp": timestamp}
        if kind == "memory":  # whole, unless it is as long as a summary
            yield hit | {"agentId": owner, "text": words.excerpt(text, query.words, 2000)}
        else:
            yield hit | {"chatId": owner, "role": role, "offset": place, "text": words.excerpt(text, query.words, 240)}
