"""How much someone may ask for: a burst, and then a steady rate."""

import math
import time
from weakref import WeakKeyDictionary

from hub.runtime.errors import ClawError


class TooFast(ClawError):
    status = 429


class Allowance:
    def __init__(self, what: str, burst: float, per_second: float) -> None:
        self._what = what
        self._burst = burst
        self._per_second = per_second
        self._left: WeakKeyDictionary[object, tuple[float, float]] = WeakKeyDictionary()

    def take(self, asker: object, amount: float = 1) -> None:
        now = time.monotonic()
        left, then = self._left.get(asker, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._per_second)
        if left < amount:
            seconds = math.ceil((amount - left) / self._per_second)
            raise TooFast(f"Too many {self._what} in a short time. Send fewer, or try again in {seconds} s.")
        self._left[asker] = (left - amount, now)
