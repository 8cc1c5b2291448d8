"""Keys on a service that has no buttons: a numbered list, from which a reaction or a reply picks by number."""

import re
from collections.abc import Sequence

from adapters.core.messages import Key
from adapters.markdown import Dialect, Piece
from adapters.markdown.runs import Run, joined
from hub.api import OpenRequest

KEYCAP = "\ufe0f\u20e3"  # after a digit, these make it an emoji
MOST_OFFERED = 5
_NUMBER = re.compile("([1-9][0-9]?)\ufe0f?\u20e3?")


def with_choices(piece: Piece, keys: Sequence[Key], dialect: Dialect, by_reaction: bool = True) -> Piece:
    if not keys:
        return piece
    lines = [f"{_sign(number)} {key.label}" for number, key in enumerate(keys, 1)]
    hint = "React or reply with the number." if by_reaction else "Reply to this message with the number."
    return joined(piece, dialect.write([Run("\n".join([*lines, hint]))]))


def reactions_to_offer(keys: Sequence[Key]) -> list[str]:
    """For the bot to put under its message, so that one tap chooses. Each counts against the rate limit."""
    return [_sign(number) for number, _ in enumerate(keys[:MOST_OFFERED], 1)]


def chosen(answer: str, offered: Sequence[str]) -> str | None:
    """The data of the key that a reaction or a reply names. `offered` has the data of that message's keys."""
    match = _NUMBER.fullmatch(answer.strip())
    if not match or int(match[1]) > len(offered):
        return None
    return offered[int(match[1]) - 1]


def typed_choice(text: str, showing: Sequence[OpenRequest]) -> str | None:
    """The command that a number by itself stands for, while just one request is showing."""
    if len(showing) != 1:
        return None
    request = showing[0].request
    answers = [str(number) for number, _ in enumerate(request.choices, 1)] + ["done"] * request.multiple
    answer = chosen(text, answers)
    return answer and f"/answer {showing[0].id} {answer}"


def _sign(number: int) -> str:
    return f"{number}{KEYCAP}" if number < 10 else f"{number}."
