"""Runs a turn with its agent and then, while that fails, with each of the agent's fallbacks."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

from hub.api.values import Plan
from hub.chatlog.records import Notice
from hub.drivers.contract import Failure, Next, RunResult
from hub.engine.turn import Turn
from hub.runtime.errors import ClawError
from hub.workspace import dates
from hub.workspace.paths import Workspace
from hub.workspace.settings import Fallback

LONGEST_DELAY = 15.0
UNKNOWN_RESET = 300.0  # seconds for which an agent is passed over, if its CLI did not say when its quota returns


@dataclass(frozen=True)
class _Attempt:
    plan: Plan | ClawError  # or why there can be none
    delay: float = 0  # seconds to wait before it


class Failover:
    """It remembers who is out of quota, and passes over them while someone else can run."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._spent: dict[tuple[object, ...], tuple[float, RunResult]] = {}  # until when, and what the CLI said

    def forget(self) -> bool:
        """Try everyone again. False if nobody was being passed over."""
        had_any = any(until > time.time() for until, _ in self._spent.values())
        self._spent.clear()
        return had_any

    async def run(
        self,
        turn: Turn,
        fallbacks: Sequence[Fallback],
        plan_for: Callable[[int], Plan],
        run: Callable[[Plan], Awaitable[RunResult]],
    ) -> RunResult:
        """`plan_for` is given the number of the fallback, or 0 for the agent itself."""
        first = min(turn.batch[-1].message.fallback, len(fallbacks))  # a continuation goes on with the one cut off
        attempts = [_Attempt(_plan_or_error(plan_for, number), delay) for number, delay in _order(fallbacks, first)]
        results: list[RunResult] = []
        failed: Plan | ClawError | None = None  # in the last run of this turn
        for index, attempt in enumerate(attempts):
            spent = self._refusal(attempt.plan)
            if spent and any(self._can_run(later.plan) for later in attempts[index + 1 :]):
                results.append(spent)
                continue
            if failed:
                await self._announce(turn, failed, attempt)
            results.append(await self._run(attempt.plan, run))
            if not _may_pass(results[-1]) or turn.halted:
                break
            failed = attempt.plan
        return _deciding(results)

    async def _run(self, plan: Plan | ClawError, run: Callable[[Plan], Awaitable[RunResult]]) -> RunResult:
        if isinstance(plan, ClawError):
            return RunResult(failure=Failure(Next.RETRY, str(plan)))
        result = await run(plan)
        self._spent.pop(_account(plan), None)
        if result.failure and result.failure.next is Next.WAIT_FOR_QUOTA:
            self._spent[_account(plan)] = _resets_at(result) or time.time() + UNKNOWN_RESET, result
        return result

    def _refusal(self, plan: Plan | ClawError) -> RunResult | None:
        """What its CLI said, if it is still out of quota."""
        if isinstance(plan, ClawError):
            return None
        until, result = self._spent.get(_account(plan), (0, None))
        return result if until > time.time() else None

    def _can_run(self, plan: Plan | ClawError) -> bool:
        return isinstance(plan, Plan) and not self._refusal(plan)

    async def _announce(self, turn: Turn, failed: Plan | ClawError, attempt: _Attempt) -> None:
        refusal = self._refusal(failed)
        if not (refusal and refusal.failure and isinstance(attempt.plan, Plan) and self._can_run(attempt.plan)):
            text = f"Error running agent, retrying in {int(attempt.delay + 0.5)} seconds..."
            await turn.notify(Notice(text, source="retry", silent=True))
            await asyncio.sleep(attempt.delay)
            return
        assert isinstance(failed, Plan)
        resets_at = refusal.failure.resets_at
        until = f"until {dates.spoken(self._workspace, resets_at)}" if resets_at else "until the limit lifts"
        text = f"{refusal.failure.reason}\n\n{_name(attempt.plan, failed)} carries on {until}."
        period = int(_resets_at(refusal) or time.time()) // 3600  # a reset that is worked out afresh moves a little
        key = f"failover:{failed.chat_id}:{failed.agent.id}:{period}"
        await turn.notify(Notice(text, source="retry", key=key, silent=True))


def _plan_or_error(plan_for: Callable[[int], Plan], number: int) -> Plan | ClawError:
    try:
        return plan_for(number)
    except ClawError as error:
        return error


def _order(fallbacks: Sequence[Fallback], first: int) -> Iterator[tuple[int, float]]:
    """The number of each run, with the seconds to wait before it."""
    yield first, 0
    for number, fallback in enumerate(fallbacks, 1):
        delay = fallback.delay_ms / 1000
        runs = fallback.retries + (number != first)
        for _ in range(runs if number >= first else 0):
            delay = min(delay, LONGEST_DELAY)
            yield number, delay
            delay *= 2


def _account(plan: Plan) -> tuple[object, ...]:
    """What a quota belongs to. Another model or key may have one of its own."""
    settings = plan.agent.settings
    return plan.agent.id, plan.agent.cli, settings.model, tuple(sorted(settings.env.items()))


def _name(plan: Plan, replaced: Plan) -> str:
    if plan.agent.id != replaced.agent.id:
        return f"The agent `{plan.agent.id}`"
    model = plan.agent.settings.model
    return f"The model `{model}`" if model and model != replaced.agent.settings.model else "Its fallback"


def _may_pass(result: RunResult) -> bool:
    return result.failure is not None and result.failure.next is not Next.GIVE_UP


def _deciding(results: Sequence[RunResult]) -> RunResult:
    """The last, unless it failed and waiting for a quota would mend one. Then the one whose quota returns first."""
    mendable = [result for result in results if _resets_at(result) > time.time()]
    return min(mendable, key=_resets_at) if mendable and _may_pass(results[-1]) else results[-1]


def _resets_at(result: RunResult) -> float:
    return result.failure.resets_at.timestamp() if result.failure and result.failure.resets_at else 0
