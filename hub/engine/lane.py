"""Takes a chat's messages in order: commands as they come, and the rest one turn at a time."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any

from hub.drivers.registry import traits_of
from hub.engine import recovery, runner
from hub.engine.batching import Batcher, unparked
from hub.engine.command_table import Command, Invocation, Reply, split
from hub.engine.messages import Message, decorations
from hub.engine.turn import Halt, Turn
from hub.runtime.errors import ClawError
from hub.runtime.supervisor import cancel, explain

if TYPE_CHECKING:
    from hub.engine.chat import Chat
    from hub.engine.hub import Hub

LONGEST_NAP = 30.0  # timers stand still while a laptop sleeps


class Lane:
    def __init__(self, hub: Hub, chat: Chat) -> None:
        self._hub, self._chat = hub, chat
        self.batcher = Batcher(lambda text: hub.commands.is_command(chat.id, text))
        self._gathered: set[str] = set()
        self._cut_off, self._closed = bool(chat.inbox.started), False
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def wake(self) -> None:
        if self._closed or not self._hub.running:
            return
        if self._cut_off:
            self._ensure("recovery", self._recover)
            return
        if self._next_command():
            self._ensure("commands", self._commands)
        if waiting := self._chat.waiting:
            self._ensure("turns", self._turns)
            if (turn := self._chat.turn) and self._should_restart(turn, waiting):
                turn.halt(Halt.REJOIN)
        self._chat.touch()

    def _should_restart(self, turn: Turn, waiting: Sequence[Message]) -> bool:
        """Whether a message has followed so closely that it belongs to a turn which has done nothing yet."""
        if turn.over or turn.used_tools or (turn.agent and not turn.interruptible):
            return False
        taken = [self._chat.inbox.pending[message.id] for message in turn.messages]  # as typed, before any router
        return len(self.batcher.batch_from([*taken, *waiting])) > len(taken)

    def _ensure(self, name: str, loop: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if name not in self._tasks or self._tasks[name].done():
            self._tasks[name] = self._hub.supervisor.spawn(loop())

    async def _recover(self) -> None:
        await recovery.recover(self._hub, self._chat)
        self._cut_off = False
        self.wake()

    def _next_command(self) -> tuple[Message, Command] | None:
        taken = {message.id for message in self._chat.turn.messages} if self._chat.turn else ()
        free = (message for message in self._chat.inbox.pending.values() if message.id not in taken)
        calls = ((message, self._hub.commands.immediate(message)) for message in free)
        return next(((message, command) for message, command in calls if command), None)

    async def _commands(self) -> None:
        while self._hub.running and (call := self._next_command()):
            message, command = call
            assert command.handler
            self._chat.inbox.started[message.id] = {}
            await self._hub.supervisor.until_stored(self._chat.inbox.save)
            try:
                reply = await command.handler(Invocation(self._chat, split(message.text)[1], message))
            except Exception as error:  # noqa: BLE001 - every message gets an outcome
                await self._chat.settle([message], "failed", {"source": "command", "error": explain(error)})
                continue
            reply = Reply(reply) if isinstance(reply, str) else reply
            fields = {"source": "command", "content": reply.text} | decorations("", reply.buttons, reply.files)
            await self._chat.settle([message], "answered", fields)

    async def _turns(self) -> None:
        while self._hub.running and (waiting := self._chat.waiting):
            batch, delay = self._choose(waiting, time.time())
            if delay > 0:
                await self._chat.changed.wait(min(delay, LONGEST_NAP))
                continue
            self._chat.turn = Turn(self._chat, batch, self._hub.slots)
            self._chat.touch()
            try:
                await runner.take(self._hub, self._chat.turn)
            finally:
                self._chat.turn = None
                self._chat.touch()
            self.wake()  # a message that was put back may have been edited into a command

    def _choose(self, waiting: Sequence[Message], now: float) -> tuple[list[Message], float]:
        """The next turn's messages, and how long they must still wait."""
        parked = self._chat.inbox.parked
        if self._next_command():  # it may change the agent, or stop everything
            return [], LONGEST_NAP
        if not (ready := unparked(waiting, parked, now)):
            return [], min(until for until in parked.values() if until > now) - now
        batch = self.batcher.next_batch(ready, self._gathered)
        delay = self.batcher.closes_at(batch) - now
        if delay > batch[-1].hold_ms / 1000 + 1:  # the clock was set back
            delay = 0
        if delay > 0 and not batch[-1].more and self._is_warm(batch[-1]):  # it is restarted if more does come
            delay = 0
        return batch, max(delay, 0)

    def _is_warm(self, message: Message) -> bool:
        try:
            return traits_of(self._chat.agent(message.agent)).warm
        except ClawError:  # the turn will report it
            return False

    def earlier_than(self, command: Message | None) -> list[Message]:
        """What was waiting when a command was sent. A continuation is as old as the turn that it carries on."""
        earlier = set(itertools.takewhile(lambda id_: not command or id_ != command.id, self._chat.inbox.pending))
        return [message for message in self._chat.waiting if message.id in earlier or message.continues]

    async def drop(self, messages: Sequence[Message]) -> None:
        """Give waiting messages the outcome "stopped", without a word."""
        await self._chat.settle(messages, "stopped", {"source": "hub"})

    async def halt(self, why: Halt) -> bool:
        """End the running turn, and wait for that. False if there was none."""
        turn = self._chat.turn
        halted = turn is not None and turn.halt(why)
        await self._outlast(turn)
        return halted

    async def _outlast(self, turn: Turn | None) -> None:
        while turn and self._chat.turn is turn:
            await self._chat.changed.wait()

    async def stop(self, command: Message | None = None) -> tuple[bool, int]:
        """End the run and drop the queue. Says whether anything ran, and how many messages waited."""
        turn, waiting = self._chat.turn, self.earlier_than(command)
        ran = turn is not None and turn.halt(Halt.STOP)
        await self.drop(waiting)
        await self._outlast(turn)
        await self.drop(parked := self.earlier_than(command))  # a turn that was just ending may have been put back
        for hook in self._hub.hooks.stopping:
            ran = await hook(self._chat) or ran
        return ran, len(waiting) + len(parked)

    def gather(self, ids: Sequence[str]) -> None:
        """Make these messages the next turn, together."""
        self._gathered = set(ids)

    async def unpark(self) -> bool:
        if not self._chat.inbox.parked:
            return False
        self._chat.inbox.parked.clear()
        await self._chat.inbox.save()
        self.wake()
        return True

    async def close(self) -> None:
        self._closed = True
        await cancel(*self._tasks.values())
