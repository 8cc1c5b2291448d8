"""Takes one page of records, in either direction, without reading further."""

from collections.abc import Iterable, Iterator
from itertools import islice

from hub.chatlog.reader import Stored


def paged(records: Iterable[Stored], most_records: int, most_bytes: int | None = None) -> Iterator[Stored]:
    """The first of these. The record that passes `most_bytes` is the last, so a page is never empty."""
    size = 0
    for stored in islice(records, most_records):
        yield stored
        size += stored.end - stored.start
        if most_bytes is not None and size > most_bytes:
            return
