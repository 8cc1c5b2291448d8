"""Styled text as a flat list of runs, which can be cut anywhere and still be written as well-formed markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple


class Mark(NamedTuple):
    kind: Literal["quote", "link", "bold", "italic", "strike", "code", "pre"]
    value: str = ""  # a link's address, or a code block's language


FOLDED = Mark("quote", "folded")  # a dialect that can't fold text away shows an ordinary quote


class Run(NamedTuple):
    text: str
    marks: tuple[Mark, ...] = ()  # outermost first

    def mark(self, kind: str) -> Mark | None:
        return next((mark for mark in self.marks if mark.kind == kind), None)


@dataclass(frozen=True)
class Piece:
    markup: str
    plain: str  # the same message, for when the platform refuses the markup


@dataclass(frozen=True)
class Dialect:
    """A platform's markup and limits."""

    write: Callable[[Sequence[Run]], Piece]
    room: Callable[[Piece], int]  # characters left before the platform refuses the piece; negative if it would
    limit: int  # no message shows more characters than this


def nested(runs: Sequence[Run], escape: Callable[[str], str], wrap: Callable[[Mark, str, str], str]) -> str:
    """Write runs as properly nested markup. `wrap` gets a mark, the markup inside it, and the text inside it."""
    parts = []
    for outer, group in groupby(runs, key=lambda run: run.marks[:1]):
        inner = [Run(run.text, run.marks[1:]) for run in group]
        text = "".join(run.text for run in inner)
        parts.append(wrap(outer[0], nested(inner, escape, wrap), text) if outer else escape(text))
    return "".join(parts)


def spelled_out(label: str, address: str) -> str:
    """A link where none can be shown."""
    return label if label.strip() in (address, address.removeprefix("mailto:")) else f"{label} ({address})"


def plain(runs: Sequence[Run]) -> str:
    parts = []
    for link, group in groupby(runs, key=lambda run: run.mark("link")):
        text = "".join(run.text for run in group)
        parts.append(spelled_out(text, link.value) if link else text)
    return "".join(parts)


def joined(first: Piece, second: Piece) -> Piece:
    return Piece(f"{first.markup}\n\n{second.markup}", f"{first.plain}\n\n{second.plain}")
