"""What of an answer is read aloud."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.token import Token

_ADDRESS = re.compile(r"https?://(?:www\.)?([^/\s?#]*[^/\s?#.,;:!)])(?:[/?#]\S*[^\s.,;:!?)]|/)?")
_SENTENCES = re.compile(r"(?s).*(?:[.!?]\s|[。！？\n])")
_MAX_SOURCE = 1 << 16


def speakable(markdown: str, limit: int) -> tuple[str, bool]:
    """Plain sentences, without code blocks, and whether they all fitted in `limit` characters."""
    import regex
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable("reference")
    silent = regex.compile(r"(?![©®™])[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{RI}\p{Cc}\p{Cs}\ufe0f\u20e3]")
    lines = []
    for block in _blocks(parser.parse(markdown[:_MAX_SOURCE])):
        line = " ".join(silent.sub(" ", _ADDRESS.sub(r"\1", block)).split())
        if any(character.isalnum() for character in line):
            lines.append(line + "." if line[-1].isalnum() else line)  # a pause after a heading or a list item
    text = "\n".join(lines)
    if len(text) <= limit:
        return text, len(markdown) <= _MAX_SOURCE
    sentences = _SENTENCES.match(text, 0, limit + 1)
    return (sentences[0].rstrip() if sentences else text)[:limit], False


def _blocks(tokens: Sequence["Token"]) -> Iterator[str]:
    cells: list[str] | None = None
    number = ""
    for token in tokens:
        if token.type == "tr_open":
            cells = []
        elif token.type == "tr_close":
            yield ", ".join(filter(None, cells or ()))
            cells = None
        elif token.type == "list_item_open":
            number = token.info and f"{token.info}. "
        elif token.type == "inline" and cells is not None:
            cells.append(_words(token.children or ()))
        elif token.type == "inline":
            yield number + _words(token.children or ())
            number = ""


def _words(tokens: Sequence["Token"]) -> str:
    parts = []
    for token in tokens:
        if token.type in ("text", "code_inline", "image"):
            parts.append(token.content)
        elif token.type.endswith("break"):
            parts.append(" ")
        elif token.markup == "*":
            parts.append("\0")
    # `2*3*4` parses as emphasis, and must not be read as 234.
    return re.sub(r"(?<=\d)\0(?=\d)", " * ", "".join(parts)).replace("\0", "")
