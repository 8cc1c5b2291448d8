"""An agent's Markdown as messages that a chat app accepts.

`parser` reads it, `layout` flattens it into styled runs, a dialect (such as `telegram`) writes runs in a platform's
markup, and `splitter` cuts where the written result still fits.
"""

from dataclasses import dataclass
from itertools import islice

from adapters.markdown.runs import Dialect, Piece

__all__ = ["MAX_PIECES", "MAX_SOURCE", "Dialect", "Piece", "Rendered", "render"]

MAX_PIECES = 8
MAX_SOURCE = 1 << 16  # twice what eight messages hold; a longer text goes as a file, so only its start is parsed
_OPENING = 1 << 13


@dataclass(frozen=True)
class Rendered:
    pieces: tuple[Piece, ...]
    whole: bool  # if not, `pieces` holds only the first, and the source should follow as a file


def render(source: str, dialect: Dialect, *, reserve: int = 0) -> Rendered:
    """Split `source` into messages, each with `reserve` characters to spare.

    The same arguments always give the same pieces, which lets a delivery cursor count them across restarts.
    """
    # An idle hub shouldn't pay for the parser and the Unicode tables.
    from adapters.markdown.layout import lay_out
    from adapters.markdown.splitter import split

    source = source.rstrip().lstrip("\r\n")
    too_long = len(source) > MAX_SOURCE
    runs = lay_out(source.lstrip()[:_OPENING] if too_long else source)
    pieces = tuple(islice(split(runs, dialect, reserve), 1 if too_long else MAX_PIECES + 1))
    whole = not too_long and len(pieces) <= MAX_PIECES
    return Rendered(pieces if whole else pieces[:1], whole)
