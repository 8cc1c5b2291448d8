"""Connects the turns that a CLI runs with the calls of `run` and `follow` that wait for them.

Every turn begins as the CLI's own, and keeps its events. It becomes a call's when the CLI says that it has taken that
call's message in, or when `follow` takes it. A request for the owner goes to whichever call is waiting. A steering
message may get a turn of its own, so one call can span several.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from hub.chatlog.trace import shortened
from hub.drivers.contract import (
    Decision,
    Event,
    Failure,
    Listener,
    Permission,
    Prompt,
    Question,
    RunResult,
    Tool,
    ToolEnded,
)
from hub.drivers.passages import PassageWriter
from hub.drivers.translation import title

_Answer = TypeVar("_Answer")
_EVENT_BYTES = 100  # roughly what one takes beyond its text
_TURN_BYTES = 10_000


class CliTurn:
    """What has been read of one turn. Each driver adds what its protocol needs."""

    def __init__(self) -> None:
        self.passages = PassageWriter(self.emit)
        self.folder = ""  # where the agent works
        self.listener: Listener | None = None
        self.missed: list[Event] = []  # while it has no listener
        self.kept_bytes = _TURN_BYTES
        self.request_ids: list[object] = []  # these are withdrawn when it ends
        self.can_interrupt = False  # any earlier, an interrupt would find nothing to stop
        self.is_stopping = False
        self.failure: Failure | None = None  # why the driver stopped it
        self.outcome = ""  # the answer, if it ran a command of the CLI's that prints nothing
        self.resets_at: datetime | None = None  # when a quota that is used up comes back
        self.result: RunResult | None = None
        self._running_tools: set[str] = set()

    @property
    def is_empty(self) -> bool:
        result = self.result or RunResult()
        has_spent = result.usage and result.usage.output_tokens
        return not (self.missed or result.text or result.failure or has_spent)

    def emit(self, event: Event) -> None:
        if self.listener:
            self.listener.emit(event)
        else:
            self.missed.append(event)
            self.kept_bytes += _EVENT_BYTES + len(repr(event))

    def tool_started(self, call_id: str, tool: str, detail: str) -> None:
        self._running_tools.add(call_id)
        self.emit(Tool(title(tool, detail, self.folder), call_id))

    def tool_ended(self, call_id: str, failed: bool, output: str) -> None:
        """Passes over a call that this turn has not announced, or that has ended before."""
        if call_id not in self._running_tools:
            return
        self._running_tools.remove(call_id)
        self.emit(ToolEnded(call_id, failed, shortened(output)))


class Steer:
    """A message for the running call, of which it is not yet known whether the CLI will take it in."""

    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        self.id: object = None  # until it is sent
        self.is_taken: asyncio.Future[bool] = asyncio.get_running_loop().create_future()


def joined(earlier: RunResult | None, later: RunResult) -> RunResult:
    """Two turns as one. The later has seen the messages of both, so its outcome counts."""
    if not earlier:
        return later
    usage = later.usage or earlier.usage
    if earlier.usage and later.usage:
        costs = [cost for cost in (earlier.usage.cost_usd, later.usage.cost_usd) if cost is not None]
        usage = replace(
            later.usage,
            input_tokens=earlier.usage.input_tokens + later.usage.input_tokens,
            output_tokens=earlier.usage.output_tokens + later.usage.output_tokens,
            cost_usd=sum(costs) if costs else None,
        )
    return replace(later, text=later.text or earlier.text, usage=usage)


class Caller:
    """A call of `run` or `follow` that has not returned."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.message_ids: set[object] = set()  # sent, and not yet taken in
        self.turn: CliTurn | None = None
        self.follows_requests = False  # it is a `follow` that found requests, and no turn
        self.is_interrupted = False
        self.steers: list[Steer] = []  # oldest first
        self.takes_steers = True  # until one is refused: a later one must not overtake it
        self.so_far: RunResult | None = None  # of its turns that have ended
        self.result: asyncio.Future[RunResult] = asyncio.get_running_loop().create_future()

    @property
    def sent_steer_ids(self) -> list[object]:
        return [steer.id for steer in self.steers if steer.id is not None]

    def settle_steer(self, message_id: object, is_taken: bool) -> None:
        for steer in [steer for steer in self.steers if steer.id == message_id]:
            self.steers.remove(steer)
            steer.is_taken.set_result(is_taken)
        self._finish_if_answered()

    def refuse_steers(self) -> None:
        """Those that are unsent, and any that follow."""
        self.takes_steers = False
        self.settle_steer(None, is_taken=False)

    def turn_ended(self, result: RunResult) -> None:
        self.so_far = joined(self.so_far, result)
        self._finish_if_answered()

    def _finish_if_answered(self) -> None:
        if self.so_far and self.turn and self.turn.result and not self.sent_steer_ids and not self.result.done():
            self.result.set_result(self.so_far)


class TurnRouter:
    def __init__(self) -> None:
        self._caller: Caller | None = None
        self._own_turns: list[CliTurn] = []  # oldest first; only the last may be running
        self._open_requests = 0
        self._is_closed = False
        self._changed = asyncio.Event()

    @property
    def caller(self) -> Caller | None:
        return self._caller if self._caller and not self._caller.result.done() else None

    @property
    def has_own_turn(self) -> bool:
        if self._open_requests and not self.caller and not self._is_closed:
            return True
        return any(not turn.is_empty for turn in self._own_turns)

    @property
    def kept_bytes(self) -> int:
        return sum(turn.kept_bytes for turn in self._own_turns)

    def notify(self) -> None:
        """Wakes whatever waits for an own turn or for a caller."""
        self._changed.set()

    def close(self) -> None:
        self._is_closed = True
        self.notify()

    async def wait_for_own_turn(self) -> bool:
        while not (self.has_own_turn or self._is_closed):
            await self._change()
        return self.has_own_turn

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    @contextmanager
    def calling(self, listener: Listener) -> Iterator[Caller]:
        assert not self.caller, "one turn at a time"
        caller = self._caller = Caller(listener)
        self.notify()
        try:
            yield caller
        finally:
            caller.result.cancel()
            while caller.steers:
                caller.settle_steer(caller.steers[0].id, is_taken=False)
            self.notify()
            if caller.turn:
                caller.turn.passages.end_passage()  # it may have been cut off
                caller.turn.listener = None

    def begin(self, turn: CliTurn) -> None:
        self._own_turns.append(turn)
        if self.caller and self.caller.follows_requests:
            self.hand_over(turn, self.caller)

    def follow(self, caller: Caller) -> None:
        if self._own_turns:
            self.hand_over(self._own_turns[0], caller)
        elif self._open_requests:
            caller.follows_requests = True
        else:  # the CLI has withdrawn its request
            caller.result.set_result(RunResult())

    def hand_over(self, turn: CliTurn, caller: Caller) -> None:
        if turn in self._own_turns:
            self._own_turns.remove(turn)
        caller.turn = turn
        caller.follows_requests = False
        turn.listener = caller.listener
        for event in turn.missed:
            turn.emit(event)
        turn.missed.clear()
        if turn.result:
            caller.turn_ended(turn.result)

    def end(self, turn: CliTurn, result: RunResult) -> None:
        turn.result = result
        if self.caller and self.caller.turn is turn:
            self.caller.turn_ended(result)
        elif turn.is_empty and turn in self._own_turns:
            self._own_turns.remove(turn)
        self.notify()

    async def permit(self, request: Permission) -> Decision:
        decision = await self._put_to_owner(lambda listener: listener.permit(request))
        return Decision(allowed=False) if decision is None else decision

    async def review(self, proposal: str) -> Decision:
        decision = await self._put_to_owner(lambda listener: listener.review(proposal))
        return Decision(allowed=False) if decision is None else decision

    async def ask(self, question: Question) -> str | None:
        return await self._put_to_owner(lambda listener: listener.ask(question))

    async def _put_to_owner(self, put: Callable[[Listener], Coroutine[Any, Any, _Answer]]) -> _Answer | None:
        """A request that outlives one call is put again in the next, unless that call was interrupted."""
        self._open_requests += 1
        self.notify()
        try:
            while True:
                while not self.caller:
                    await self._change()
                caller = self.caller
                asking = asyncio.create_task(put(caller.listener))
                either: list[asyncio.Future[Any]] = [asking, caller.result]
                try:
                    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    asking.cancel()
                if asking.done():
                    return asking.result()
                if caller.is_interrupted:
                    return None
        finally:
            self._open_requests -= 1
            if self.caller and self.caller.follows_requests and not self._open_requests:
                self.caller.result.set_result(RunResult())
