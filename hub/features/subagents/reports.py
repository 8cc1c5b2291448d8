"""Gives each result to the parent once: to a call that waits for it, or else as a message."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import replace

from hub.api import (
    TEXT_LIMIT,
    ActingTurn,
    Agent,
    ClawError,
    Health,
    Limits,
    Notice,
    Output,
    Record,
    Result,
    Worktrees,
    branch_of,
    paragraphs,
    parse,
    reader,
    resolve,
    unfolded,
)
from hub.api.subagents import SubagentAnswer
from hub.features.subagents.state import Report, Subagent
from hub.features.subagents.tree import Tree

KEY = "subagent"
_ROOM = TEXT_LIMIT - 10_000  # bytes of a result that fit in a message


def agent_of(sub: Subagent) -> Agent:
    return resolve(sub.chat.workspace, sub.state.agent).within(parse(Limits, sub.state.limits))


class Reports:
    def __init__(self, tree: Tree, worktrees: Worktrees) -> None:
        self._tree = tree
        self._hub = tree.hub
        self._worktrees = worktrees

    async def deliver(self, health: Health) -> None:
        await self._hub.ready.wait()  # by then, turns that a crash cut off have their outcome
        for sub in [sub for sub in self._tree.all.values() if not sub.parent.folder.is_dir()]:
            await self._tree.delete(sub)
        async for _ in self._hub.changed.watch():
            due = [sub for sub in self._tree.open if not (sub.waiters or self._tree.at_work(sub))]
            for error in await asyncio.gather(*(self._close(sub) for sub in due), return_exceptions=True):
                if error:
                    raise error
            if due or health.problem or not health.last_success:
                health.ok()

    @contextlib.contextmanager
    def claiming(self, sub: Subagent) -> Iterator[None]:
        sub.waiters += 1
        try:
            yield
        finally:
            sub.waiters -= 1
            self._hub.changed.fire()

    async def wait(self, sub: Subagent, turn: ActingTurn) -> SubagentAnswer:
        """If the caller hangs up or its turn ends first, the result goes as a message after all."""
        with self.claiming(sub):
            while sub in self._tree.open:
                await self._until_idle(sub, turn)
                if turn.view.ending:
                    raise ClawError(f"Your turn is over, so the result of {sub.id} comes as a message.")
                await asyncio.shield(self._close(sub, asyncio.current_task()))
        key = _key(sub, sub.state.report)
        queued = [each.id for each in sub.parent.waiting if each.message.key == key]
        await sub.parent.drop(queued, "answered")  # it need not be heard twice
        return await _answer(sub, sub.state.report)

    async def _until_idle(self, sub: Subagent, turn: ActingTurn) -> None:
        async with turn.waiting():
            while self._tree.at_work(sub) and not turn.view.ending:
                await self._hub.changed.wait()

    async def _close(self, sub: Subagent, waiter: asyncio.Task[object] | None = None) -> None:
        async with sub.lock:
            if sub not in self._tree.open or self._tree.at_work(sub):
                return
            if report := await self._report(sub):
                if sub.stopped or report.status == "stopped":
                    if report.note:  # the parent is not woken, so it can't pass this on
                        self._tree.tell_owner(sub.chat, Notice(f"Sub-agent `{sub.id}` was stopped. {report.note}"))
                elif not waiter or waiter.done():  # it may have hung up while the worktree was tidied
                    await self._tell(sub, report)
                # Only now: after a crash in between, the message's key makes the second one a no-op.
                sub.state.report = report
            await self._hub.supervisor.until_stored(sub.save)
            self._tree.open.discard(sub)
        self._hub.changed.fire()

    async def _report(self, sub: Subagent) -> Report | None:
        """None if there has been no result since the last report."""
        report = Report(start=sub.state.report.end)
        for stored in await asyncio.to_thread(list, reader.forward(sub.chat.log.path, report.start)):
            if isinstance(stored.record, Result) and not stored.record.continued:
                report.end = stored.end
                report.status = stored.record.outcome
        if sub.stopped:
            report.end = max(report.start, report.end)
            report.status = "stopped"
        elif not report.end:
            return None
        # Idle sub-agents would push the owner's own agents out of the pool of warm processes.
        released = self._hub.supervisor.spawn(self._hub.sessions.release(sub.id))
        if sub.state.worktree:
            await released
            try:
                report.note = await self._worktrees.leave(agent_of(sub), sub.id, sub.state.worktree)
            except ClawError as error:
                report.note = f"Its worktree, on the branch {branch_of(sub.id)}, was kept. {error}"
        return report

    async def _tell(self, sub: Subagent, report: Report) -> None:
        answer = await _answer(sub, report)
        data = answer.text.encode(errors="replace")
        text = f"[{answer.about} This is its report, not your owner's words.]\n\n"
        text += data[:_ROOM].decode(errors="ignore")
        if len(data) > _ROOM:
            text += f"\n\n[It goes on. `clawmini-lite subagents wait {sub.id}` prints the whole.]"
        await sub.parent.submit(replace(sub.state.back, text=text, key=_key(sub, report)))


def _key(sub: Subagent, report: Report) -> str:
    return f"{KEY}:{sub.id}:{report.end}"


async def _answer(sub: Subagent, report: Report) -> SubagentAnswer:
    stored = await asyncio.to_thread(list, reader.forward(sub.chat.log.path, report.start, report.end))
    records = [each.record for each in stored]
    notices = [record.text for record in records if isinstance(record, Notice) and record.source == "hub"]
    ended = {"answered": "finished", "failed": "failed"}.get(report.status, f"was {report.status}")
    about = " ".join(filter(None, (f"Sub-agent {sub.id} ({sub.state.agent}) {ended}.", report.note, *notices)))
    return SubagentAnswer(report.status, about, paragraphs(*map(_said, records)))


def _said(record: Record) -> str | None:
    """Nothing is folded away, since the parent has no way to open it."""
    if isinstance(record, Result) and not record.continued:
        return unfolded(record)
    return paragraphs(*record.earlier) if isinstance(record, Output) else None
