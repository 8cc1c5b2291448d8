"""Keeps track of background work, and says when a piece of it ends."""

import asyncio
import contextlib
import importlib
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from hub.api import (
    Button,
    Chat,
    ClawError,
    Health,
    Hub,
    Invocation,
    Limits,
    Message,
    Model,
    Notice,
    Plan,
    Provision,
    Reply,
    Settled,
    TurnView,
    current_session,
    fenced,
    keeps_conversation,
    last_good_settings,
    load,
    paragraphs,
    quoted,
    read_json,
    redact,
    spoken_length,
    traits_of,
    write_json,
)
from hub.api.tasks import TaskLine

if TYPE_CHECKING:
    from hub.features.background.leftovers import Leftover

TAG = "CLAW_PROCESS_TAG"  # each agent process has its own value, which all that it starts inherits
KEY = "background"
LOOK_EVERY = 2.0  # seconds, and only while there is some work or a turn has just ended
OUTPUT_SHOWN = 300  # characters


class _Settings(Model):
    background_limit_ms: float = 2 * 3600_000


@dataclass(eq=False)
class _Process:
    """An agent's process. It is remembered until all that it started has ended too."""

    plan: Plan
    tag: str
    is_open: bool = True


@dataclass(eq=False)
class _Work:
    id: str
    process: _Process
    title: str
    reply_to: str
    cli_id: str = ""
    leftover: "Leftover | None" = None
    output: str = ""
    since: float = field(default_factory=time.monotonic)  # or since the owner last said to keep it
    asked_at: float | None = None
    is_stopped: bool = False
    has_ended: bool = False  # according to its CLI


class Watcher:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._file = hub.workspace.state / "background.json"
        self._processes: dict[str, _Process] = {}
        self._work: list[_Work] = []
        self._reply_to: dict[str, str] = {}  # by chat: that of its last turn
        self._due = asyncio.Event()
        self._looking = asyncio.Lock()

    # What the engine calls

    @contextlib.asynccontextmanager
    async def tag(self, plan: Plan) -> AsyncIterator[Provision]:
        process = _Process(plan, secrets.token_hex(8))
        self._processes[process.tag] = process
        try:
            yield Provision(env={TAG: process.tag})
        finally:
            process.is_open = False
            self._due.set()

    async def after_turn(self, chat: Chat, settled: Settled) -> None:
        if settled.plan:
            self._reply_to[chat.id] = settled.result.reply_to
            self._due.set()

    async def keeps(self, plan: Plan) -> bool:
        await self.look()
        return any(work.process.is_open and work.process.plan == plan for work in self._work)

    async def stop_chat(self, chat: Chat) -> bool:
        had_any = await self._stop_known(chat)
        with contextlib.suppress(ClawError):  # a full disk must not fail /stop
            await self.look()  # for what has begun since the last one
        return await self._stop_known(chat) or had_any

    async def _stop_known(self, chat: Chat) -> bool:
        own = self._of(chat)
        for work in own:
            work.is_stopped = True
        await asyncio.gather(*map(self._stop, own))
        return bool(own)

    async def status(self, chat: Chat) -> str:
        await self.look()
        count = len(self._of(chat))
        return f"In the background: {count} (/tasks)" if count else ""

    # /tasks

    async def listed(self, chat: Chat) -> list[TaskLine]:
        await self.look()
        return [TaskLine(work.id, _line(work)) for work in self._of(chat)]

    async def stop(self, task_id: str) -> bool:
        named = [work for work in self._work if work.id == task_id]
        await asyncio.gather(*map(self._stop, named))
        return bool(named)

    async def keep_longer(self, call: Invocation) -> Reply:
        work = next((work for work in self._work if work.id == call.args), None)
        if not work:
            raise ClawError("That task has ended.")
        work.since = time.monotonic()
        work.asked_at = None
        return Reply(f"`{work.id}` goes on.", silent=True)

    def _of(self, chat: Chat) -> list[_Work]:
        return [work for work in self._work if work.process.plan.chat_id == chat.id and not work.is_stopped]

    async def _stop(self, work: _Work) -> None:
        work.is_stopped = True
        if work.leftover:
            await asyncio.to_thread(work.leftover.stop)
        else:
            await self._hub.sessions.stop_background(work.process.plan, work.cli_id)

    # Looking

    async def run(self, health: Health) -> None:
        await self._hub.ready.wait()
        await self._report_restart()
        while True:
            if not self._work:
                await self._due.wait()
            await asyncio.sleep(LOOK_EVERY)
            self._due.clear()
            await self.look()
            await self._hold_to_limit()
            health.ok()

    async def look(self) -> None:
        async with self._looking:
            if not (self._processes and self._hub.running):
                return
            closed = [process for process in self._processes.values() if not process.is_open]
            before = self._work
            found = [*await self._of_clis(), *await self._left_over()]
            now = [work for work in found if not work.has_ended]
            if not self._hub.running:  # the next start says what the shutdown has ended
                return
            self._work = now
            for process in closed:
                if all(work.process is not process for work in now):
                    del self._processes[process.tag]
            for work in dict.fromkeys([*before, *found]):  # one may have come and gone since the last look
                if work not in now:
                    await self._report_end(work)
            if now != before:
                saved = [[work.process.plan.chat_id, work.title] for work in now]
                await asyncio.to_thread(write_json, self._file, {"running": saved})

    async def _of_clis(self) -> list[_Work]:
        found = []
        known = {(work.process, work.cli_id): work for work in self._work}
        for process in [process for process in self._processes.values() if process.is_open]:
            for task in await self._hub.sessions.background(process.plan):
                work = known.get((process, task.id)) or self._new(process, task.title)
                work.cli_id = task.id
                work.output = task.output
                work.has_ended = task.has_ended
                found.append(work)
        return found

    async def _left_over(self) -> list[_Work]:
        module = await asyncio.to_thread(importlib.import_module, "hub.features.background.leftovers")
        known = {work.leftover: work for work in self._work if work.leftover}
        found = []
        for leftover in await asyncio.to_thread(module.find, TAG, set(self._processes), known):
            work = known.get(leftover) or self._new(self._processes[leftover.tag], leftover.title)
            work.leftover = leftover
            work.output = leftover.output()
            found.append(work)
        return found

    def _new(self, process: _Process, title: str) -> _Work:
        """Its id is not used again after a restart, when an old Stop button may still be pressed."""
        chat = self._hub.chats.get(process.plan.chat_id)
        reply_to = chat.turn.reply_to if chat and chat.turn else self._reply_to.get(process.plan.chat_id, "")
        return _Work(f"task-{secrets.token_hex(2)}", process, redact(title)[:200], reply_to)

    # Telling

    async def _report_end(self, work: _Work) -> None:
        if work.leftover:
            work.output = work.leftover.output()
            work.leftover.close()
        plan = work.process.plan
        chat = self._hub.chats.get(plan.chat_id)
        traits = traits_of(plan.agent)
        if work.is_stopped or not chat or chat.settings.parent:
            return
        if traits.warm and not work.process.is_open:
            text = f"{quoted(work.title)} was ended along with the agent's process."
            await chat.notify_or_wait(Notice(text, source=KEY, reply_to=work.reply_to))
        elif not keeps_conversation(plan.agent):
            text = paragraphs(f"{quoted(work.title)} has ended.", _latest(work))
            await chat.notify_or_wait(Notice(text, source=KEY, reply_to=work.reply_to))
        elif (work.leftover or not traits.reports_background) and not _began_in(work, chat.turn):
            await chat.submit(_telling(chat, work))

    async def _hold_to_limit(self) -> None:
        workspace = self._hub.workspace
        if not self._work:
            return
        limit = load(_Settings, workspace.settings).background_limit_ms / 1000
        patience = last_good_settings(workspace).approval_timeout_ms / 1000
        for work in [work for work in self._work if not work.is_stopped]:
            if work.asked_at is None and time.monotonic() - work.since > limit:
                work.asked_at = time.monotonic()
                text = f"{quoted(work.title)} is still running. "
                text += f"With no answer in {spoken_length(patience)}, it is stopped."
                buttons = Button("Keep it", f"/keep-task {work.id}"), Button("Stop", f"/tasks stop {work.id}")
                await self._tell(work, Notice(text, buttons=buttons))
            elif work.asked_at is not None and time.monotonic() - work.asked_at > patience:
                await self._stop(work)
                await self._tell(work, Notice(f"{quoted(work.title)} was stopped.", silent=True))

    async def _tell(self, work: _Work, notice: Notice) -> None:
        if chat := self._hub.chats.get(work.process.plan.chat_id):
            await self._hub.root_of(chat).notify_or_wait(replace(notice, source=KEY, reply_to=work.reply_to))

    async def _report_restart(self) -> None:
        ended: dict[str, list[str]] = {}
        with contextlib.suppress(ClawError, TypeError, ValueError):  # it is only a note to ourselves
            for chat_id, title in read_json(self._file).get("running", ()):
                ended.setdefault(chat_id, []).append(quoted(title))
        for chat_id, titles in ended.items():
            if chat := self._hub.chats.get(chat_id):
                text = f"The hub's restart ended what ran in the background: {', '.join(titles)}."
                await self._hub.root_of(chat).notify_or_wait(Notice(text, source=KEY))
        if ended:
            await asyncio.to_thread(write_json, self._file, {})


def _began_in(work: _Work, turn: TurnView | None) -> bool:
    """Whether it came and went within one turn, whose agent then knows of it."""
    return (
        turn is not None and turn.plan == work.process.plan and time.monotonic() - work.since < time.time() - turn.began
    )


def _latest(work: _Work) -> str:
    output = redact(work.output).strip()[-OUTPUT_SHOWN:]
    return fenced(output) if output else ""


def _line(work: _Work) -> str:
    return "\n".join(filter(None, (f"- `{work.id}`, in the background: {quoted(work.title, 100)}", _latest(work))))


def _telling(chat: Chat, work: _Work) -> Message:
    """It resumes the agent that began the work, with no more access."""
    plan = work.process.plan
    is_current = plan.for_session_id == current_session(chat.workspace, chat.id, plan.for_agent_id)
    output = f"Its last output:\n{fenced(work.output.strip())}" if work.output.strip() else ""
    text = f"[Your background command {quoted(work.title, 200)} has ended. Tell your owner how it went.]"
    return Message(
        paragraphs(text, output),
        reply_to=work.reply_to,
        agent=plan.for_agent_id,
        session="" if is_current else plan.for_session_id,
        limits=Limits.of(plan.agent.settings).model_dump(),
        extra={KEY: work.id},
    )
