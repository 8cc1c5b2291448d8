"""Takes a chat's waiting messages one turn at a time, and ends turns early."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hub.api.chat import Chat
from hub.api.commands import CommandTable
from hub.api.values import Pending, Phase, State
from hub.drivers.registry import traits_of
from hub.engine.batching import Batcher, unparked
from hub.engine.catch_up import CatchUp
from hub.engine.execution import Executor
from hub.engine.journal import Journal
from hub.engine.recovery import Recovery
from hub.engine.slots import Slots
from hub.engine.turn import Halt, Turn
from hub.runtime.errors import ClawError
from hub.workspace.agents import resolve

LONGEST_NAP = 30.0  # timers stand still while a laptop sleeps


@dataclass(frozen=True)
class TurnResources:
    """What the turns of all chats share."""

    commands: CommandTable
    executor: Executor
    slots: Slots
    catch_up: CatchUp
    is_running: Callable[[], bool]


class TurnLoop:
    def __init__(
        self, chat: Chat, journal: Journal, recovery: Recovery, shared: TurnResources, on_change: Callable[[], None]
    ) -> None:
        self._chat = chat
        self._journal = journal
        self._recovery = recovery
        self._shared = shared
        self._on_change = on_change
        self._batcher = Batcher(lambda name: shared.commands.knows(chat.id, name))
        self.turn: Turn | None = None
        self.together: set[str] = set()  # the messages that are to make one turn

    def waiting(self) -> list[Pending]:
        return [each for each in self._journal.queue.free() if not self._shared.commands.immediate(each.command)]

    async def run(self) -> None:
        """Until nothing waits."""
        while self._shared.is_running() and self.waiting():
            await self._shared.catch_up.wait()
            waiting = self.waiting()
            if not (waiting and self._shared.is_running()):
                return
            batch, delay = self._choose(waiting, time.time())
            if delay > 0:
                await self._chat.changed.wait(min(delay, LONGEST_NAP))
            else:
                await self._take(batch)

    def _choose(self, waiting: Sequence[Pending], now: float) -> tuple[list[Pending], float]:
        """The next turn's messages, and how long they must still wait."""
        ready = unparked(waiting, now)
        if not ready:
            return [], min(each.parked_until for each in waiting if each.parked_until > now) - now
        batch = self._batcher.next_batch(ready, self.together)
        if self._has_command_ahead(batch[-1]):
            return [], LONGEST_NAP
        last = batch[-1].message
        delay = self._batcher.closes_at(batch) - now
        if delay > last.hold_ms / 1000 + 1:  # the clock was set back
            return batch, 0
        if delay > 0 and not last.more and self._is_warm(batch[-1]):  # it is restarted if more does come
            return batch, 0
        return batch, delay

    def _has_command_ahead(self, pending: Pending) -> bool:
        """An earlier command may choose its agent, and a later one may stop it."""
        queue = self._journal.queue
        earlier = queue.ids_before(pending.id)
        commands = ((each.id, self._shared.commands.immediate(each.command)) for each in queue.pending.values())
        return any(command and (command.urgent or each in earlier) for each, command in commands)

    def _is_warm(self, pending: Pending) -> bool:
        try:
            addressed = pending.address.agent if pending.address else self._chat.settings.default_agent
            return traits_of(resolve(self._chat.workspace, pending.message.agent or addressed)).warm
        except ClawError:  # the turn will report it
            return False

    async def _take(self, batch: Sequence[Pending]) -> None:
        turn = Turn(batch, self._journal, self._shared.slots, self._on_change)
        self._journal.queue.take(turn.ids)
        self.turn = turn
        self._on_change()
        try:
            await self._shared.executor.execute(self._chat, turn, self._recovery)
        finally:
            self.turn = None
            turn.enter(Phase.DONE)
            await turn.tasks.close()

    def restart_if_followed(self) -> None:
        """A message that follows very closely belongs to a turn which has done nothing yet.

        If a tool is announced while the agent is being stopped, the next run is told to check what was done.
        """
        turn = self.turn
        if not turn or turn.is_over or turn.acted:
            return
        traits = traits_of(turn.plan.agent) if turn.plan else None
        if traits and not traits.warm:  # it can't be interrupted
            return
        taken = self._journal.queue.among(turn.ids)
        followers = self._batcher.batch_from([*taken, *self.waiting()])[len(taken) :]
        if not followers:
            return
        if traits and not traits.announces_tools:  # a command may have begun unseen
            if traits.steers and followers[0].message.live:  # it joins the run instead
                return
            turn.note_action()
        turn.halt(Halt.RESTART)

    def is_unstarted(self, pending: Pending) -> bool:
        """Whether it waits, or has a turn whose agent has not been given it."""
        in_turn = self.turn is not None and pending.id in self.turn.ids and not self.turn.plan
        return in_turn or pending.state in (State.WAITING, State.PARKED)

    async def halt(self, why: Halt) -> bool:
        """End the turn, and wait for that. False if there was none."""
        turn = self.turn
        halted = turn is not None and turn.halt(why)
        await self.until_done(turn)
        return halted

    async def until_done(self, turn: Turn | None) -> None:
        while turn and turn.phase is not Phase.DONE:
            await self._chat.changed.wait()
