"""Prepares text for the index and queries for FTS5, so that both agree on what a word is."""

import itertools
import unicodedata

import regex

from hub.api import OverLimit

TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* M* So'"
TABLES = f"{unicodedata.unidata_version} {regex.__version__}"
QUERY_LIMIT = 2000
# Accents, and Hebrew and Arabic vowel points. Marks that make a letter another one, as in Japanese or Hindi, stay.
_IGNORED = regex.compile(r"[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\ufe0f\p{Cf}]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Where words aren't set apart by spaces, each character is a token, and a word is a phrase of them.
_UNSPACED = regex.compile(
    r"([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}])"
)
_TOKEN = regex.compile(r"[\p{L}\p{N}\p{M}\p{So}]+")


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def fold(text: str) -> str:
    return text if text.isascii() else " ".join(_UNSPACED.split(_plain(text)))


def phrases(query: str) -> list[list[str]]:
    """Each word of the query, as its tokens. Punctuation only ever separates them, so nothing is an operator."""
    if len(query) > QUERY_LIMIT:
        raise OverLimit(f"A search can be {QUERY_LIMIT:,} characters long at most.")
    return [tokens for word in query.split() if (tokens := _TOKEN.findall(fold(word)))]


def all_of(words: list[list[str]]) -> str:
    return " AND ".join(f'"{" ".join(tokens)}"' for tokens in words)


def any_of(words: list[list[str]]) -> str:
    """A question in Chinese or Japanese is one long phrase, so neighbouring pairs stand for its words."""
    pairs = (pair for tokens in words for pair in (itertools.pairwise(tokens) if tokens[1:] else [tokens]))
    return " OR ".join(f'"{" ".join(pair)}"' for pair in pairs)


def excerpt(text: str, words: list[list[str]], length: int) -> str:
    """One line from around the first word that was searched for."""
    start = 0
    if len(text) > length:
        plain = _plain(text)
        needles = ("".join(tokens) if len(tokens[0]) == 1 else tokens[0] for tokens in words)
        found = min((at for needle in needles if (at := plain.find(needle.lower())) >= 0), default=0)
        start = max(0, min(found * len(text) // max(len(plain), 1) - length // 4, len(text) - length))
    line = " ".join(text[start : start + length].split())
    return ("…" if start else "") + line + ("…" if start + length < len(text) else "")
