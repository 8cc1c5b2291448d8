"""Runs a turn with its agent and then, while that fails, with each of the agent's fallbacks."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence

from hub.chatlog.records import Notice
from hub.drivers.contract import Next, RunResult
from hub.engine.turn import Turn
from hub.workspace.settings import Fallback

LONGEST_DELAY = 15.0


async def run_in_order(
    turn: Turn, fallbacks: Sequence[Fallback], run: Callable[[int], Awaitable[RunResult]]
) -> RunResult:
    """`run` is given the number of the fallback, or 0 for the agent itself."""
    first = min(turn.batch[-1].message.fallback, len(fallbacks))  # a continuation goes on with the one that was cut off
    results = [await run(first)]
    for number, delay in _further_runs(fallbacks, first):
        if not _may_pass(results[-1]) or turn.halted:
            break
        await turn.notify(Notice(f"Error running agent, retrying in {int(delay + 0.5)} seconds...", source="retry"))
        await asyncio.sleep(delay)
        results.append(await run(number))
    return _deciding(results)


def _further_runs(fallbacks: Sequence[Fallback], first: int) -> Iterator[tuple[int, float]]:
    """The number of each, with the seconds to wait before it."""
    for number, fallback in enumerate(fallbacks, 1):
        delay = fallback.delay_ms / 1000
        runs = fallback.retries + (number != first)
        for _ in range(runs if number >= first else 0):
            delay = min(delay, LONGEST_DELAY)
            yield number, delay
            delay *= 2


def _may_pass(result: RunResult) -> bool:
    return result.failure is not None and result.failure.next is not Next.GIVE_UP


def _deciding(results: Sequence[RunResult]) -> RunResult:
    """The last, unless it failed and waiting for a quota would mend one. Then the one whose quota returns first."""
    mendable = [result for result in results if _resets_at(result) > time.time()]
    return min(mendable, key=_resets_at) if mendable and _may_pass(results[-1]) else results[-1]


def _resets_at(result: RunResult) -> float:
    return result.failure.resets_at.timestamp() if result.failure and result.failure.resets_at else 0
