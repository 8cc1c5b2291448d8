"""How changes read on a phone."""

from collections.abc import Collection, Mapping, Sequence

from hub.api import revealed
from hub.api.snapshots import printable

MOST_NAMED = 8


def code(path: str) -> str:
    """A path as inline code, with nothing in it that could hide or end that."""
    name = revealed(printable(path)).replace("\n", "\\n").replace("`", "'")
    return f"`{name}`"


def named(paths: Collection[str]) -> str:
    return _shortened([code(path) for path in sorted(paths)])


def with_reasons(reasons: Mapping[str, str]) -> str:
    return _shortened([f"{code(path)} ({why})" for path, why in sorted(reasons.items())])


def _shortened(items: Sequence[str]) -> str:
    text = ", ".join(items[:MOST_NAMED])
    return f"{text} and {len(items) - MOST_NAMED:,} more" if len(items) > MOST_NAMED else text
