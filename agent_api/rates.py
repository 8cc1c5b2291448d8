"""How much a chat's agents may ask for: a burst, and then a steady rate."""

import math
import time
from weakref import WeakKeyDictionary

from hub.api import Chat, ClawError


class TooFast(ClawError):
    status = 429


class Allowance:
    def __init__(self, what: str, burst: float, per_second: float) -> None:
        self._what, self._burst, self._per_second = what, burst, per_second
        self._left: WeakKeyDictionary[Chat, tuple[float, float]] = WeakKeyDictionary()

    def take(self, chat: Chat, amount: float = 1) -> None:
        now = time.monotonic()
        left, then = self._left.get(chat, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._per_second)
        if left < amount:
            seconds = math.ceil((amount - left) / self._per_second)
            raise TooFast(f"Too many {self._what} in a short time. Send fewer, or try again in {seconds} s.")
        self._left[chat] = (left - amount, now)


class Rates:
    def __init__(self) -> None:
        self.requests = Allowance("requests", 600, 20)
        self.notices = Allowance("messages to the user", 100, 1)
        self.bytes = Allowance("bytes", 500e6, 1e9 / 3600)
