"""Settles what the hub's end cut off. It may have changed things, so it never runs afresh."""

import asyncio
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hub.api.chat import Chat
from hub.api.commands import CommandTable
from hub.api.hooks import Hooks
from hub.api.values import Pending
from hub.chatlog import reader
from hub.chatlog.records import Acted, Message, Notice, Result, StoredPlan
from hub.drivers.registry import traits_of
from hub.engine import planning, prompts
from hub.engine.journal import Journal
from hub.engine.results import retry_button
from hub.runtime.errors import ClawError, NotFound
from hub.runtime.tasks import logging_failure
from hub.runtime.text import counted, quoted
from hub.workspace.paths import Workspace
from hub.workspace.sessions import read_session

CONTINUE = (
    "Your last turn was cut off by a restart. Check what was already done, repeat none of it, and finish. "
    "The request was:"
)


class Recovery:
    def __init__(self, chat: Chat, journal: Journal, hooks: Hooks, commands: CommandTable) -> None:
        self._chat = chat
        self._journal = journal
        self._hooks = hooks
        self._commands = commands

    async def after_crash(self, cut_off: Sequence[Pending]) -> None:
        """The turn comes first, then any command that ran beside it."""
        restored = [pending for pending in cut_off if pending.restored]
        for _, group in itertools.groupby(restored, lambda each: (each.message.reply_to, self._can_be_retried(each))):
            await self._report_restored(list(group))
        ordered = sorted((pending for pending in cut_off if not pending.restored), key=lambda pending: not pending.plan)
        for _, group in itertools.groupby(ordered, lambda pending: pending.plan or self._can_be_retried(pending)):
            batch = list(group)
            unsent = await asyncio.to_thread(_unsent_passages, self._journal.log.path, batch)
            await self.report(batch, unsent)

    def _can_be_retried(self, pending: Pending) -> bool:
        return not (pending.message.own_turn or self._commands.immediate(pending.command))

    async def report(self, batch: Sequence[Pending], unsent: Sequence[str]) -> None:
        """Tell the owner, with what the agent had said. If its session can be resumed, that is continued once."""
        last = batch[-1]
        messages = await self._read(batch)
        text = _naming("The hub stopped during this turn, so it was interrupted", messages)
        result = Result(outcome="interrupted", source="hub", earlier=tuple(unsent))
        if last.plan:
            result = replace(result, agent_id=last.plan.agent_id, session_id=last.plan.session_id)
            for hook in self._hooks.interrupted:
                with logging_failure():
                    result = await hook(self._chat, last.plan, result)
        if messages and last.plan and not last.message.continues and self._is_resumable(last.plan):
            # Stored before the outcome: after another crash between the two, its key keeps it from being stored again.
            await self._journal.append_or_wait(_continuation(messages, last.plan))
            text += "\n\nThe agent will check what was done, and finish."
            result = replace(result, text=text, continued=True, silent=not result.earlier)
        else:
            result = replace(result, text=f"{text}\n\nIt may have been done in part, so it was not run again.")
            if all(map(self._can_be_retried, batch)):
                result = replace(result, buttons=(retry_button(last.id), *result.buttons))
        await self._journal.settle([pending.id for pending in batch], result)

    async def _report_restored(self, batch: Sequence[Pending]) -> None:
        held = counted(len(batch), "unanswered message")
        text = _naming(f"A restored backup has interrupted {held}", await self._read(batch))
        text += "\n\nThat may have been done since the backup was made, so it was not run again."
        result = Result(text, outcome="interrupted", source="hub")
        if self._can_be_retried(batch[-1]):
            result = replace(result, buttons=(retry_button(batch[-1].id),))
        await self._journal.settle([pending.id for pending in batch], result)

    async def _read(self, batch: Sequence[Pending]) -> list[Message]:
        try:
            return await self._journal.read(batch)
        except NotFound:
            return []

    def _is_resumable(self, stored: StoredPlan) -> bool:
        """Whether the session that was at work is there, and is the one that a continuation would get."""
        chat = self._chat
        if stored.workspace not in ("", str(chat.workspace.root)) and Workspace(Path(stored.workspace)).home.exists():
            return False  # this is a copy, and the session is the original's
        try:
            draft = planning.draft_of(chat, [Message(agent=stored.agent_id, session=stored.session_id)])
            session = read_session(chat.workspace, stored.answered_by, stored.answered_in)
            directory = stored.directory
            if not directory and session and chat.settings.parent:  # format 1 named none, and it may be a worktree
                directory = session.directory or ""
            if directory:
                draft = replace(draft, overrides={"directory": directory})
            first = planning.plan_of(chat, draft, self._hooks)
            if stored.fallback > len(first.agent.settings.fallbacks):
                return False
            plan = planning.fallback_plan(chat.workspace, first, draft, stored.fallback)
            is_same = (plan.agent.id, plan.session_id) == (stored.answered_by, stored.answered_in)
            return is_same and traits_of(plan.agent).warm and session is not None and session.fits(plan.agent)
        except ClawError:
            return False


def _naming(news: str, messages: Sequence[Message]) -> str:
    asked = "\n".join(message.text for message in messages if not message.own_turn)
    return f"{news}: {quoted(asked)}" if asked.strip() else f"{news}."


def _continuation(messages: Sequence[Message], plan: StoredPlan) -> Message:
    last = messages[-1]
    return last.again(
        text=prompts.prompt_of([CONTINUE], messages).render(),
        key=f"continue:{last.id}",
        typed=False,
        quoted="",
        forwarded_from="",
        continues=last.id,
        agent=plan.agent_id,
        session=plan.session_id,
        fallback=plan.fallback,
    )


def _unsent_passages(log: Path, batch: Sequence[Pending]) -> list[str]:
    """What the agent said before its last tool, less what went out with its requests."""
    if not batch[0].plan:
        return []
    ids = {pending.id for pending in batch}
    began = min(pending.started_offset for pending in batch)  # the others joined it later
    said: list[str] = []
    sent: list[str] = []
    for stored in reader.forward(log, began, bookkeeping=True):
        match record := stored.record:
            case Acted() if ids.intersection(record.marked):
                said += record.said
            case Notice() if record.message_id in ids:
                sent += record.earlier
    return [text for text in said if text not in sent]
