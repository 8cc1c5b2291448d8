"""Lets what the owner types join the run that is under way.

A message is marked as started before the CLI gets it, so a crash reports it with the turn. It waits again if the CLI
says that it will never take it in.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from hub.api.chat import Chat
from hub.api.commands import CommandTable
from hub.api.hooks import Hooks
from hub.api.values import Pending, Plan
from hub.chatlog.records import Message, Requeued, Started
from hub.drivers.contract import Conversation, Prompt
from hub.engine import attachments, planning, prompts
from hub.engine.turn import Turn
from hub.runtime.errors import ClawError
from hub.runtime.tasks import cancel

LAST_WORD = 2.0  # seconds that a CLI has, once its run is over, to say whether it took a message in


@dataclass(frozen=True)
class _Joining:
    messages: tuple[Message, ...]
    prompt: Prompt


class Steering:
    def __init__(self, chat: Chat, turn: Turn, first: Plan, hooks: Hooks, commands: CommandTable) -> None:
        """`first` is the turn's plan before any fallback. Only a message that would get the same one may join."""
        self._chat = chat
        self._turn = turn
        self._first = first
        self._hooks = hooks
        self._commands = commands
        self._passed_over = set(turn.waited_at_start)
        self._is_blocked = False  # by a message that can't join, since the owner's later ones keep their order

    @asynccontextmanager
    async def into(self, conversation: Conversation) -> AsyncIterator[None]:
        """For the length of one run."""
        deliveries: list[asyncio.Task[None]] = []
        watcher = self._turn.tasks.spawn(self._watch(conversation, deliveries))
        try:
            yield
        finally:
            await cancel(watcher)
            if deliveries:
                await asyncio.wait(deliveries, timeout=LAST_WORD)
                await cancel(*deliveries)

    async def _watch(self, conversation: Conversation, deliveries: list[asyncio.Task[None]]) -> None:
        turn = self._turn
        assert turn.plan
        while not (self._is_blocked or turn.ending.is_set()):
            batch = self._next_batch()
            if not batch:
                await self._chat.changed.wait()
                continue
            ids = [pending.id for pending in batch]
            turn.journal.queue.take(ids)
            joining = None
            try:
                prepared = await self._prepared(batch)
                if prepared and prepared.messages:
                    await turn.journal.mark(Started(plan=turn.plan.stored(self._chat.workspace)), [*turn.ids, *ids])
                joining = prepared
            finally:
                if not joining:
                    self._is_blocked = True
                    turn.tasks.spawn(turn.journal.mark(Requeued(), ids))
            if joining and joining.messages:
                turn.offer(joining.messages)
                deliveries.append(turn.tasks.spawn(self._deliver(conversation, joining)))
            elif joining:  # a router has dealt with it
                await self._chat.drop(ids, "answered")

    def _next_batch(self) -> list[Pending]:
        """All that the owner has typed since the last look, up to anything that has to wait for a turn of its own."""
        batch: list[Pending] = []
        for pending in self._turn.journal.queue.unsettled():
            if command := self._commands.immediate(pending.command):
                if command.urgent:
                    continue
                break  # it may choose another agent for what follows
            if pending.id in self._turn.ids or not pending.message.live:
                continue
            if pending.id in self._passed_over:
                break  # what the owner typed after it must not overtake it
            if pending.command or (batch and pending.address != batch[0].address):
                break
            batch.append(pending)
        return batch

    async def _prepared(self, batch: Sequence[Pending]) -> _Joining | None:
        """None if it belongs to another run. Its own turn then reports whatever went wrong here."""
        assert self._turn.plan
        with suppress(ClawError):
            draft = await planning.prepared(self._chat, self._turn.journal, batch, self._hooks)
            if draft.skipped:
                return _Joining((), Prompt(()))
            if planning.plan_of(self._chat, draft, self._hooks) == self._first:
                files = await attachments.copied(self._chat.folder, draft.messages, self._turn.plan.agent.directory)
                return _Joining(draft.messages, prompts.prompt_of((), draft.messages, files))
        return None

    async def _deliver(self, conversation: Conversation, joining: _Joining) -> None:
        """If it is cancelled, the agent may have the messages, so they stay with the turn."""
        turn = self._turn
        if await conversation.steer(joining.prompt):
            turn.confirm(joining.messages)
            return
        ids = [message.id for message in joining.messages]
        self._passed_over.update(ids)
        self._is_blocked = True
        turn.withdraw(joining.messages)
        turn.tasks.spawn(turn.journal.mark(Requeued(), ids))
