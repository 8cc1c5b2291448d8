"""A conversation with a warm CLI: one task reads the process for as long as it lives, and follows its turns."""

import asyncio
import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import Any, Generic, TypeVar

from hub.drivers.contract import BackgroundTask, Failure, Listener, Next, Offer, Prompt, RunResult, Setup, Usage
from hub.drivers.translation import Refused
from hub.drivers.turns import Caller, CliTurn, Steer, TurnRouter, joined
from hub.drivers.wire import Died, Wire
from hub.runtime.errors import ClawError
from hub.workspace.files import Json

LONGEST_RETRY = 4.0  # seconds; a longer wait for a rate limit is the engine's to decide on
START_LIMIT = 180.0  # seconds; a first start may download a plug-in or an MCP server
KEPT_LIMIT = 32 << 20  # bytes of the CLI's own turns that wait for `follow`
REPLY_LIMIT = 20.0  # seconds
OUTPUT_TAIL = 4000  # characters of a background task's output
MALFORMED = (LookupError, TypeError, AttributeError, ValueError)  # from reading a message that has another shape

TurnT = TypeVar("TurnT", bound=CliTurn)
log = logging.getLogger(__name__)


class WarmConversation(ABC, Generic[TurnT]):
    """A driver's `read` reports each turn with `begin_turn`, `message_taken` and `end_turn`.

    It reports what became of each steering message that was sent, with `steer_taken` or `steer_dropped`.
    """

    def __init__(self, setup: Setup, wire: Wire) -> None:
        self.setup = setup
        self.wire = wire
        self.session_id = setup.resumed_id
        self.totals = dict(setup.session.totals) if setup.session else {}
        self.offered = Offer()
        self.needs_defaults = self._note_choices()
        self.router = TurnRouter()
        self.turn: TurnT | None = None  # the one that the CLI is running, whoever began it
        self.last_turn: TurnT | None = None
        self.ids = itertools.count()
        self._replies: dict[object, asyncio.Future[Json]] = {}
        self._steer_calls: set[asyncio.Future[None]] = set()  # each is done when its call of `steer` has returned
        self._reader = asyncio.create_task(self._read_until_end())
        self._ready = asyncio.create_task(self._greet_in_time())

    # What each driver supplies

    @abstractmethod
    async def greet(self) -> None:
        """The handshake. It starts with the process, so that a process opened early is ready for its first turn."""

    @abstractmethod
    def send_prompt(self, prompt: Prompt, caller: Caller) -> None:
        """Sends it, and adds its id to `caller.message_ids`."""

    @abstractmethod
    def send_steer(self, prompt: Prompt, turn: TurnT) -> object:
        """Sends it into this turn, and returns its id. None if it has to wait for the CLI's next message."""

    @property
    def shown_command(self) -> str:
        """What a result says was run."""
        return self.wire.command

    def withdraw_steer(self, message_id: object) -> None:
        """For a CLI that would run it in spite of an interrupt."""

    async def clear_up(self, turn: TurnT) -> None:
        """Ends what the owner's interrupt has left running."""

    @abstractmethod
    def send_interrupt(self, turn: TurnT) -> None: ...

    @abstractmethod
    def read(self, message: Json, /) -> None:
        """Takes each message that the CLI prints, in order. An exception ends the process."""

    # What the engine calls

    @property
    def alive(self) -> bool:
        has_refused = self._ready.done() and self._ready.exception()
        return self.wire.alive and not self._reader.done() and not has_refused

    @property
    def has_own_turn(self) -> bool:
        return self.router.has_own_turn

    async def wait_for_own_turn(self) -> bool:
        return await self.router.wait_for_own_turn()

    async def run(self, prompt: Prompt, listener: Listener) -> RunResult:
        async with self._calling(listener) as caller:
            try:
                await asyncio.shield(self._ready)
            except (Died, Refused) as error:
                return await self._result_of_error(error)
            self.send_prompt(prompt, caller)
            result = await self._result_for(caller)
        if prompt.command and not (result.text or result.failure or caller.is_interrupted):
            return replace(result, text=f"`{self.setup.traits.program}` ran /{prompt.command}, which printed nothing.")
        return result

    async def follow(self, listener: Listener) -> RunResult:
        async with self._calling(listener) as caller:
            self.router.follow(caller)
            return await self._result_for(caller)

    async def interrupt(self) -> None:
        """If a prompt waits behind the CLI's own turn, both are stopped."""
        caller = self.router.caller
        if caller:
            caller.is_interrupted = True
            self._withdraw_steers(caller)
            if caller.follows_requests:
                caller.result.set_result(RunResult())
        if self.turn:
            self.stop_turn(self.turn)

    def suspend(self, suspended: bool) -> None:
        self.wire.suspend(suspended)

    @property
    def pid(self) -> int | None:
        return self.wire.child.pid

    async def steer(self, prompt: Prompt) -> bool:
        caller = self.router.caller
        if not (caller and caller.takes_steers and self.setup.traits.steers):
            return False
        if prompt.command:  # it needs a turn of its own
            caller.takes_steers = False
            return False
        steer = Steer(prompt)
        caller.steers.append(steer)
        returned: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._steer_calls.add(returned)
        try:
            self._send_steers()
            return await asyncio.shield(steer.is_taken)
        finally:
            self._steer_calls.remove(returned)
            returned.set_result(None)

    async def offer(self) -> Offer:
        await asyncio.wait([self._ready])
        return self.offered

    async def background(self) -> tuple[BackgroundTask, ...]:
        return ()

    async def stop_background(self, task_id: str) -> None:
        return

    async def close(self) -> None:
        await self.wire.close()
        await asyncio.wait([self._ready, self._reader])
        self._ready.exception()  # a refusal that no turn came to hear

    # What a driver calls

    @property
    def is_greeting(self) -> bool:
        return not self._ready.done()

    async def call(self, request_id: object, request: Json) -> Json:
        """Sends a request, and returns what `read` passes to `replied`."""
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._replies[request_id] = reply
        self.wire.send(request)
        try:
            await self._unless_ended(reply)
        finally:
            del self._replies[request_id]
        if not reply.done():
            raise self._reader.result()
        return reply.result()

    async def call_if_alive(self, request_id: object, request: Json) -> Json:
        """Like `call`, but a process that has ended or does not answer gives an empty reply."""
        try:
            return await asyncio.wait_for(self.call(request_id, request), REPLY_LIMIT)
        except (Died, Refused, ClawError, TimeoutError):
            return {}

    def replied(self, request_id: object, reply: Json) -> bool:
        """False if no `call` waits for it."""
        waiting = self._replies.get(request_id)
        if not waiting or waiting.done():
            return False
        waiting.set_result(reply)
        return True

    @contextmanager
    def passing_over_malformed(self) -> Iterator[None]:
        """For reading what a turn can do without. It would wait for ever if its end were passed over."""
        try:
            yield
        except MALFORMED as error:
            self.note_malformed(error)

    def note_malformed(self, error: Exception) -> None:
        """The error's text is left out, since it may quote the message."""
        log.warning("`%s` sent a message that is not understood (%s).", self.wire.program, type(error).__name__)

    def begin_turn(self, turn: TurnT) -> TurnT:
        if self.last_turn:
            turn.passages.begins_in_reasoning = self.last_turn.passages.begins_in_reasoning
        turn.folder = str(self.setup.agent.directory)
        self.turn = turn
        self.router.begin(turn)
        return turn

    def is_awaited(self, message_id: object) -> bool:
        """Whether `run` has sent this message, and no turn has taken it in yet."""
        return bool(self.router.caller and message_id in self.router.caller.message_ids)

    def message_taken(self, message_id: object, turn: TurnT) -> None:
        """This turn answers an awaited message, whether it began for it or was already running."""
        caller = self.router.caller
        assert caller
        caller.message_ids.remove(message_id)
        self.router.hand_over(turn, caller)
        if caller.is_interrupted:
            self.stop_turn(turn)

    def message_settled(self, failure: Failure | None, output: str = "") -> None:
        """The awaited message will get no turn."""
        assert self.router.caller
        self.router.caller.result.set_result(self._result(output, failure, None))

    @property
    def steer_ids(self) -> list[object]:
        """Of the steering messages that are sent, and neither taken in nor dropped yet."""
        return self.router.caller.sent_steer_ids if self.router.caller else []

    def steer_taken(self, message_id: object, turn: TurnT) -> None:
        """By the turn that it was sent into, or by a later one."""
        caller = self.router.caller
        assert caller
        self.router.hand_over(turn, caller)
        caller.settle_steer(message_id, is_taken=True)
        if caller.is_interrupted:
            self.stop_turn(turn)

    def steer_dropped(self, message_id: object) -> None:
        caller = self.router.caller
        assert caller
        caller.refuse_steers()
        caller.settle_steer(message_id, is_taken=False)

    def allow_interrupt(self, turn: TurnT) -> None:
        turn.can_interrupt = True
        if turn.is_stopping:
            self.stop_turn(turn)

    def stop_turn(self, turn: TurnT, failure: Failure | None = None) -> None:
        if not turn.is_stopping:
            turn.is_stopping = True
            turn.failure = failure
            if self.router.caller and self.router.caller.turn is turn:
                self._withdraw_steers(self.router.caller)
        if turn.can_interrupt and turn is self.turn:
            turn.can_interrupt = False
            self.send_interrupt(turn)

    def end_turn(self, turn: TurnT, failure: Failure | None, usage: Usage, output: str = "") -> None:
        """`output` is that of a command of the CLI's, which is the answer if the model wrote none."""
        for request_id in turn.request_ids:
            self.withdraw(request_id)
        turn.passages.end_passage()
        self.turn = None
        self.last_turn = turn
        self.router.end(turn, self._result(turn.passages.last or output, failure, usage))

    def answer(self, request_id: object, reply: Coroutine[Any, Any, Json], turn: TurnT | None) -> None:
        """Answers a request of the CLI's. With no `turn`, as for a sub-agent's, it stays open when turns end."""
        self.wire.answer(request_id, reply)
        if turn:
            turn.request_ids.append(request_id)

    def withdraw(self, request_id: object) -> None:
        self.wire.withdraw(request_id)

    # Used only here

    def _note_choices(self) -> bool:
        """Whether a resumed session remembers a model or an effort that is no longer asked for."""
        settings = self.setup.agent.settings
        chosen = {"chosenModel": float(bool(settings.model)), "chosenEffort": float(bool(settings.effort))}
        is_dropped = any(self.totals.get(key) and not chosen[key] for key in chosen)
        self.totals |= chosen
        return is_dropped

    @asynccontextmanager
    async def _calling(self, listener: Listener) -> AsyncIterator[Caller]:
        with self.router.calling(listener) as caller:
            yield caller
        if self._steer_calls:
            await asyncio.wait(self._steer_calls)

    def _send_steers(self) -> None:
        """They wait until the call's own message is being worked on, or they could overtake it."""
        caller = self.router.caller
        turn = self.turn
        if not (caller and turn and turn is caller.turn and turn.can_interrupt):
            return
        for steer in caller.steers:
            if steer.id is None:
                steer.id = self.send_steer(steer.prompt, turn)
            if steer.id is None:
                return

    def _withdraw_steers(self, caller: Caller) -> None:
        for message_id in caller.sent_steer_ids:
            self.withdraw_steer(message_id)
        caller.refuse_steers()

    async def _greet_in_time(self) -> None:
        try:
            await asyncio.wait_for(self.greet(), START_LIMIT)
        except TimeoutError:
            reason = f"`{self.wire.program}` did not start in {START_LIMIT:g} seconds. See what it does in a terminal."
            raise Refused(Failure(Next.RETRY, reason)) from None
        except MALFORMED as error:
            reason = f"`{self.wire.program}` answered in a way that is not understood, as it started. Try updating it."
            raise Refused(Failure(Next.GIVE_UP, reason)) from error

    async def _read_until_end(self) -> Exception:
        """Returns why it ended."""
        try:
            while True:
                self.read(await self.wire.receive())
                self._send_steers()
                if self.router.kept_bytes > KEPT_LIMIT:
                    raise ClawError(f"`{self.wire.program}` went on writing with nobody listening, and was stopped.")
                if self.router.has_own_turn:
                    self.router.notify()
        except Exception as error:  # noqa: BLE001 - it reaches whoever waits for the CLI, now or later
            return error
        finally:
            for request_id in self.wire.open_requests:
                self.wire.withdraw(request_id)
            await self.wire.close()
            self.router.close()

    async def _unless_ended(self, awaited: asyncio.Future[Any]) -> None:
        await asyncio.wait([awaited, self._reader], return_when=asyncio.FIRST_COMPLETED)

    async def _result_for(self, caller: Caller) -> RunResult:
        await self._unless_ended(caller.result)
        if caller.result.done():
            result = caller.result.result()
            if caller.is_interrupted and self.last_turn and self.last_turn is caller.turn:
                await self.clear_up(self.last_turn)
        else:
            result = await self._result_of_error(self._reader.result())
            if caller.turn:
                caller.turn.passages.end_passage()
                result = joined(caller.so_far, replace(result, text=caller.turn.passages.last))
        if result.failure and result.failure.next is Next.LOG_IN:
            await self.close()  # a CLI may read its login only as it starts
        return replace(result, totals=dict(self.totals))  # as they are now, since a turn may be followed late

    async def _result_of_error(self, error: Exception) -> RunResult:
        if isinstance(error, Died):
            return await self.wire.died()
        if isinstance(error, Refused):
            await self.wire.close()
            return RunResult(failure=error.failure, command=self.wire.command, exit_code=1, stderr=self.wire.stderr)
        raise error

    def _result(self, text: str, failure: Failure | None, usage: Usage | None) -> RunResult:
        return RunResult(text, failure, usage, command=self.shown_command, exit_code=int(bool(failure)))
