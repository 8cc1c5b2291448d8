"""Discord resets the token of a bot that starts 1,000 gateway sessions in a day. No loop of faults may get there."""

import asyncio
import time

from adapters.core.errors import TryAgain
from adapters.core.platform import Inbox

BURST = 400
REFILL_SECONDS = 150  # 576 more in a day
APART_SECONDS = 5  # Discord's least time between two
POSITION = "sessionsPaidAt"


class SessionBudget:
    """A leaky bucket, held as the time when it will be empty: on disk for crash loops, in memory for a full disk."""

    def __init__(self) -> None:
        self._empty_at = 0.0
        self._latest = 0.0  # when the last session began

    def require(self, inbox: Inbox) -> None:
        if self._debt(inbox) > BURST * REFILL_SECONDS:
            reason = "Connected to Discord too often today: slowing down, so that Discord doesn't reset the token"
            wait = min(self._debt(inbox) - BURST * REFILL_SECONDS, REFILL_SECONDS)
            raise TryAgain(reason, after=wait)

    async def spend(self, inbox: Inbox, initial: bool) -> None:
        """Before each session, also one that the library starts by itself because it could not resume."""
        if not initial:
            self.require(inbox)
            await asyncio.sleep(self._latest + APART_SECONDS - time.monotonic())
        self._latest = time.monotonic()
        self._empty_at = time.time() + self._debt(inbox) + REFILL_SECONDS

    async def save(self, inbox: Inbox) -> None:
        await inbox.advance(POSITION, f"{self._empty_at:.0f}")

    def _debt(self, inbox: Inbox) -> float:
        """More than sessions can run up shows that the clock was set back, and is forgotten."""
        debt = (self._empty_at or float(inbox.position(POSITION) or 0)) - time.time()
        return debt if 0 < debt <= (BURST + 2) * REFILL_SECONDS else 0
