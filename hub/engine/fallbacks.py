"""Runs a turn with its agent and then, while that fails, with each of the agent's fallbacks."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import tenacity

from hub.drivers.contract import Failure, Next, RunResult
from hub.engine.attempt import attempt
from hub.engine.hooks import Run
from hub.engine.turn import Turn
from hub.runtime.errors import ClawError, DiskFull
from hub.workspace.agents import Agent, resolve
from hub.workspace.limits import Limits
from hub.workspace.sessions import stand_in_id
from hub.workspace.settings import Fallback

if TYPE_CHECKING:
    from hub.engine.hub import Hub

LONGEST_DELAY = 15.0


def _plan(agent: Agent) -> Iterator[tuple[Fallback, float]]:
    """Each further run, with the seconds to wait before it."""
    for fallback in agent.settings.fallbacks:
        delay = fallback.delay_ms / 1000
        for _ in range(fallback.retries + 1):
            yield fallback, (delay := min(delay, LONGEST_DELAY))
            delay *= 2


def _run_of(turn: Turn, base: Agent, fallback: Fallback | None) -> Run:
    if not fallback:
        return Run(turn.chat.id, base, turn.session_id)
    agent = base
    if fallback.agent and fallback.agent != base.id:
        other = resolve(turn.chat.workspace, fallback.agent)
        steps = min(filter(None, (base.settings.max_turns, other.settings.max_turns)), default=None)
        # It carries on the same work, so in the same folder.
        agent = replace(other.overlaid({"env": turn.env, "maxTurns": steps}), directory=base.directory)
    changes = {key: value for key, value in fallback.to_json().items() if key in ("commands", "env", "model")}
    agent, session_id = agent.overlaid(changes).within(Limits.of(base.settings)), turn.session_id
    if (agent.id, agent.cli) != (base.id, base.cli):
        session_id = stand_in_id(base.id, session_id)
    return Run(turn.chat.id, agent, session_id)


async def run(hub: Hub, turn: Turn, agent: Agent) -> RunResult:
    """The first success or the last failure, unless waiting for a quota would mend an earlier one."""
    plan = _plan(agent)
    upcoming: tuple[Fallback | None, float] | None = (None, 0)
    results: list[RunResult] = []

    async def once() -> bool:
        nonlocal upcoming
        assert upcoming
        try:
            # A full disk is met before the agent starts, so waiting for room runs nothing twice.
            work = partial(attempt, hub, turn, _run_of(turn, agent, upcoming[0]))
            result = await hub.supervisor.until_stored(work, DiskFull)
        except ClawError as error:
            turn.agent = turn.agent or agent
            result = RunResult(failure=Failure(Next.RETRY, str(error)))
        results.append(result)
        goes_on = result.failure and result.failure.next is not Next.GIVE_UP and not turn.halted
        upcoming = next(plan, None) if goes_on else None
        return upcoming is not None

    async def announce(state: tenacity.RetryCallState) -> None:
        await turn.notify(f"Error running agent, retrying in {int(state.upcoming_sleep + 0.5)} seconds...", "retry")

    await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_result(bool), wait=lambda _: upcoming[1] if upcoming else 0, before_sleep=announce
    )(once)
    last = results[-1]
    resets = [(r.failure.resets_at, r) for r in results if r.failure and r.failure.resets_at]
    resets = [reset for reset in resets if reset[0].timestamp() > time.time()]
    if last.failure and last.failure.next is not Next.GIVE_UP and resets:
        return min(resets, key=lambda reset: reset[0])[1]
    return last
