"""Finds the words that Telegram would link to a stranger's site, such as `Main.java` and `logger.info`."""

import re
from collections.abc import Iterator
from functools import cache

_DOTTED = re.compile(r"(?P<address>\w{1,20}://\S+)|(?<![\w./~@-])(?=[\w./~@-]{1,200}?\.\w)[\w./~@-]{1,200}")
_UNSPACED_WORDS = re.compile(r"^.*[\u0e00-\u0eff\u3040-\u9fff](?=[A-Za-z0-9])")  # Thai, Japanese, Chinese
_PLAINLY_A_SITE = re.compile(
    r"""www\. | [^/]+\.(?:com|org|net|edu|gov)(?:/|$) | [\w.+-]+@
      | [a-z0-9.-]+\.(?:io|dev|ai|co|me|gg|ly|be)/[^.]+$  # with a path that names no file, unlike `scipy.io/wav.py`
    """,
    re.VERBOSE,
)


def split(text: str) -> Iterator[tuple[str, bool]]:
    """The text in parts, each with whether it is such a word."""
    done = 0
    for match in _DOTTED.finditer(text):
        word = _UNSPACED_WORDS.sub("", match[0])
        start = match.end() - len(word)
        word = word.rstrip(".-")
        if not match["address"] and _has_domain_ending(word) and not _PLAINLY_A_SITE.match(word):
            yield text[done:start], False
            yield word, True
            done = start + len(word)
    yield text[done:], False


def _has_domain_ending(word: str) -> bool:
    return any(ending.lower() in _domain_endings() for ending in re.findall(r"\w\.(\w+)(?=/|$)", word))


@cache
def _domain_endings() -> frozenset[str]:
    from linkify_it.tlds import TLDS

    return frozenset(TLDS)
