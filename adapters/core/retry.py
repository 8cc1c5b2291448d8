"""The one retry loop of the adapters: without end, with backoff, and visible in `clawmini status`."""

import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from adapters.core.errors import Misconfigured, TryAgain
from hub.api import Health, StorageError

T = TypeVar("T")

FIRST_WAIT = 0.25
MISCONFIGURED_WAIT = 300  # the fix may be on the service's side, where no edit of ours would announce it
CALM = 60  # after this long without a failure, waits start short again


def is_passing(error: BaseException) -> bool:
    """Whether a later try may succeed."""
    return isinstance(error, TryAgain | Misconfigured | StorageError)


class Retry:
    def __init__(self, health: Health, longest_wait: float = 30) -> None:
        self._health = health
        self._longest = longest_wait

    async def __call__(self, step: Callable[[], Awaitable[T]], when: Callable[[BaseException], bool] = is_passing) -> T:
        """The result of `step`, however many tries that takes."""
        backoff = FIRST_WAIT
        calm_at = 0.0

        def wait(state: RetryCallState) -> float:
            nonlocal backoff, calm_at
            error = state.outcome and state.outcome.exception()
            self._health.failed(str(error))
            # Counting tries would not do: one try at receiving can go well for days.
            backoff = FIRST_WAIT if time.monotonic() > calm_at else min(backoff * 2, self._longest)
            seconds = backoff * random.uniform(1, 1.2)
            if isinstance(error, Misconfigured):
                seconds = MISCONFIGURED_WAIT
            elif isinstance(error, TryAgain) and error.after:
                seconds = error.after
            calm_at = time.monotonic() + seconds + CALM
            return seconds

        async for attempt in AsyncRetrying(retry=retry_if_exception(when), wait=wait):
            with attempt:
                result = await step()
        return result
