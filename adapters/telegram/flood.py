"""Telegram's flood limit is on a chat, with all its topics, and calls made during a wait are said to lengthen it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from adapters.core.errors import TryAgain


class FloodWaits:
    def __init__(self) -> None:
        self._ends: dict[int, float] = {}

    def require_over(self, chat_id: int) -> None:
        left = self._ends.get(chat_id, 0) - time.monotonic()
        if left > 0:
            raise TryAgain(f"Telegram's rate limit: waiting {math.ceil(left)} s", after=left)

    @contextmanager
    def observed(self, chat_id: int) -> Iterator[None]:
        """The block does not begin during a wait, and a wait that it is given holds for every later one."""
        self.require_over(chat_id)
        try:
            yield
        except TryAgain as fault:
            if fault.after:
                self._ends[chat_id] = max(self._ends.get(chat_id, 0), time.monotonic() + fault.after)
            raise
