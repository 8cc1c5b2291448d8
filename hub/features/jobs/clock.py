"""Notices when the machine's clock is changed."""

import time
from datetime import datetime, timedelta

LEAP = timedelta(hours=1)
DOUBT_SECONDS = 30.0


class ClockWatch:
    """A clock that leaps ahead may be wrong, and would use up every reminder. It is believed once it has stayed."""

    def __init__(self, now: datetime) -> None:
        self._last = now
        self._doubted_until = 0.0
        self.went_back = False  # between the last two readings

    def read(self, now: datetime) -> None:
        """Call it far more often than once in LEAP."""
        self.went_back = now < self._last
        if now - self._last > LEAP:
            self._doubted_until = time.monotonic() + DOUBT_SECONDS
        elif self._last - now > LEAP:
            self._doubted_until = 0
        self._last = now

    @property
    def is_doubted(self) -> bool:
        return time.monotonic() < self._doubted_until
