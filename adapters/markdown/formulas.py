"""Reads TeX as code, so that its signs are not taken for Markdown. No chat app can typeset it."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import getLine
from markdown_it.rules_inline import StateInline

_CLOSERS = {"$$": "$$", r"\[": r"\]"}
_MOST_LINES = 100
_INLINE = re.compile(
    r"""\\\( (?P<round>.{1,1000}?) \\\)
      | \\\[ (?P<square>.{1,1000}?) \\\]
      | \$\$ (?P<double>[^$`]{1,1000}) \$\$
      | (?<![\w$]) \$ (?P<single>[^\s$`] (?:[^$`\n]{0,500} [^\s$`/(\\])? ) \$ (?![A-Za-z0-9{(_])  # not $5 or $6
    """,
    re.VERBOSE | re.ASCII,
)
# Without one of these it may be prices or escaped brackets, and reads the same as text.
_SIGN = re.compile(r"[\\^=<>]|_[\w{]|^\s*[A-Za-z]\s*$|\w\s*[+*]\s*\w")


def block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own."""
    first = getLine(state, start).strip()
    if not (closer := _CLOSERS.get(first[:2])) or state.is_code_block(start):
        return False
    lines = [first[2:]]
    last = start
    while closer not in lines[-1]:
        last += 1
        if last >= min(end, start + _MOST_LINES) or state.isEmpty(last):
            return False
        lines.append(getLine(state, last).rstrip())
    formula, _, rest = "\n".join(lines).partition(closer)
    if rest or not formula.strip() or (last == start and not _SIGN.search(formula)):
        return False
    if not silent:
        token = state.push("fence", "code", 0)
        token.content = formula.strip() + "\n"
        token.info = "latex"
        state.line = last + 1
    return True


def inline(state: StateInline, silent: bool) -> bool:
    match = _INLINE.match(state.src, state.pos, state.posMax)
    if not (match and match.lastgroup and _SIGN.search(formula := match[match.lastgroup])):
        return False
    if not silent:
        state.push("code_inline", "code", 0).content = formula.strip()
    state.pos = match.end()
    return True
