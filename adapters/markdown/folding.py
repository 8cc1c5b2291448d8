"""Short narration, folded away under an answer."""

from bisect import bisect_left
from collections.abc import Sequence

from adapters.markdown.layout import lay_out
from adapters.markdown.runs import FOLDED, Dialect, Piece, Run, joined, plain

HEADING = "Along the way:"
MOST_PASSAGES = 200  # more than any message holds


def with_narration(pieces: Sequence[Piece], passages: Sequence[str], dialect: Dialect, reserve: int) -> list[Piece]:
    """It joins the last piece if it fits there. Otherwise it is one more piece, with the latest passages that fit."""
    lines = [plain(lay_out(passage)) for passage in passages[-MOST_PASSAGES:]]

    def folded(count: int) -> Piece:
        left_out = len(passages) - count
        gap = [f"… {left_out:,} earlier"] if left_out else []
        return dialect.write([Run("\n".join([HEADING, *gap, *lines[len(lines) - count :]]), (FOLDED,))])

    if pieces:
        together = joined(pieces[-1], folded(len(lines)))
        if dialect.room(together) >= reserve:
            return [*pieces[:-1], together]
    counts = range(1, len(lines) + 1)
    fitting = bisect_left(counts, True, key=lambda count: dialect.room(folded(count)) < reserve)
    return [*pieces, folded(fitting)]
