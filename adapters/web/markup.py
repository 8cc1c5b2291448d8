"""An agent's Markdown as inert HTML. The shared parser allows no raw HTML, no image and no link but to the web."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from adapters.markdown.parser import parser
from adapters.web.colours import Colourer, lexer_named

# Chinese, Japanese and Korean put no space after an address, so their characters and punctuation end it.
_IN_ADDRESS = r"""[^\s<>"'`()\[\]\u2014\u2018-\u201f\u2026\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef]"""
_IN_BRACKETS = rf"\({_IN_ADDRESS}{{0,200}}\)|\[{_IN_ADDRESS}{{0,200}}\]"
_ADDRESS = re.compile(rf"(https?://(?:{_IN_ADDRESS}|{_IN_BRACKETS}){{1,2000}}(?<![.,;:!?*]))")
_OUTWARD = 'target="_blank" rel="noopener noreferrer"'


def to_html(source: str, *, colour: bool = True) -> str:
    markdown = parser()
    tokens = markdown.parse(source)
    return _Renderer(Colourer(colour)).render(tokens, markdown.options, {})


class _Renderer(RendererHTML):
    """Each public method renders the tokens of its name."""

    def __init__(self, colourer: Colourer) -> None:
        super().__init__()
        self._colourer = colourer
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
        code = tokens[idx].content
        language = next(iter(tokens[idx].info.split()), "")[:30]
        coloured = "\n".join(self._colourer.lines(code, lexer_named(language)))
        return (
            f'<div class="code{"" if language else " unnamed"}"><div class="bar"><span>{escape(language)}</span>'
            '<button type="button" data-copy aria-label="Copy code">Copy</button></div>'
            f'<pre tabindex="0"><code>{coloured}</code></pre></div>'
        )

    td_open = th_open
    code_block = fence
