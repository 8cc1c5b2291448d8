"""Logs who was turned away, at a rate that no flood can raise. What they wrote is never logged."""

import logging
import time

log = logging.getLogger(__name__)

MOST_LINES = 5  # in each period
PERIOD_SECONDS = 600


class Strangers:
    def __init__(self, adapter: str) -> None:
        self._adapter = adapter
        self._logged: set[str] = set()
        self._unlogged = 0
        self._period_ends = 0.0

    def turned_away(self, user_id: str) -> None:
        if time.monotonic() >= self._period_ends:
            if self._unlogged:
                log.warning("%s: ignored %d more messages from strangers", self._adapter, self._unlogged)
            self._logged = set()
            self._unlogged = 0
            self._period_ends = time.monotonic() + PERIOD_SECONDS
        if user_id in self._logged or len(self._logged) >= MOST_LINES:
            self._unlogged += 1
            return
        self._logged.add(user_id)
        log.warning("%s: ignored a message from user %.64r, who is not authorizedUserId", self._adapter, user_id)
