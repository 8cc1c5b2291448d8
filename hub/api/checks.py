"""What a `doctor` check reports."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from hub.workspace.paths import Workspace


@dataclass(frozen=True)
class Finding:
    subject: str  # such as "telegram" or "agent coder"
    text: str  # what was seen and, if anything is wrong, how to fix it
    fault: bool = False  # `doctor` exits 1


Check = Callable[[Workspace], AsyncIterator[Finding]]
"""An entry point of `clawmini.checks`: an async generator that yields nothing if its subject is not configured.

It runs in the `doctor` process, perhaps beside a running hub, so it must change nothing. A ClawError that it raises is
shown as a fault under the entry point's name, and so is taking longer than 20 seconds.
"""
