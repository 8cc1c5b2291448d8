"""Flatten a document into runs: lists become bullets, headings bold lines, and tables monospace text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from markdown_it.token import Token

from adapters.markdown.inline import inline_runs
from adapters.markdown.parser import parser
from adapters.markdown.runs import Mark, Run, plain
from adapters.markdown.tables import table_text

# Terminal colours, control characters, and halves of surrogate pairs, which can't be encoded.
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]{0,32}[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_LANGUAGE = re.compile(r"[A-Za-z0-9+#._-]{1,32}(?!\S)|")
_QUOTE = (Mark("quote"),)


def lay_out(source: str) -> list[Run]:
    source = _UNPRINTABLE.sub("", source)
    page = _Page()
    tokens = iter(parser().parse(source))
    for token in tokens:
        page.read(token, tokens)
    # A lone `#` or an empty code block is still an answer.
    return page.runs if any(run.text.strip() for run in page.runs) else [Run(source)]


@dataclass
class _List:
    first: str = ""  # the number written before its first item
    items: int = 0

    def next_bullet(self, written: str) -> str:
        self.first = self.first or written
        self.items += 1
        if not written:
            return "• "
        return f"{int(written) + self.items - 1 if written == self.first else written}. "  # `1. 1. 1.` counts up


class _Page:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self._lists: list[_List] = []
        self._quotes = 0
        self._bullet = ""  # waits for its item's first block
        self._tight = False  # whether the last block is in a list with no blank lines

    def read(self, token: Token, rest: Iterator[Token]) -> None:
        match token.type:
            case "paragraph_open" | "heading_open":
                self._paragraph(inline_runs(next(rest), bold=token.tag != "p"), tight=token.hidden)
            case "fence" | "code_block":
                self._fence(token)
            case "table_open":
                self._code(table_text(_rows(rest)), "")
            case "hr":
                self._paragraph([Run("———")])
            case "blockquote_open" | "blockquote_close":
                self._quotes += token.nesting
            case "bullet_list_open" | "ordered_list_open":
                self._lists.append(_List())
            case "bullet_list_close" | "ordered_list_close":
                self._lists.pop()
                self._tight = self._tight and bool(self._lists)
            case "list_item_open":
                self._bullet = (self._bullet or "  " * (len(self._lists) - 1)) + self._lists[-1].next_bullet(token.info)
            case "list_item_close":
                self._flush_bullet()

    def _paragraph(self, runs: Iterable[Run], *, tight: bool = False) -> None:
        quote = _QUOTE if self._quotes else ()
        lead = self._bullet or "  " * len(self._lists)
        self._bullet = ""
        self._separate(quote, tight)
        self.runs += [Run(run.text, quote + run.marks) for run in (Run(lead), *runs) if run.text]

    def _fence(self, token: Token) -> None:
        info = token.info.strip()
        language = _LANGUAGE.match(info)
        assert language
        # With no code after it, even a first word is text.
        caption = info[language.end() :].strip() if token.content.strip() else info
        if caption:
            self._paragraph([Run(caption)])
        self._code(token.content, language[0])

    def _code(self, text: str, language: str) -> None:
        """Code stands at the margin, outside any list or quote, so that it can be copied as it is."""
        self._flush_bullet()
        if text.strip():
            self._separate((), tight=False)
            self.runs.append(Run(text.strip("\n"), (Mark("pre", language),)))

    def _flush_bullet(self) -> None:
        if self._bullet:
            self._paragraph([], tight=True)

    def _separate(self, quote: tuple[Mark, ...], tight: bool) -> None:
        if self.runs:
            inside = quote if self.runs[-1].mark("quote") else ()
            self.runs.append(Run("\n" if tight and self._tight else "\n\n", inside))
        self._tight = tight


def _rows(tokens: Iterator[Token]) -> list[list[str]]:
    rows: list[list[str]] = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(plain(list(inline_runs(token))))
    return rows
