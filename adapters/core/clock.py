"""The service's clock. This machine's may be hours off, so the two are never compared as they are."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

TOLERANCE = timedelta(seconds=5)  # a `Date` is cut to whole seconds, and takes a while to arrive


class ServiceClock:
    def __init__(self) -> None:
        self.ahead = timedelta()  # of this machine's

    def now(self) -> datetime:
        return datetime.now(UTC) + self.ahead

    def note(self, date_header: str) -> None:
        """Take the time from the `Date` of an HTTP response that has just arrived."""
        with suppress(ValueError, TypeError):
            ahead = parsedate_to_datetime(date_header) - datetime.now(UTC)
            if abs(ahead) < TOLERANCE:
                self.ahead = timedelta()
            elif abs(ahead - self.ahead) > TOLERANCE:
                self.ahead = ahead
