"""One paragraph's tokens as runs, styled only in ways that every chat app can show."""

import re
from collections import Counter
from collections.abc import Iterator

from markdown_it.token import Token

from adapters.markdown.runs import Mark, Run, spelled_out

BOLD = Mark("bold")
_STYLES = {"strong": BOLD, "em": Mark("italic"), "s": Mark("strike")}
# No app links a host without a dot, such as localhost, and a link must leave room in a message for its label.
_PUBLIC = re.compile(r"https?://[^/?#.]+\.[^/?#]", re.IGNORECASE)
_MAX_ADDRESS = 800


def inline_runs(block: Token, *, bold: bool = False) -> Iterator[Run]:
    depth: Counter[str] = Counter(strong=int(bold))
    link: tuple[Mark, ...] = ()
    address = ""
    label = list[str]()
    for token in block.children or ():
        if token.type == "link_open":
            address = str(token.attrs["href"])
            label = []
            link = (Mark("link", address),) if _PUBLIC.match(address) and len(address) <= _MAX_ADDRESS else ()
        elif token.type == "link_close":
            if not link:
                yield Run(spelled_out("".join(label), address).removeprefix("".join(label)))
            link = ()
        elif token.tag in _STYLES:
            depth[token.tag] += token.nesting
        elif token.type == "code_inline" and not link:  # Telegram has no code inside a link or another style
            label.append(token.content)
            yield Run(token.content, (Mark("code"),))
        else:
            label.append("\n" if token.tag == "br" else token.content)
            yield Run(label[-1], link + tuple(mark for tag, mark in _STYLES.items() if depth[tag]))
