"""Syntax colour for code, within a budget of time. Pygments is loaded with the first code that names its language."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# A lexer's patterns can take quadratic time and hold the interpreter meanwhile, so odd input stays uncoloured.
_LONGEST_COLOURED = 20_000
_LONG_LINE = re.compile(r"^.{400}", re.MULTILINE)
_SECONDS = 0.5
_CLASSES = {
    "Token.Comment": "c",
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Name.Tag": "k",
    "Token.Name.Function": "f",
    "Token.Name.Class": "f",
    "Token.Name.Decorator": "f",
    "Token.Generic.Subheading": "f",
    "Token.Name.Builtin": "n",
    "Token.Name.Attribute": "n",
    "Token.Literal.Number": "n",
    "Token.Literal.String": "s",
    "Token.Generic.Inserted": "s",
    "Token.Generic.Deleted": "d",
}


class Colourer:
    """For one answer or one file. Once its time is used up, it only escapes."""

    def __init__(self, enabled: bool = True) -> None:
        self._until = time.thread_time() + _SECONDS if enabled else 0

    def lines(self, code: str, lexer: "Lexer | None") -> list[str]:
        """Each line as HTML that stands alone."""
        lines = [""]
        for name, text in self._runs(code, lexer):
            first, *rest = (_span(name, part) for part in text.split("\n"))
            lines[-1] += first
            lines += rest
        return lines

    def _runs(self, code: str, lexer: "Lexer | None") -> list[tuple[str, str]]:
        affordable = len(code) <= _LONGEST_COLOURED and time.thread_time() < self._until
        if not (lexer and affordable) or _LONG_LINE.search(code):
            return [("", code)]
        groups = groupby(self._lexed(code, lexer), lambda token: token[0])
        runs = [(name, "".join(text for _, text in group)) for name, group in groups]
        if "".join(text for _, text in runs) != code:  # out of time, or a lexer that rewrites its input
            return [("", code)]
        return runs

    def _lexed(self, code: str, lexer: "Lexer") -> Iterator[tuple[str, str]]:
        for _, kind, text in lexer.get_tokens_unprocessed(code):
            if time.thread_time() > self._until:
                return
            yield _class_of(str(kind)), text


@lru_cache(maxsize=64)
def lexer_named(language: str) -> "Lexer | None":
    if not language:
        return None
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


def lexer_for_file(path: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        return get_lexer_for_filename(path)
    except ClassNotFound:
        return None


def _span(name: str, text: str) -> str:
    return f'<span class="{name}">{escape(text)}</span>' if name and text else escape(text)


@lru_cache(maxsize=256)
def _class_of(kind: str) -> str:
    return next((name for prefix, name in _CLASSES.items() if kind.startswith(prefix)), "")
