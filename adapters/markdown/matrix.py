"""Runs as the HTML that Matrix clients show."""

import html
import json
import re
from collections.abc import Sequence

from adapters.markdown.runs import FOLDED, Dialect, Mark, Piece, Run, nested, plain

_LIMIT = 4000  # characters; our own choice, so that an answer is split and becomes a file as in the other apps
_MAX_BYTES = 32000  # of both forms. An event holds 65,536, and encryption adds a third
_WIDEST = 12  # bytes that one more character can add to both forms together
_TAGS = {"bold": "strong", "italic": "em", "strike": "del", "code": "code", "quote": "blockquote"}
_WHITE_SPACE = re.compile(r"(?P<code><pre>.*?</pre>)|\n(?P<indent> *)", re.DOTALL)


def as_html(piece: Piece) -> str:
    """The markup has plain line ends, so that the core can join pieces. HTML would show them as spaces."""
    return _WHITE_SPACE.sub(lambda match: match["code"] or "<br>" + "\u00a0" * len(match["indent"]), piece.markup)


def _write(runs: Sequence[Run]) -> Piece:
    return Piece(nested(runs, html.escape, _wrap), plain(runs))


def _wrap(mark: Mark, markup: str, text: str) -> str:
    if mark.kind == "link":
        return f'<a href="{html.escape(mark.value)}">{markup}</a>'
    if mark == FOLDED:
        return f"<details><summary>Along the way</summary>{markup}</details>"
    if mark.kind == "pre":
        language = f' class="language-{html.escape(mark.value)}"' if mark.value else ""
        return f"<pre><code{language}>{markup}</code></pre>"
    return f"<{_TAGS[mark.kind]}>{markup}</{_TAGS[mark.kind]}>"


def _room(piece: Piece) -> int:
    size = len(json.dumps([as_html(piece), piece.plain], ensure_ascii=False).encode(errors="replace"))
    return min(_LIMIT - len(piece.plain), (_MAX_BYTES - size) // _WIDEST)


MATRIX = Dialect(_write, _room, _LIMIT)
