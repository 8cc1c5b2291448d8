"""A turn from its first phase to its last. It ends with its messages settled, waiting again, or parked."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial

from hub.api.chat import Chat
from hub.api.commands import CommandTable
from hub.api.hooks import Hooks
from hub.api.values import Phase, Plan
from hub.chatlog.records import Button, Message, Notice, Parked, Requeued, Result
from hub.drivers.contract import Failure, Next, RunResult
from hub.drivers.registry import traits_of
from hub.engine import planning, results
from hub.engine.fallbacks import Failover
from hub.engine.recovery import Recovery
from hub.engine.runs import Assignment, Runner
from hub.engine.sessions import SessionPool
from hub.engine.steering import Steering
from hub.engine.turn import Halt, Turn
from hub.engine.usage import UsageBook
from hub.runtime.errors import ClawError, DiskFull
from hub.runtime.supervisor import Supervisor
from hub.runtime.tasks import cancel, logging_failure
from hub.workspace import dates
from hub.workspace.chats import choose

PATIENCE = 3.0  # seconds that a warm agent has to stop by itself
MOST_PARKINGS = 3


@dataclass(frozen=True)
class Executor:
    hooks: Hooks
    commands: CommandTable
    supervisor: Supervisor
    pool: SessionPool
    runner: Runner
    failover: Failover
    usage: UsageBook

    async def execute(self, chat: Chat, turn: Turn, recovery: Recovery) -> None:
        work = asyncio.create_task(self._work(chat, turn))
        work.add_done_callback(lambda _: turn.ending.set())
        try:
            await turn.ending.wait()
            if not work.done() and turn.has_agent and turn.plan and traits_of(turn.plan.agent).warm:
                await asyncio.wait([work], timeout=PATIENCE)
        finally:
            if not work.done():
                await cancel(work)
            turn.enter(Phase.FINISHING)
        await turn.tasks.join()  # its marks
        try:
            if turn.plan:
                self.usage.add(turn.usages, turns=1)
            result = await self._end(chat, turn, work, recovery)
            result = result and await results.bounded(chat, self.supervisor, result)
        except Exception as error:  # noqa: BLE001 - every message gets an outcome
            result = results.of_error(turn, error)
        if result:
            result = await self._finished(chat, turn.plan, results.attributed(turn, result))
            await turn.journal.settle(turn.ids, result, turn.plan, turn.quota)

    async def _finished(self, chat: Chat, plan: Plan | None, result: Result) -> Result:
        if not plan:
            return result
        for hook in self.hooks.finishing:
            with logging_failure():
                result = await hook(chat, plan, result)
        return result

    async def _work(self, chat: Chat, turn: Turn) -> RunResult | None:
        """None if no agent is to run."""
        last = turn.batch[-1]
        if last.message.own_turn:
            process = self.pool.own_turn(last.message)
            follow = partial(self.runner.follow, self._assignment(chat, turn, (), process.plan), process)
            try:
                return await self._within_limits(chat, turn, process.plan, follow)
            finally:
                if not turn.plan and turn.halted is not Halt.RESTART:
                    await self.runner.end_unfollowed(turn, process)
        draft = await planning.prepared(chat, turn.journal, turn.batch, self.hooks)
        if draft.skipped:
            return None
        plan = planning.plan_of(chat, draft, self.hooks)
        is_chats_own = not draft.session_id and plan.agent.id == chat.settings.default_agent
        if is_chats_own and plan.agent.id not in chat.settings.sessions:
            await self.supervisor.store(
                choose, chat.workspace, chat.id, plan.agent.id, plan.session_id, unless_set=True
            )
        run = partial(self._run, self._assignment(chat, turn, draft.messages, plan))
        plan_for = partial(planning.fallback_plan, chat.workspace, plan, draft)
        in_order = partial(self.failover.run, turn, plan.agent.settings.fallbacks, plan_for, run)
        return await self._within_limits(chat, turn, plan, in_order)

    def _assignment(self, chat: Chat, turn: Turn, messages: tuple[Message, ...], plan: Plan) -> Assignment:
        return Assignment(chat, turn, messages, Steering(chat, turn, plan, self.hooks, self.commands))

    async def _within_limits(
        self, chat: Chat, turn: Turn, plan: Plan, work: Callable[[], Awaitable[RunResult]]
    ) -> RunResult:
        """One turn in a session, so many in the hub, and none over the budget."""
        turn.enter(Phase.QUEUED)
        async with self.pool.lock(plan.for_agent_id, plan.for_session_id), AsyncExitStack() as around:
            await turn.take_slot()
            if not plan.command:
                self.usage.require_budget()
            for hook in self.hooks.around_run:
                await around.enter_async_context(hook(chat, plan))
            return await work()

    async def _run(self, task: Assignment, plan: Plan) -> RunResult:
        try:
            # A full disk is met before the agent starts, so waiting for room runs nothing twice.
            return await self.supervisor.until_stored(partial(self.runner.run, task, plan), DiskFull)
        except ClawError as error:
            task.turn.begin_run(task.turn.plan or plan)
            return RunResult(failure=Failure(Next.RETRY, str(error)))

    async def _end(
        self, chat: Chat, turn: Turn, work: asyncio.Task[RunResult | None], recovery: Recovery
    ) -> Result | None:
        """The outcome; None if the messages are not to be settled with one."""
        error = None if work.cancelled() else work.exception()
        if turn.halted is Halt.RESTART or (turn.halted is Halt.SHUTDOWN and not turn.plan):
            if turn.acted and (said := turn.take_unsent()):  # it came to a tool before it could be stopped
                await turn.notify(Notice(source="hub", earlier=said, silent=True))
            await turn.journal.mark(Requeued(), turn.ids)
            return None
        if turn.halted is Halt.SHUTDOWN:
            await recovery.report(turn.journal.queue.among(turn.ids), turn.take_unsent())
            return None
        if turn.halted:
            return results.of_halt(turn)
        if error:
            return results.of_error(turn, error)
        run = work.result()
        if run is None:
            return Result()
        if not (turn.plan and run.failure and run.failure.next is Next.WAIT_FOR_QUOTA):
            return results.of_run(turn, run)
        ways_out = [button for hook in self.hooks.out_of_quota for button in await hook(chat, turn.plan, turn.ids[-1])]
        if await _park(chat, turn, run.failure, ways_out):
            return None
        result = results.of_run(turn, run)
        return replace(result, buttons=(*ways_out, *result.buttons))


async def _park(chat: Chat, turn: Turn, failure: Failure, ways_out: Sequence[Button]) -> bool:
    last = turn.batch[-1]
    if not failure.resets_at or last.message.own_turn:
        return False
    if failure.resets_at.timestamp() <= time.time() or last.parkings >= MOST_PARKINGS:
        return False
    await turn.journal.mark(Parked(until=failure.resets_at.timestamp()), turn.ids)
    when = dates.spoken(chat.workspace, failure.resets_at)
    await turn.notify(
        Notice(
            f"{failure.reason}\n\nYour message is kept, and runs by itself at {when}.",
            source="parked",
            earlier=turn.take_unsent(),
            buttons=(
                *ways_out,
                Button("Try now", "/retry parked"),
                Button("Cancel", f"/cancel {turn.ids[0]} {turn.ids[-1]}"),
            ),
            waiting=turn.ids,
        )
    )
    return True
