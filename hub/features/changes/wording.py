"""How changes read on a phone."""

from collections.abc import Collection, Mapping, Sequence

from hub.api import counted, revealed
from hub.api.changes import FileDiff
from hub.api.snapshots import printable

MOST_NAMED = 8


def code(path: str) -> str:
    """A path as inline code, with nothing in it that could hide or end that."""
    name = revealed(printable(path)).replace("\n", "\\n").replace("`", "'")
    return f"`{name}`"


def line_counts(added: int, removed: int) -> str:
    return f"+{added:,} −{removed:,}"


def summary(files: Sequence[FileDiff]) -> str:
    """Such as "3 files, +40 −2"."""
    added = sum(file.added for file in files)
    removed = sum(file.removed for file in files)
    if not (added or removed):
        return counted(len(files), "file")
    return f"{counted(len(files), 'file')}, {line_counts(added, removed)}"


def named(paths: Collection[str]) -> str:
    return _shortened([code(path) for path in sorted(paths)])


def with_reasons(reasons: Mapping[str, str]) -> str:
    return _shortened([f"{code(path)} ({why})" for path, why in sorted(reasons.items())])


def _shortened(items: Sequence[str]) -> str:
    text = ", ".join(items[:MOST_NAMED])
    return f"{text} and {len(items) - MOST_NAMED:,} more" if len(items) > MOST_NAMED else text
