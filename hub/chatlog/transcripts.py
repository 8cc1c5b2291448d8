"""Past turns as text for an agent that has not seen them."""

from collections.abc import Iterable

from hub.chatlog.history import PastTurn

BUDGET = 60_000  # characters of conversation in one hand-over
LONGEST_ENTRY = 8_000
_INTRO = "For context, this was said earlier in the conversation. It has been dealt with; the new message follows it."


def transcript(newest_first: Iterable[PastTurn], budget: int = BUDGET, longest: int = LONGEST_ENTRY) -> str:
    """As much of the end of a conversation as fits, oldest first."""
    entries: list[str] = []
    for turn in newest_first:
        entry = f"User: {_clipped(turn.asked, longest)}\n\nAssistant: {_clipped(turn.said, longest)}"
        budget -= len(entry)
        if budget < 0:
            entries.append("[Earlier turns are left out.]")
            break
        entries.append(entry)
    return "\n\n".join(reversed(entries))


def framed(text: str) -> str:
    """A transcript as the opening of a prompt."""
    return f"{_INTRO}\n\n<earlier>\n{text}\n</earlier>" if text else ""


def _clipped(text: str, longest: int) -> str:
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}\n[… shortened …]\n{text[-half:]}"
