"""One chat of the running hub. `hub.api.Chat` says what each method does."""

import asyncio
import uuid
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from hub.api.chat import Amendment, Log
from hub.api.hooks import Hooks
from hub.api.values import Answer, Pending, Plan, Request, Settled, State, Stopped, TurnView
from hub.chatlog.history import last_text
from hub.chatlog.records import (
    Addressed,
    Edit,
    File,
    Mark,
    Message,
    Notice,
    Outcome,
    Record,
    Requeued,
    Restored,
    Result,
    Unparked,
)
from hub.drivers.contract import Decision, Permission
from hub.engine import addressing, attachments, planning
from hub.engine.approvals import Approvals
from hub.engine.command_loop import CommandLoop
from hub.engine.journal import Journal
from hub.engine.origins import LOCAL, Origins
from hub.engine.queue import command_in
from hub.engine.recovery import Recovery
from hub.engine.requests import RequestDesk
from hub.engine.turn import Halt, Turn
from hub.engine.turn_loop import TurnLoop, TurnResources
from hub.runtime.errors import Invalid, OverLimit, StorageError
from hub.runtime.signals import Signal
from hub.runtime.sizes import TEXT_LIMIT, TOO_LONG
from hub.runtime.supervisor import Supervisor
from hub.runtime.tasks import Tasks, logging_failure
from hub.workspace import chats
from hub.workspace.agents import resolve
from hub.workspace.paths import Workspace
from hub.workspace.settings import ChatSettings, chat_settings

QUEUE_LIMIT = 1000


@dataclass(frozen=True)
class ChatResources:
    """What all chats share."""

    workspace: Workspace
    hooks: Hooks
    supervisor: Supervisor
    origins: Origins
    desk: RequestDesk
    approvals: Approvals
    turns: TurnResources
    changed: Signal


@dataclass(frozen=True)
class _ActingTurn:
    _turn: Turn
    _plan: Plan
    _shared: ChatResources

    @property
    def view(self) -> TurnView:
        return self._turn.view

    def waiting(self) -> AbstractAsyncContextManager[None]:
        return self._turn.waiting()

    async def permit(self, permission: Permission) -> Decision:
        return await self._shared.approvals.permit(self._turn, self._plan, permission)

    async def ask(self, request: Request) -> Answer | None:
        return await self._shared.desk.put(self._turn, self._plan, request)


class LiveChat:
    def __init__(self, chat_id: str, shared: ChatResources) -> None:
        self.id = chat_id
        self.workspace = shared.workspace
        self.folder = shared.workspace.chat(chat_id)
        self.changed = Signal()
        self._shared = shared
        self._commands = shared.turns.commands
        log = shared.workspace.chat_log(chat_id)
        self.journal = Journal(
            log, shared.origins, shared.supervisor, self._commands, self._on_record, self._on_settled
        )
        self._recovery = Recovery(self, self.journal, shared.hooks, self._commands)
        self._turn_loop = TurnLoop(self, self.journal, self._recovery, shared.turns, self.touch)
        self._tasks = Tasks()
        self._command_loop = CommandLoop(self, self.journal, self._commands, self._tasks, shared.turns.is_running)
        self._cut_off = self.journal.queue.cut_off()  # nothing else happens here until these have their outcome
        self._loops: dict[str, asyncio.Task[None]] = {}
        self._closed = False
        self._unstored_stop: tuple[str, asyncio.Task[Stopped]] | None = None  # with the key of its message

    # What it is doing

    @property
    def log(self) -> Log:
        return self.journal.log

    @property
    def settings(self) -> ChatSettings:
        return chat_settings(self.workspace, self.id)

    @property
    def turn(self) -> TurnView | None:
        return self._turn_loop.turn.view if self._turn_loop.turn else None

    @property
    def pending(self) -> list[Pending]:
        return list(self.journal.queue.pending.values())

    @property
    def waiting(self) -> list[Pending]:
        return self._turn_loop.waiting()

    def plan(self) -> Plan:
        return planning.plan_of(self, planning.draft_of(self), self._shared.hooks)

    def acting(self, plan: Plan) -> _ActingTurn | None:
        turn = self._turn_loop.turn
        if not (turn and turn.plan and turn.plan.agent.id == plan.agent.id) or turn.ending.is_set():
            return None
        turn.note_action()
        return _ActingTurn(turn, plan, self._shared)

    def touch(self) -> None:
        self.changed.fire()
        self._shared.changed.fire()

    # What goes into its log

    async def submit(self, message: Message) -> Message | None:
        command = self._commands.immediate(command_in(message, message.text))
        if message.key not in self._shared.origins.seen:
            _require_content(message)
            if not command and len(self.journal.queue.pending) >= QUEUE_LIMIT and len(self.waiting) >= QUEUE_LIMIT:
                raise OverLimit(f"{QUEUE_LIMIT:,} messages are waiting in this chat. Wait, or drop them with /stop.")
        message = replace(message, key=message.key or f"{LOCAL}{uuid.uuid4().hex[:12]}")
        try:
            return await self.journal.append(message)
        except StorageError as error:
            if not (command and command.stops):
                raise
            self._stop_unstored(message.key)
            raise type(error)(f"{error} The chat is being stopped all the same.") from error

    async def amend(self, key: str, text: str) -> Amendment:
        _require_size(text)
        pending = next((each for each in self.journal.queue.unsettled() if each.message.key == key), None)
        if not (pending and self._turn_loop.is_unstarted(pending)):
            if key not in self._shared.origins.seen:
                return "unknown"
            return "same" if await asyncio.to_thread(last_text, self.log.path, key) == text else "started"
        [message] = await self.journal.read([pending])
        if message.text == text:
            return "same"
        await self.journal.append(Edit(text, amends=message.id))
        turn = self._turn_loop.turn
        if turn and message.id in turn.ids:  # it may have stood in line for long
            return "amended" if not turn.plan and turn.halt(Halt.RESTART) else "started"
        return "amended" if message.id in self.journal.queue.pending else "started"

    async def notify(self, notice: Notice) -> Notice | None:
        return await self.journal.append(replace(notice, source=notice.source or "hub"))

    async def notify_or_wait(self, notice: Notice) -> Notice | None:
        return await self._shared.supervisor.until_stored(partial(self.notify, notice))

    async def new_file(self, name: str) -> Path:
        return await asyncio.to_thread(attachments.new_place, self.folder, name)

    async def attachment(self, path: Path, mime: str = "", voice: bool = False) -> File:
        return await asyncio.to_thread(attachments.described, self.folder, path, mime, voice)

    async def run_own_turn(self, message: Message) -> None:
        stored = await self.journal.append_or_wait(message)
        while stored and stored.id in self.journal.queue.pending and not self._closed:
            await self.changed.wait()

    # What it has chosen

    async def keep_addresses(self, command: Message | None = None, session: bool = False) -> None:
        queue = self.journal.queue
        before = queue.ids_before(command.id if command else None)
        owners = [each for each in queue.unsettled() if each.id in before and each.message.from_owner]
        earlier = [each for each in owners if not self._commands.immediate(each.command)]
        for address, ids in addressing.changes(self, earlier, command, session).items():
            await self.journal.append(Addressed(address=address, marked=tuple(ids)))

    async def switch_agent(self, agent_id: str, command: Message | None = None) -> None:
        resolve(self.workspace, agent_id)
        is_another = agent_id != self.settings.default_agent
        if is_another:
            await self.keep_addresses(command)
        await asyncio.to_thread(chats.switch_agent, self.workspace, self.id, agent_id)
        if is_another:
            await self.unpark()  # it was the other agent's quota
        self.touch()

    # Its queue

    async def stop(self, command: Message | None = None) -> Stopped:
        stopped = await self._stop(command)
        if command and self._unstored_stop and self._unstored_stop[0] == command.key:
            earlier = await self._unstored_stop[1]
            return Stopped(earlier.ran or stopped.ran, earlier.dropped + stopped.dropped)
        return stopped

    def _stop_unstored(self, key: str) -> None:
        """It may be the agent that has filled the disk."""
        if not self._unstored_stop or (self._unstored_stop[0] != key and self._unstored_stop[1].done()):
            self._unstored_stop = key, self._shared.supervisor.spawn(self._stop(None))

    async def _stop(self, command: Message | None) -> Stopped:
        """Everything is halted before anything is written, since the disk may be full."""
        turn = self._turn_loop.turn
        ran = turn is not None and turn.halt(Halt.STOP)
        waiting = self._waiting_before(command)
        hooks = (hook(self) for hook in self._shared.hooks.stopping)
        _, *ended = await asyncio.gather(self.drop([each.id for each in waiting]), *hooks)
        await self._turn_loop.until_done(turn)
        put_back = self._waiting_before(command)  # by a turn that was too far on to be halted
        await self.drop([each.id for each in put_back])
        dropped = [*waiting, *put_back]
        own_turns = sum(each.message.own_turn for each in dropped)  # to the owner these are work, and no messages
        return Stopped(ran or any(ended) or own_turns > 0, len(dropped) - own_turns)

    def _waiting_before(self, command: Message | None) -> list[Pending]:
        """Work that is under way is as old as the turn that it carries on."""
        before = self.journal.queue.ids_before(command.id if command else None)
        return [each for each in self.waiting if each.id in before or each.message.continues or each.message.own_turn]

    async def interrupt(self, command: Message, follow_up: Message | None) -> bool:
        before = self.journal.queue.ids_before(command.id)  # with those that the agent has yet to take in
        ids = [each.id for each in self.pending if each.id in before and each.message.from_owner]
        if follow_up and (stored := await self.submit(follow_up)):
            ids.append(stored.id)
        self.run_together(ids)
        return await self._turn_loop.halt(Halt.INTERRUPT)

    async def cancel(self, first_id: str, last_id: str) -> bool:
        queue = self.journal.queue
        if last_id not in queue.pending:
            return False
        ids = queue.ids_before(last_id) | {last_id}
        if first_id in queue.pending:
            ids -= queue.ids_before(first_id)
        named = [each for each in queue.unsettled() if each.id in ids and self._turn_loop.is_unstarted(each)]
        wanted = {each.id for each in named if each.message.from_owner or each.id in (first_id, last_id)}
        turn = self._turn_loop.turn
        if turn and wanted.intersection(turn.ids):
            turn.halt(Halt.STOP)
        await self.drop([each.id for each in self.waiting if each.id in wanted])
        return bool(wanted)

    async def drop(self, ids: Sequence[str], outcome: Outcome = "stopped") -> None:
        await self.journal.settle(ids, Result(outcome=outcome, source="hub"))

    def run_together(self, ids: Sequence[str]) -> None:
        self._turn_loop.together = set(ids)

    async def unpark(self) -> bool:
        parked = tuple(each.id for each in self.waiting if each.state is State.PARKED)
        if parked:
            await self.journal.append(Unparked(marked=parked))
        return bool(parked)

    # Its life

    async def hold_restored(self) -> None:
        """Before it is first woken: whatever has no outcome in a copy may have had one in the original."""
        if self.pending:
            await self.journal.mark(Restored(), self.journal.queue.pending)
            self._cut_off = self.journal.queue.cut_off()

    def wake(self) -> None:
        """Start whichever of its loops has work."""
        if self._closed or not self._shared.turns.is_running():
            return
        if self._cut_off:
            self._ensure("recovery", self._recover)
            return
        for urgent in (True, False):
            if self._command_loop.next_in_line(urgent):
                self._ensure(f"commands, urgent: {urgent}", partial(self._command_loop.run, urgent))
        if self.waiting:
            self._ensure("turns", self._turn_loop.run)
            self._turn_loop.restart_if_followed()

    def _ensure(self, name: str, loop: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if name not in self._loops or self._loops[name].done():
            self._loops[name] = self._tasks.spawn(loop())

    async def _recover(self) -> None:
        await self._recovery.after_crash(self.journal.queue.among(each.id for each in self._cut_off))
        self._cut_off = []
        self.wake()

    def _on_record(self, record: Record) -> None:
        if isinstance(record, Message | Edit | Requeued):  # a message that waits again may have become a command
            self.wake()
        self.touch()
        if isinstance(record, Mark) or (isinstance(record, Message) and record.own_turn):
            return
        for hook in self._shared.hooks.appended:
            with logging_failure():
                hook(self, record)

    def _on_settled(self, settled: Settled) -> None:
        for hook in self._shared.hooks.settled:
            self._shared.supervisor.spawn(hook(self, settled))

    @property
    def is_busy(self) -> bool:
        """Whether a turn or a command is under way."""
        return self._turn_loop.turn is not None or any(each.state is State.STARTED for each in self.pending)

    def halt_unless_started(self) -> None:
        if self._turn_loop.turn and not self._turn_loop.turn.plan:
            self._turn_loop.turn.halt(Halt.SHUTDOWN)

    async def halt_for_shutdown(self) -> None:
        await self._turn_loop.halt(Halt.SHUTDOWN)

    async def close(self) -> None:
        """End its loops. Records can still be stored."""
        self._closed = True
        await self._tasks.close()


def _require_content(message: Message) -> None:
    _require_size(message.text)
    if not (message.text.strip() or message.files or message.extra or message.quoted):
        raise Invalid("The message is empty.", {"message": "it is empty"})


def _require_size(text: str) -> None:
    if len(text) > TEXT_LIMIT or len(text.encode(errors="replace")) > TEXT_LIMIT:
        raise OverLimit(TOO_LONG)
