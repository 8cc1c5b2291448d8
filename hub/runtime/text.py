"""Small pieces of chat text: Markdown that stays as it is, a command's parts, and pages of a list."""

import re

# Controls, bidi overrides and invisible padding. Tag characters hide text, except where they spell a flag.
_UNSEEN = re.compile(
    "(\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f)|[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u115f\u1160\u180e\u200b"
    "\u202a-\u202e\u2060-\u2064\u2066-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f]"
)
_VARIATION = re.compile("[\u034f\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def visible(text: str) -> str:
    """Without what a reader would not see."""
    return _UNSEEN.sub(r"\1", re.sub("\r\n?", "\n", text))


def revealed(text: str) -> str:
    """With what would be invisible spelt out, so that the owner approves what will run."""
    return _UNSEEN.sub(lambda match: match[1] or ascii(match[0])[1:-1], text)


def spelt_out(text: str) -> str:
    """Stricter than `revealed`: odd spaces, joiners and direction marks are spelt out too."""
    return "".join(map(_spelt, revealed(text)))


def _spelt(character: str) -> str:
    if character in "\n\t" or (character.isprintable() and not _VARIATION.match(character)):
        return character
    return ascii(character)[1:-1]


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def quoted(text: str, longest: int = 80) -> str:
    """The start of a text as inline code, on one line."""
    line = " ".join(text[: 4 * longest].split()).replace("`", "'")
    return f"`{line[:longest]}{'…' * (len(line) > longest)}`"


def paragraphs(*texts: str | None) -> str:
    """The texts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, texts))


def counted(count: int, noun: str) -> str:
    """Such as "1 file" or "1,200 files"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def spoken_length(seconds: float) -> str:
    return f"{seconds / 60:g} minutes" if seconds >= 120 else f"{seconds:g} seconds"


def split_command(text: str) -> tuple[str, str]:
    """A command's name and arguments; no name if the text is not shaped like one."""
    match = re.match(r"\s*/([\w:-]{1,200})(?:\s+|$)", text)
    if not match:
        return "", text
    return match[1].lower(), text[match.end() :].rstrip()


def page_of(count: int, size: int, wanted: int) -> tuple[int, int, slice]:
    """The page that comes nearest to the one wanted, the number of pages, and the items on it."""
    pages = -(-count // size)
    number = max(1, min(wanted, pages))
    return number, pages, slice((number - 1) * size, number * size)
