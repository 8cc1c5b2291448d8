"""The one Markdown parser, for the chat apps and the web page.

It is CommonMark with tables and strikethrough, changed wherever the standard would drop or alter what an agent wrote.
"""

import re
import unicodedata
from collections import Counter
from functools import cache
from itertools import chain

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from adapters.markdown import formulas, lists

_MAX_DEPTH = 16  # a list level counts twice
_MAX_CELLS = 10_000
_MAX_DOCUMENT = 500  # lines
_WORD = 100  # how far to look along one
_LINKABLE = re.compile(r"https?://[^/?#]|mailto:", re.IGNORECASE)
_DEFINITION = re.compile(r"(\[[^\[\]^]+\]):\s*<?https?://")
_BREAK = re.compile(r"(`[^`]*`)|<br\s*/?>", re.IGNORECASE)  # or code, in which it is text
_FULL_WIDTH_STOPS = "，。、；：！？（）「」"
_BARE_ADDRESS = re.compile(rf"(?:(?<=http)|(?<=https))://[^\s<>\[\]`*\\{_FULL_WIDTH_STOPS}]{{0,2000}}[A-Za-z0-9/=]")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # a refused link would show as raw brackets; `_tidy_links` keeps the label instead

    def normalizeLinkText(self, link: str) -> str:
        return link


@cache
def parser() -> MarkdownIt:
    """The shared instance, which callers must not change."""
    markdown = _Parser("js-default", {"breaks": True, "maxNesting": _MAX_DEPTH + 4})
    markdown.block.ruler.at("reference", _reference)
    markdown.block.ruler.before("lheading", "formula", formulas.block, {"alt": ["paragraph"]})
    markdown.block.ruler.before("fence", "document", _fenced_document)
    markdown.block.ruler.before("table", "too_deep", _too_deep)
    markdown.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    markdown.inline.ruler.after("text", "bare_address", _bare_address)
    markdown.inline.ruler.before("escape", "literal_backslash", _literal_backslash)
    markdown.inline.ruler.after("text", "formula", formulas.inline)
    markdown.inline.ruler.at("emphasis", _emphasis)
    markdown.core.ruler.after("block", "count_on", lists.count_on)
    markdown.core.ruler.after("block", "tick_boxes", lists.tick_boxes)
    markdown.core.ruler.before("text_join", "tidy", _tidy)
    return markdown


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read deeply nested blocks as text. At its own limit, markdown-it discards the rest of the document."""
    return state.level > _MAX_DEPTH and rules_block.paragraph(state, start, end, silent)


def _reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A link's definition, if it leads to the web and is used. Otherwise it is text, such as `[error]: timeout`."""
    match = _DEFINITION.match(getLine(state, start))
    if not match:
        return False
    if "labels" not in state.env:
        state.env["labels"] = Counter(re.findall(r"\[[^\[\]\n]+\]", state.src.lower()))
    return state.env["labels"][match[1].lower()] > 1 and rules_block.reference(state, start, start + 1, silent)


def _fenced_document(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A block of Markdown that holds blocks of code, with fences no longer than theirs."""
    if getLine(state, start).rstrip() not in ("```md", "```markdown"):
        return False
    depth = 0
    for number in range(start, min(end, start + _MAX_DOCUMENT)):
        if fence := re.fullmatch(r"```([\w+#-]*)\s*", getLine(state, number)):
            depth += 1 if fence[1] else -1
        if not depth:
            token = state.push("fence", "code", 0)
            token.info = "markdown"
            token.content = state.getLines(start + 1, number, state.sCount[start], True)
            state.line = number + 1
            return True
    return False


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A table that loses no cell. Short rows get padded, so past a budget of cells the rest stays text."""
    if len(state.tokens) > 3 * _MAX_CELLS:
        return False
    first = len(state.tokens)
    rows = _MAX_CELLS // (getLine(state, start).count("|") + 1)
    if not rules_block.table(state, start, min(end, start + 2 + rows), silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close":
            assert cells[0].map
            written = escapedSplit(getLine(state, cells[0].map[0]).strip().removeprefix("|"))
            if "".join(written[len(cells) :]).strip():  # more cells than headers: often a `|` inside code
                cells[-1].content = "|".join(written[len(cells) - 1 :]).removesuffix("|").strip()
            for cell in cells:
                cell.content = _BREAK.sub(lambda match: match[1] or "\n", cell.content)
            cells = []
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Chinese, Korean, Thai and others put no space beside `**`, which CommonMark needs next to punctuation."""
    start = state.pos
    known = len(state.delimiters)
    if not rules_inline.emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1 : start].strip()
    after = state.src[state.pos : state.pos + 1].strip()
    if state.src[start] == "*" and before and after:
        for delimiter in state.delimiters[known:]:
            delimiter.open |= _is_letter_beyond_ascii(before)
            delimiter.close |= _is_letter_beyond_ascii(after)
    return True


def _is_letter_beyond_ascii(character: str) -> bool:
    return not character.isascii() and unicodedata.category(character)[0] in "LM"


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Read no markup inside a web address. Before a full-width stop it is made a link, or the apps would read on."""
    match = _BARE_ADDRESS.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    state.pos = match.end()
    if silent:
        return True
    before, scheme, secure = state.pending.rpartition("http")
    if not (scheme and not state.linkLevel and state.src.startswith(tuple(_FULL_WIDTH_STOPS), state.pos)):
        state.pending += match[0]
        return True
    address = scheme + secure + match[0]
    state.pending = before
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(address)}
    state.push("text", "", 0).content = address
    state.push("link_close", "a", -1)
    return True


def _literal_backslash(state: StateInline, silent: bool) -> bool:
    r"""In a word where some backslash escapes nothing, none does: `C:\Users\me\.ssh`, `\d+\.\d+`."""
    at = state.pos
    pair = state.src[state.pos : min(state.pos + 2, state.posMax)]
    if not pair.startswith("\\") or pair[1:].isspace():
        return False
    before = state.src[max(0, at - _WORD) : at + 1].rsplit(None, 1)[-1]
    after = state.src[at : at + _WORD].split()[0]
    if not re.search(r"\\[A-Za-z]", before + after[1:]):
        return False
    state.pending += "" if silent else pair
    state.pos += len(pair)
    return True


def _tidy(state: StateCore) -> None:
    for block in state.tokens:
        if block.children:
            block.children = _tidy_links(block.children)
            _restore_literals(block.children)


def _tidy_links(tokens: list[Token]) -> list[Token]:
    """Keep only the label of a link that leads nowhere on the web. An image becomes a link, so none is fetched."""
    result: list[Token] = []
    address = None
    label_at = 0
    for token in chain.from_iterable(map(_unfolded, tokens)):
        if token.type == "link_open" and address is None:
            address = str(token.attrs["href"])
            label_at = len(result)
            opening = token
        elif token.type == "link_close" and address is not None:
            if not any(part.content.strip() for part in result[label_at:]):
                result.append(Token("text", "", 0, content=address))
            if _LINKABLE.match(address):
                result[label_at:] = [opening, *result[label_at:], token]
            address = None
        elif token.tag != "a":
            result.append(token)
    return result


def _unfolded(token: Token) -> list[Token]:
    if token.type != "image":
        return [token]
    label = Token("text", "", 0, content=token.content)
    return [Token("link_open", "a", 1, attrs={"href": token.attrs["src"]}), label, Token("link_close", "a", -1)]


def _restore_literals(tokens: list[Token]) -> None:
    """Undo emphasis that is really code: `__init__.py`, `2*3*4`, `src/*.py and tests/*.py`."""
    tokens[:] = [token for token in tokens if token.type != "text" or token.content]
    opened: list[int] = []
    for index, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(index)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            if _is_code(tokens, start, index):
                tokens[start] = Token("text", "", 0, content=token.markup)
                tokens[index] = Token("text", "", 0, content=token.markup)


def _is_code(tokens: list[Token], start: int, end: int) -> bool:
    if tokens[start].markup == "__":
        return end == start + 2 and re.fullmatch("[a-z_]+", tokens[start + 1].content) is not None
    before = tokens[start - 1].content[-1:] if start and tokens[start - 1].type == "text" else ""
    return tokens[start].markup == "*" and re.fullmatch("[A-Za-z0-9/]", before) is not None
