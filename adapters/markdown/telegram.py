"""Runs as the HTML that Telegram's Bot API reads."""

import html
from collections.abc import Iterator, Sequence

from adapters.markdown import hosts
from adapters.markdown.runs import FOLDED, Dialect, Mark, Piece, Run, nested, plain

_LIMIT = 4096  # UTF-16 units, after the markup is parsed
_MAX_BYTES = 32768  # before it is
_MAX_ENTITIES = 90  # only 100 are shown, and Telegram adds its own for bare addresses and commands
_TAGS = {"bold": "b", "italic": "i", "strike": "s", "code": "code", "quote": "blockquote"}


def _write(runs: Sequence[Run]) -> Piece:
    runs = [part for run in runs for part in _file_names_as_code(run)]
    # Telegram turns a tab into one space, even in code.
    runs = [Run(run.text.expandtabs(4), run.marks) for run in runs if run.text]
    return Piece(nested(runs, _escape, _wrap), plain(runs))


def _file_names_as_code(run: Run) -> Iterator[Run]:
    if any(mark.kind in ("link", "code", "pre") for mark in run.marks):
        yield run
        return
    code = (*(mark for mark in run.marks if mark.kind == "quote"), Mark("code"))
    for text, would_be_linked in hosts.split(run.text):
        yield Run(text, code if would_be_linked else run.marks)


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _wrap(mark: Mark, markup: str, text: str) -> str:
    if mark.kind == "link":
        return f'<a href="{_escape(mark.value)}">{markup}</a>'  # the parser has percent-encoded any quote
    if mark == FOLDED:
        return f"<blockquote expandable>{markup}</blockquote>"
    if mark.kind == "pre":
        return (
            f'<pre><code class="language-{mark.value}">{markup}</code></pre>' if mark.value else f"<pre>{markup}</pre>"
        )
    return f"<{_TAGS[mark.kind]}>{markup}</{_TAGS[mark.kind]}>"


def _room(piece: Piece) -> int:
    if piece.markup.count("</") > _MAX_ENTITIES:
        return -1
    # The plain form spells out links, so it is never the shorter of the two.
    units = len(piece.plain.encode("utf-16-le")) // 2
    return min(_LIMIT - units, (_MAX_BYTES - len(piece.markup.encode())) // 4)


TELEGRAM = Dialect(_write, _room, _LIMIT)
