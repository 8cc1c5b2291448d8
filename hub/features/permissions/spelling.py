"""Shows an agent's text so that nothing in it is hidden from the owner."""

import re

from hub.api import revealed

_VARIATION = re.compile("[\u034f\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def spelt_out(text: str) -> str:
    """Stricter than `revealed`: odd spaces, joiners and direction marks are spelt out too."""
    return "".join(map(_spelt, revealed(text)))


def _spelt(character: str) -> str:
    if character in "\n\t" or (character.isprintable() and not _VARIATION.match(character)):
        return character
    return ascii(character)[1:-1]
