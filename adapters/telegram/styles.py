"""Styled text as Markdown. Telegram has two kinds: text with entities, and the tree of blocks of a rich message."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from telegram import MessageEntity

from hub.api import Json

# The apps turn these into styles as a message is sent, also in pasted code: `__init__`, `a || b || c`.
TYPED = {"bold": "**", "italic": "__", "strikethrough": "~~", "spoiler": "||", "code": "`"}
CONTENT = ("summary", "text", "expression", "alternative_text", "button", "buttons", "blocks", "caption", "credit")


def with_marks(text: str, entities: Sequence[MessageEntity]) -> str:
    marks: list[tuple[int, int, str]] = []  # where, in which order there, and what to insert
    for rank, entity in enumerate(sorted(entities, key=lambda each: (each.offset, -each.length)), start=1):
        before, after = _marks(entity.to_dict())
        marks += [(entity.offset, rank, before), (entity.offset + entity.length, -rank, after)]
    units = text.encode("utf-16-le")
    parts = []
    done = 0
    for offset, _, mark in sorted(marks):
        parts += [units[done * 2 : offset * 2], mark.encode("utf-16-le")]
        done = offset
    return b"".join([*parts, units[done * 2 :]]).decode("utf-16-le")


def rich_text(node: Any, between: str = "") -> str:
    """A paste from a web page arrives so, and the library doesn't know the type. An unknown block keeps its text."""
    match node:
        case str():
            return node
        case list():
            return between.join(filter(None, map(rich_text, node)))
        case {"items": items}:
            return rich_text(items, "\n")
        case {"label": label, "blocks": blocks}:
            box = "[ ] " if node.get("has_checkbox") else ""
            if node.get("is_checked"):
                box = "[x] "
            return f"{label} {box}" + rich_text(blocks, "\n").replace("\n", "\n  ")
        case {"cells": rows}:
            lines = [" | ".join(["", *map(rich_text, row), ""]).strip() for row in rows]
            return rich_text([node.get("caption"), *lines], "\n")
        case {"location": place}:
            return rich_text([f"[Location] {place['latitude']}, {place['longitude']}", node.get("caption")], "\n")
        case dict():
            inner = rich_text([rich_text(node.get(key), "\n\n" if key == "blocks" else "") for key in CONTENT], "\n")
            before, after = _marks(node)
            return textwrap.indent(inner, "> ") if "quote" in node.get("type", "") else before + inner + after
    return ""


def rich_blocks(node: Json) -> Iterator[Json]:
    for child in node.get("blocks") or node.get("items") or ():
        yield child
        yield from rich_blocks(child)


def _marks(style: Json) -> tuple[str, str]:
    match style:
        case {"url": address}:
            return "[", f"]({address})"
        case {"type": "pre"}:
            return f"```{style.get('language', '')}\n", "\n```"
        case {"type": "heading"}:
            return "#" * style["size"] + " ", ""
    mark = TYPED.get(style.get("type", ""), "")
    return mark, mark
