"""Rate limits. They count only once `enforced` is set, since most tests write far faster than a person does."""

import time
from collections import defaultdict


class RateLimits:
    def __init__(self):
        self.enforced = False
        self._calls = defaultdict(list)

    def room(self, bucket, most, seconds):
        """How many more calls the bucket takes now, and the seconds until its oldest stops counting."""
        now = time.monotonic()
        calls = self._calls[bucket] = [at for at in self._calls[bucket] if at > now - seconds]
        return most - len(calls), min(calls, default=now) + seconds - now

    def take(self, *limits):
        """Count a call against each (bucket, most, seconds). Gives the seconds to wait instead, if one is full."""
        rooms = [self.room(*limit) for limit in limits]
        wait = max((seconds for left, seconds in rooms if left <= 0), default=0)
        if self.enforced and not wait:
            for bucket, _, _ in limits:
                self._calls[bucket].append(time.monotonic())
        return wait
