"""Lays out a file's diff, a page of lines at a time, so that it can show in one column or side by side."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from markupsafe import Markup

from adapters.web.colours import Colourer, lexer_for_file
from hub.api import redact, revealed
from hub.api.changes import FileDiff, Hunk

PAGE_LINES = 400
LONGEST_LINE = 2000  # characters


@dataclass(frozen=True)
class Line:
    number: int
    html: Markup


@dataclass(frozen=True)
class Block:
    """Lines that are the same on both sides, or removed lines and those that replace them."""

    is_change: bool
    old: list[Line] = field(default_factory=list)
    new: list[Line] = field(default_factory=list)


def length(file: FileDiff) -> int:
    return sum(len(hunk.lines) for hunk in file.hunks)


def laid_out(file: FileDiff, start: int) -> list[tuple[Hunk, list[Block]]]:
    colourer = Colourer()
    lexer = lexer_for_file(file.path)

    def side(hunk: Hunk, sign: str, first: int) -> Iterator[Line]:
        code = "".join(f"{_readable(line[1:])}\n" for line in hunk.lines if line[0] in (" ", sign))
        return (Line(number, Markup(html)) for number, html in enumerate(colourer.lines(code, lexer), first))

    return [
        (hunk, _blocks(hunk, side(hunk, "-", hunk.old_start), side(hunk, "+", hunk.new_start)))
        for hunk in _page(file, start)
    ]


def _readable(line: str) -> str:
    text = revealed(redact(line))
    if len(text) > LONGEST_LINE:
        return f"{text[:LONGEST_LINE]}… ({len(text) - LONGEST_LINE:,} more characters)"
    return text


def _page(file: FileDiff, start: int) -> Iterator[Hunk]:
    """The parts of its hunks that lie on the page."""
    passed = 0
    for hunk in file.hunks:
        before = hunk.lines[: max(0, start - passed)]
        lines = hunk.lines[len(before) : max(0, start + PAGE_LINES - passed)]
        passed += len(hunk.lines)
        if lines:
            yield replace(
                hunk,
                old_start=hunk.old_start + sum(line[0] != "+" for line in before),
                new_start=hunk.new_start + sum(line[0] != "-" for line in before),
                heading=_readable(hunk.heading),
                lines=lines,
            )


def _blocks(hunk: Hunk, old: Iterator[Line], new: Iterator[Line]) -> list[Block]:
    blocks = []
    for is_change, lines in groupby(hunk.lines, lambda line: line[0] != " "):
        block = Block(is_change)
        for line in lines:
            if line[0] != "+":
                block.old.append(next(old))
            if line[0] != "-":
                block.new.append(next(new))
        blocks.append(block)
    return blocks
