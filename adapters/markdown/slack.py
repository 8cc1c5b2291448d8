"""Runs as Slack's rich text. Its older markup, mrkdwn, has no escape for `*`, `_` or a backtick."""

import html
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from adapters.markdown.runs import Dialect, Mark, Piece, Run, plain

_LIMIT = 3500  # of the escaped text; Slack advises at most 4,000
_MAX_JSON = 11000  # blocks have no stated limit, and are reported to fail from about 13,000
_JSON_PER_CHARACTER = 2
_EDGE = "\0"  # stands on both sides of each run's JSON, so that pieces and plain words can be joined as strings
_STYLES = ("bold", "italic", "strike", "code")


def escaped(text: str) -> str:
    """For a `text` field, where `<…>` would be a link or a mention."""
    return html.escape(text, quote=False)


def rich_text(markup: str) -> dict[str, Any]:
    """The block that shows a piece's markup."""
    parts: list[dict[str, Any]] = []
    for kind, group in groupby(_runs(markup), key=_part_kind):
        runs = list(group)
        if parts and kind == "rich_text_section":  # a quote or a code block ends its own line
            runs[0] = Run(runs[0].text.removeprefix("\n"), runs[0].marks)
        if elements := [_element(run) for run in runs if run.text]:
            parts.append({"type": kind, "elements": elements})
    return {"type": "rich_text", "elements": parts}


def _runs(markup: str) -> Iterator[Run]:
    for index, part in enumerate(markup.split(_EDGE)):
        if index % 2:
            text, marks = json.loads(part)
            yield Run(text, tuple(Mark(*mark) for mark in marks))
        elif part:
            yield Run(part)


def _part_kind(run: Run) -> str:
    if run.mark("pre"):
        return "rich_text_preformatted"
    return "rich_text_quote" if run.mark("quote") else "rich_text_section"


def _element(run: Run) -> dict[str, Any]:
    element: dict[str, Any] = {"type": "text", "text": run.text}
    if link := run.mark("link"):
        element |= {"type": "link", "url": link.value}
    if style := {name: True for name in _STYLES if run.mark(name)}:
        element["style"] = style
    return element


def _write(runs: Sequence[Run]) -> Piece:
    return Piece("".join(f"{_EDGE}{json.dumps(run)}{_EDGE}" for run in runs), plain(runs))


def _room(piece: Piece) -> int:
    size = len(json.dumps(rich_text(piece.markup), ensure_ascii=False))
    return min(_LIMIT - len(escaped(piece.plain)), (_MAX_JSON - size) // _JSON_PER_CHARACTER)


SLACK = Dialect(_write, _room, _LIMIT)
