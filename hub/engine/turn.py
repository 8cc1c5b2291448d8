"""One turn while it lasts: its phase, its slot, and what its agent has said.

    preparing ──> queued ──> running <──> asking ──> finishing ──> done

Only its own methods change it. Everyone outside the engine reads `view`.
"""

import asyncio
import enum
import itertools
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from hub.api.values import Pending, Phase, Plan, TurnView
from hub.chatlog.display import SPEAK
from hub.chatlog.records import Acted, Called, Listed, Message, Notice, Returned, Usage
from hub.chatlog.trace import Trace, shortened
from hub.drivers.contract import Checklist, Conversation, Passage, Quota, QuotaWindow, Step, Text, Tool, ToolEnded
from hub.engine.journal import Journal
from hub.engine.slots import Slots
from hub.runtime.secrets import redact
from hub.runtime.tasks import Tasks

LIVE_TEXT = 20_000  # characters: the end of the text so far
ACTIONS_KEPT = 4
_numbers = itertools.count(1)


class Halt(enum.Enum):
    STOP = enum.auto()
    INTERRUPT = enum.auto()
    RESTART = enum.auto()  # with the message that has just followed, or with an edit
    SHUTDOWN = enum.auto()


class Turn:
    def __init__(self, batch: Sequence[Pending], journal: Journal, slots: Slots, on_change: Callable[[], None]) -> None:
        self.batch = tuple(batch)
        self.waited_at_start = frozenset(journal.queue.pending)  # these were not typed into this turn
        self.joined: list[Message] = []  # given to the agent while it worked
        self._confirmed: list[Message] = []  # of those, the ones that it has taken in
        self.journal = journal
        self.tasks = Tasks()
        self.halted: Halt | None = None
        self.ending = asyncio.Event()  # it was halted, or its work is over
        self._number = next(_numbers)
        self._began = time.time()
        self._phase = Phase.PREPARING
        self._on_change = on_change

        self._slots = slots
        self._has_slot = False
        self._in_line: asyncio.Task[None] | None = None
        self._waits: list[Phase] = []  # what it is waiting in: ASKING for the owner, RUNNING for anyone else

        self.plan: Plan | None = None  # of the latest run
        self._conversation: Conversation | None = None
        self._trace = Trace(journal.log, self.batch[-1].id)
        self._actions: deque[str] = deque(maxlen=ACTIONS_KEPT)
        self._open_tools: set[str] = set()
        self._tool_times: tuple[tuple[float, float], ...] = ()
        self._checklist: tuple[Step, ...] = ()
        self.quota: tuple[QuotaWindow, ...] = ()
        self._streamed = ""
        self.acted = any(pending.acted for pending in batch)
        self.all_allowed = False
        self.usages: list[Usage] = []
        self.passages: list[str] = []
        self._passages_logged = 0
        self._passages_sent = 0
        self._passages_led_up = 0

    @property
    def ids(self) -> tuple[str, ...]:
        return (*(pending.id for pending in self.batch), *(message.id for message in self.joined))

    @property
    def phase(self) -> Phase:
        return self._phase

    @property
    def view(self) -> TurnView:
        return TurnView(
            number=self._number,
            id=self.batch[-1].id,
            reply_to=self.batch[-1].message.reply_to,
            messages=(*(pending.message for pending in self.batch), *self._confirmed),
            phase=self._phase,
            ending=self.ending.is_set(),
            began=self._began,
            plan=self.plan,
            tool=self._actions[-1] if self._actions else "",
            actions=tuple(self._actions),
            checklist=self._checklist,
            tool_times=self._tool_times,
            text=redact(self._streamed).replace(SPEAK, ""),
        )

    @property
    def is_over(self) -> bool:
        return self._phase in (Phase.FINISHING, Phase.DONE)

    def enter(self, phase: Phase) -> None:
        """Once it is finishing, it can only become done."""
        if not self.is_over or phase is Phase.DONE:
            self._phase = phase
        if self.is_over:
            self.ending.set()
            self._give_up_slot()
        self._on_change()

    def halt(self, why: Halt) -> bool:
        """False if it is too late."""
        if self.is_over:
            return False
        if self.halted in (None, Halt.RESTART):
            self.halted = why
            self.ending.set()
            self._leave_line()  # an agent that is held still could not stop
            self._on_change()
        return True

    async def notify(self, notice: Notice) -> None:
        """A notice about this turn, for where its answer will go. It waits out a full disk."""
        last = self.batch[-1].message
        await self.journal.append_or_wait(replace(notice, message_id=last.id, reply_to=last.reply_to))

    # The agent

    def begin_run(self, plan: Plan) -> None:
        self.plan = plan
        self._actions.clear()
        self.quota = ()
        self._streamed = ""
        self._on_change()

    def attach(self, conversation: Conversation | None) -> None:
        """The process that works for it, for as long as it does."""
        self._conversation = conversation

    @property
    def has_agent(self) -> bool:
        return self._conversation is not None

    def observe(self, event: Text | Passage | Tool | ToolEnded | Checklist | Quota) -> None:
        self._time_tools(event)
        match event:
            case Text():
                self._streamed = (self._streamed + event.delta)[-LIVE_TEXT:]
                if self.acted:  # it goes on writing, as it does for a message that has joined
                    self.note_action()
            case Passage():
                self.passages.append(event.text)
            case Tool():
                self._actions.append(redact(event.title))
                self.note_action()
                self.tasks.spawn(self._trace.add(Called(event.title, call=event.id)))
            case ToolEnded():
                self.tasks.spawn(self._trace.add(Returned(shortened(event.output), call=event.id, failed=event.failed)))
            case Checklist():
                self._checklist = tuple(replace(step, text=redact(step.text)) for step in event.steps)
                self.tasks.spawn(self._trace.add(Listed(steps=self._checklist)))
            case Quota():
                self.quota = event.windows
        self._on_change()

    def _time_tools(self, event: object) -> None:
        if isinstance(event, Tool):
            if not self._open_tools:
                self._tool_times += ((time.time(), math.inf),)
            self._open_tools.add(event.id)
        elif isinstance(event, ToolEnded) and event.id in self._open_tools:
            self._open_tools.remove(event.id)
            if not self._open_tools:
                *earlier, (began, _) = self._tool_times
                self._tool_times = (*earlier, (began, time.time()))

    def note_action(self) -> None:
        """From here on it is never quietly started again. What was said so far goes into the log with that."""
        said = tuple(self.passages[self._passages_logged :])
        if said or not self.acted:
            self.tasks.spawn(self.journal.mark(Acted(said=said), self.ids))
        self.acted = True
        self._passages_logged = len(self.passages)

    def allow_all(self) -> None:
        self.all_allowed = True

    def take_unsent(self) -> tuple[str, ...]:
        """The passages that the owner has not been sent. The caller sends them."""
        unsent = tuple(self.passages[self._passages_sent :])
        self._passages_sent = len(self.passages)
        return unsent

    def take_lead_up(self) -> tuple[str, ...]:
        """What it has said since its last request. Unlike `take_unsent`, this leaves it in the result."""
        lead_up = tuple(self.passages[self._passages_led_up :])
        self._passages_led_up = len(self.passages)
        return lead_up

    # Messages that join it

    def offer(self, messages: Sequence[Message]) -> None:
        """The agent may have them from here on, so starting the turn again would repeat them."""
        self.joined += messages
        self.note_action()

    def confirm(self, messages: Sequence[Message]) -> None:
        self._confirmed += [replace(message, text="", quoted="") for message in messages]
        self._on_change()

    def withdraw(self, messages: Sequence[Message]) -> None:
        self.joined = [message for message in self.joined if message not in messages]

    # The slot

    async def take_slot(self) -> None:
        if not self._slots.take_if_free():
            self.enter(Phase.QUEUED)
            await self._slots.take()
        self._has_slot = True
        self.enter(Phase.RUNNING)

    @asynccontextmanager
    async def waiting(self, phase: Phase = Phase.RUNNING) -> AsyncIterator[None]:
        """While it waits for the owner or a sub-agent, a turn holds no slot. The block ends once it has one again."""
        self._waits.append(phase)
        self._give_up_slot()
        self._enter_wait()
        try:
            try:
                yield
            finally:
                self._waits.remove(phase)
                self._after_wait()
            if self._in_line:
                await asyncio.wait([self._in_line])
        except BaseException:
            self._hold_agent_still()  # it has stopped waiting for the answer, and would go on without a slot
            raise

    def _enter_wait(self) -> None:
        self.enter(Phase.ASKING if Phase.ASKING in self._waits else Phase.RUNNING)

    def _after_wait(self) -> None:
        if self._waits or self.ending.is_set():
            self._enter_wait()
        elif self._slots.take_if_free():
            self._has_slot = True
            self.enter(Phase.RUNNING)
        else:
            self._in_line = self.tasks.spawn(self.take_slot())

    def _hold_agent_still(self) -> None:
        conversation = self._conversation
        if conversation and self._in_line and not self._in_line.done():
            conversation.suspend(True)
            self._in_line.add_done_callback(lambda _: conversation.suspend(False))

    def _leave_line(self) -> None:
        if self._in_line:
            self._in_line.cancel()
        self._in_line = None

    def _give_up_slot(self) -> None:
        self._leave_line()
        if self._has_slot:
            self._has_slot = False
            self._slots.give_back()
