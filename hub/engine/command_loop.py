"""Runs a chat's commands as they come, beside its turn. Urgent ones have a line of their own."""

from collections.abc import Callable
from functools import partial

from hub.api.chat import Chat
from hub.api.commands import Command, CommandTable, Invocation, Reply
from hub.api.values import Pending
from hub.chatlog.records import Result, Started
from hub.engine.journal import Journal
from hub.runtime.tasks import Tasks, explain
from hub.runtime.text import split_command
from hub.runtime.timing import at_most

PASSES_AFTER = 0.25  # seconds that an urgent command gives earlier ones, so that quick commands keep their order


class CommandLoop:
    def __init__(
        self, chat: Chat, journal: Journal, table: CommandTable, tasks: Tasks, is_running: Callable[[], bool]
    ) -> None:
        self._chat = chat
        self._journal = journal
        self._table = table
        self._tasks = tasks
        self._is_running = is_running

    def next_in_line(self, urgent: bool) -> tuple[Pending, Command] | None:
        for pending in self._journal.queue.free():
            command = self._table.immediate(pending.command)
            if command and command.urgent == urgent:
                return pending, command
        return None

    async def run(self, urgent: bool) -> None:
        """Until that line is empty."""
        while self._is_running() and (found := self.next_in_line(urgent)):
            pending, command = found
            self._journal.queue.take([pending.id])
            async with at_most(PASSES_AFTER if urgent else None):
                while self._has_command_ahead(pending):
                    await self._chat.changed.wait()
            self._tasks.spawn(self._carry_out(pending, command))
            while any(map(self._holds_the_line, self._journal.queue.among([pending.id]))):
                await self._chat.changed.wait()

    def _has_command_ahead(self, pending: Pending) -> bool:
        queue = self._journal.queue
        return any(map(self._holds_the_line, queue.among(queue.ids_before(pending.id))))

    def _holds_the_line(self, pending: Pending) -> bool:
        return self._table.immediate(pending.command) is not None and not pending.has_stepped_aside

    def _step_aside(self, pending: Pending) -> None:
        self._journal.queue.step_aside(pending.id)
        self._chat.changed.fire()

    async def _carry_out(self, pending: Pending, command: Command) -> None:
        await self._journal.settle([pending.id], await self._result(pending, command))

    async def _result(self, pending: Pending, command: Command) -> Result:
        assert command.handler
        try:
            [message] = await self._journal.read([pending])
            if not command.stops:  # stopping needs no room on the disk, and is right to do again after a crash
                await self._journal.mark(Started(), [pending.id])
            args = split_command(message.text)[1]
            reply = await command.handler(Invocation(self._chat, args, message, partial(self._step_aside, pending)))
        except Exception as error:  # noqa: BLE001 - every message gets an outcome
            return Result(outcome="failed", source="command", error=explain(error))
        if isinstance(reply, str):
            reply = Reply(reply)
        return Result(
            reply.text,
            source="command",
            buttons=tuple(reply.buttons),
            files=tuple(reply.files),
            silent=reply.silent,
            ends_request=reply.ends_request,
            opens_chat=reply.opens_chat,
        )
