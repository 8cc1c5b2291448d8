"""Which of the files that changed during a turn the agent may not have written. No system call says who did."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

REPORTED_WITHIN = 2  # seconds. A CLI may report a tool after it has begun


def written_between_tools(
    folder: Path, paths: Iterable[str], began: float, tool_times: Sequence[tuple[float, float]]
) -> tuple[str, ...]:
    """Those that were last written after the turn began, and while none of its tools ran."""
    found = []
    for path in paths:
        with contextlib.suppress(OSError):  # undoing a deletion takes nothing away
            written = os.lstat(folder / path).st_ctime  # unlike mtime, no program sets it
            if written > began and not any(start - REPORTED_WITHIN <= written <= end for start, end in tool_times):
                found.append(path)
    return tuple(found)
