"""Runs as Discord's own kind of Markdown."""

import re
from collections.abc import Sequence

from adapters.markdown.runs import FOLDED, Dialect, Mark, Piece, Run, nested, plain

_LIMIT = 2000  # code points, markup included
_STYLES = {"bold": "**", "italic": "*", "strike": "~~"}
_SPECIAL = re.compile(
    r"""(?P<address>https?://[^\s<`]+)          # Discord reads no markup in one, so a backslash would show
      | [\\*`] | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9]) | ~(?=~|$) | (?<=~)~ | \|(?=\||$) | (?<=\|)\|
      | \](?=\() | <(?=[@\#/:]|\w{1,5}:)        # links, mentions, timestamps and custom emoji
      | (?P<margin>^|\n\ *)(?P<block>[#>-])(?=[ #>])  # headings, quotes and lists
    """,
    re.VERBOSE,
)
_SEAM = "\0"  # stands outside each pair of marks until we know whether two pairs touch; the text never holds one
_INVISIBLE = "\u200b"


def _write(runs: Sequence[Run]) -> Piece:
    markup = nested(runs, _escape, _wrap)
    markup = re.sub(r"(?<=\*)\0\0+(?=\*)", _INVISIBLE, markup).replace(_SEAM, "")  # `**a***b*` would be misread
    return Piece(markup, plain(runs))


def _escape(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return match["address"] or f"{match['margin'] or ''}\\{match['block'] or match[0]}"

    return _SPECIAL.sub(escaped, text)


def _wrap(mark: Mark, markup: str, text: str) -> str:
    match mark.kind:
        case "pre":
            # Discord has no longer fence and no escape in code: three backticks would end the block.
            return f"```{mark.value}\n{re.sub('``(?=`)', '``' + _INVISIBLE, text)}\n```"
        case "code":
            return markup if "`" in text or not text.strip() else f"`{text}`"
        case "quote" if mark == FOLDED:  # a spoiler on each line, in small print
            return "\n".join(f"-# ||{line} ||" for line in markup.split("\n") if line.strip())
        case "quote":
            return "> " + markup.replace("\n", "\n> ")
        case "link":
            return _link(mark.value, markup, text)
    core = markup.strip()
    if not core:
        return markup
    style = _STYLES[mark.kind]  # it must touch the text on both sides
    return markup.replace(core, f"{_SEAM}{style}{core}{style}{_SEAM}", 1)


def _link(address: str, markup: str, text: str) -> str:
    if text == address:
        return f"<{address}>"
    # Discord masks no link with such a label, and inside one it shows the backslash of an escape.
    if not text.strip() or re.search(r"://|[\[\]\n]", text) or "\\" in markup:
        return f"{markup} (<{address}>)"
    return f"[{markup}](<{address.replace(')', '%29')}>)"


DISCORD = Dialect(_write, lambda piece: _LIMIT - max(len(piece.markup), len(piece.plain)), _LIMIT)
