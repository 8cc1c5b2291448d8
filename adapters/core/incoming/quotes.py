"""Finds the whole of a text in the logs, where the service passes on only its start."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from hub.api import Message, Record, reader, unfolded

LEAST_SHARE = 0.9  # of the quote's words. A log holds Markdown, and the quote what was shown of it
LONGEST = 1 << 15  # characters; as much as a bot sends as messages
CLOCK_SLACK = 10  # seconds
MOST_COMPARED = 50  # in each log


def whole_text(logs: Iterable[Path], quote: str, sent_at: float) -> str:
    """The latest text up to that time that holds the quote, or else the quote. It waits for the disk."""
    words = set(_words(quote)[:-1])  # the last may be cut
    if not words:
        return quote
    matches = [(LEAST_SHARE, 0.0, quote)]
    for log in logs:
        records = (stored.record for stored in reader.backward(log, holding=max(words, key=len)))
        early_enough = (record for record in records if _written_at(record) <= sent_at + CLOCK_SLACK)
        for record in itertools.islice(early_enough, MOST_COMPARED):
            text = (unfolded(record) or record.text)[:LONGEST]
            share = len(words.intersection(_words(text))) / len(words)
            matches.append((share, _written_at(record), text))
    return max(matches)[2]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _written_at(record: Record) -> float:
    return (isinstance(record, Message) and record.sent_at) or record.stored_at
