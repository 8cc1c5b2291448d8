"""An agent's Markdown as inert HTML. The shared parser allows no raw HTML, no image and no link but to the web."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import groupby

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from adapters.markdown.parser import parser

# A lexer's patterns can take quadratic time and hold the interpreter meanwhile, so odd input stays uncoloured.
_LONGEST_COLOURED = 20_000
_LONG_LINE = re.compile(r"^.{400}", re.MULTILINE)
_COLOURING_SECONDS = 0.5  # for one answer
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
_ADDRESS = re.compile(r"""(https?://(?:[^\s<>"'`()]|\([^\s<>"()]{0,200}\)){1,2000}(?<![.,;:!?*]))""")
_OUTWARD = 'target="_blank" rel="noopener noreferrer"'


def to_html(source: str, *, colour: bool = True) -> str:
    markdown = parser()
    tokens = markdown.parse(source)
    return _Renderer(time.thread_time() + _COLOURING_SECONDS if colour else 0).render(tokens, markdown.options, {})


class _Renderer(RendererHTML):
    """Each public method renders the tokens of its name."""

    def __init__(self, colour_until: float) -> None:
        super().__init__()
        self._colour_until = colour_until
        self._in_link = False

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        parts = [tokens[idx].content] if self._in_link else _ADDRESS.split(tokens[idx].content)
        return "".join(
            f'<a href="{part}" {_OUTWARD}>{part}</a>' if index % 2 else part
            for index, part in enumerate(map(escape, parts))
        )

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        self._in_link = True
        return f'<a href="{escape(str(tokens[idx].attrs["href"]))}" {_OUTWARD}>'

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        self._in_link = False
        return "</a>"

    def heading_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return '<h1 aria-level="2">' if tokens[idx].tag == "h1" else f"<{tokens[idx].tag}>"  # the page has its own

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return '<div class="wide" tabindex="0"><table>'

    def table_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "</table></div>"

    def th_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")  # the policy bans inline style
        return f'<{tokens[idx].tag} class="{side}">' if side else f"<{tokens[idx].tag}>"

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        code, language = tokens[idx].content, next(iter(tokens[idx].info.split()), "")[:30]
        return (
            f'<div class="code{"" if language else " unnamed"}"><div class="bar"><span>{escape(language)}</span>'
            '<button type="button" data-copy aria-label="Copy code">Copy</button></div>'
            f'<pre tabindex="0"><code>{self._coloured(code, language)}</code></pre></div>'
        )

    td_open = th_open
    code_block = fence

    def _coloured(self, code: str, language: str) -> str:
        affordable = len(code) <= _LONGEST_COLOURED and time.thread_time() < self._colour_until
        if not affordable or _LONG_LINE.search(code) or not (lexer := _lexer(language)):
            return escape(code)
        runs = [(name, "".join(t for _, t in run)) for name, run in groupby(self._lexed(code, lexer), lambda p: p[0])]
        if "".join(text for _, text in runs) != code:  # out of time, or a lexer that rewrites its input
            return escape(code)
        return "".join(f'<span class="{name}">{escape(text)}</span>' if name else escape(text) for name, text in runs)

    def _lexed(self, code: str, lexer: Lexer) -> Iterator[tuple[str, str]]:
        for _, kind, text in lexer.get_tokens_unprocessed(code):
            if time.thread_time() > self._colour_until:
                return
            yield _class_of(str(kind)), text


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@lru_cache(maxsize=256)
def _class_of(kind: str) -> str:
    return next((name for prefix, name in _CLASSES.items() if kind.startswith(prefix)), "")
