"""Reads TeX as code, so that its signs are not taken for Markdown. No chat app can typeset it.

mdit-py-plugins would take the `$` signs out of `PATH=$HOME_DIR/bin:$PATH`, and miss a formula under a line of text.
"""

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
_SIGN = re.compile(r"[\\^=<>]|_[\w{]|\w\s*[+*]\s*\w")
_WORD = re.compile(r"[A-Za-z]{3}|[^\x00-\x7f]")
_FULL_STOP = re.compile(r"\s*[.,;。，]?")


def block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own. Its opening mark may end the line that leads up to it."""
    first = getLine(state, start).strip()
    lead = ""
    if first[:2] not in _CLOSERS and first.count(first[-2:]) == 1:
        lead = first[:-2].rstrip()
        first = first[-2:]
    closer = _CLOSERS.get(first[:2])
    if not closer or state.is_code_block(start):
        return False
    may_have_gaps = first in _CLOSERS and not lead
    lines = [first[2:]]
    last = start
    while closer not in lines[-1]:
        last += 1
        if last >= min(end, start + _MOST_LINES) or (state.isEmpty(last) and not may_have_gaps):
            return False
        lines.append(getLine(state, last).rstrip())
    formula, _, rest = "\n".join(lines).partition(closer)
    if not (_FULL_STOP.fullmatch(rest) and formula.strip()) or (last == start and not _SIGN.search(formula)):
        return False
    if (lead or "" in lines[1:]) and not lines[-1].startswith(closer):  # two of a shell's `$$`, say
        return False
    if not silent:
        if lead:
            state.push("paragraph_open", "p", 1)
            state.push("inline", "", 0).content = lead
            state.push("paragraph_close", "p", -1)
        token = state.push("fence", "code", 0)
        token.content = formula.strip() + rest + "\n"
        token.info = "latex"
        state.line = last + 1
    return True


def inline(state: StateInline, silent: bool) -> bool:
    match = _INLINE.match(state.src, state.pos, state.posMax)
    if not (match and match.lastgroup and _is_formula(match[match.lastgroup], match.lastgroup)):
        return False
    if not silent:
        state.push("code_inline", "code", 0).content = match[match.lastgroup].strip()
    state.pos = match.end()
    return True


def _is_formula(text: str, marks: str) -> bool:
    if _SIGN.search(text):
        return True
    if marks == "square" or _WORD.search(text):
        return False
    return re.search(r"\w" if marks == "round" else "[A-Za-z]", text) is not None
