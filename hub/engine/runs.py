"""One run of one agent: its session, what it has to be told first, and its events."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from pydantic.alias_generators import to_camel

from hub.api.chat import Chat
from hub.api.hooks import Hooks
from hub.api.values import Plan
from hub.chatlog.records import Message, Notice, Started
from hub.drivers.confinement import is_sandboxed, require_enforceable
from hub.drivers.contract import (
    Conversation,
    Decision,
    Event,
    Failure,
    Listener,
    Next,
    Passage,
    Permission,
    Prompt,
    Question,
    RunResult,
    SessionStarted,
)
from hub.drivers.registry import keeps_conversation, traits_of
from hub.engine import attachments, handover, prompts
from hub.engine.approvals import Approvals
from hub.engine.listeners import AbsentListener
from hub.engine.sessions import AgentProcess, SessionPool
from hub.engine.steering import Steering
from hub.engine.turn import Halt, Turn
from hub.runtime.text import split_command
from hub.workspace.agents import Agent
from hub.workspace.paths import Workspace
from hub.workspace.sessions import Session

_OPTIONAL_SETTINGS = ("model", "prompt", "temperature", "max_turns", "effort")


@dataclass(frozen=True)
class Assignment:
    """What all the runs of one turn share."""

    chat: Chat
    turn: Turn
    messages: tuple[Message, ...]  # as prepared
    steering: Steering


class _TurnListener:
    def __init__(
        self, turn: Turn, plan: Plan, session: Session | None, pool: SessionPool, approvals: Approvals
    ) -> None:
        self._turn = turn
        self._plan = plan
        self._pool = pool
        self._approvals = approvals
        self._known_ids = [session.native_id] if session else []
        self._saving: asyncio.Task[None] | None = None

    def emit(self, event: Event) -> None:
        if not isinstance(event, SessionStarted):
            self._turn.observe(event)
        elif event.id not in self._known_ids:
            self._known_ids = [event.id]
            self._saving = self._pool.save(self._plan, event.id, {})

    async def permit(self, request: Permission) -> Decision:
        return await self._approvals.permit(self._turn, self._plan, request)

    async def ask(self, question: Question) -> str | None:
        return await self._approvals.ask(self._turn, self._plan, question)

    async def review(self, proposal: str) -> Decision:
        return await self._approvals.review(self._turn, self._plan, proposal)

    async def finish(self, result: RunResult) -> None:
        if result.usage:
            self._turn.usages.append(result.usage)
        if self._saving:
            await asyncio.shield(self._saving)
        if result.totals and self._known_ids:
            self._pool.save(self._plan, None, result.totals)


class Runner:
    def __init__(self, workspace: Workspace, hooks: Hooks, pool: SessionPool, approvals: Approvals) -> None:
        self._workspace = workspace
        self._hooks = hooks
        self._pool = pool
        self._approvals = approvals

    async def run(self, task: Assignment, plan: Plan) -> RunResult:
        """Give the turn's messages to the plan's agent. A session that is of no use any more is replaced."""
        turn = task.turn
        await _check(turn, plan)
        session = None if plan.agent.settings.replay else await self._pool.read(plan)
        if not session:
            return await self._in_new_session(task, plan, lost=False)
        if session.lost:  # the owner has been told, or has asked for a new one
            return await self._in_new_session(task, plan, lost=keeps_conversation(plan.agent))
        why = "The agent's program or folder has changed."
        if session.fits(plan.agent):
            result = await self._converse(task, plan, session, lost=False)
            if not (result.failure and result.failure.next is Next.NEW_SESSION) or turn.halted:
                return result
            why = result.failure.reason
        await self._pool.mark_lost((plan.agent.id, plan.session_id))
        if keeps_conversation(plan.agent):
            text = f"{why} The agent's context was lost, so a new session starts, with the recent conversation."
            await turn.notify(Notice(text, source="hub", silent=True))
        return await self._in_new_session(task, plan, lost=keeps_conversation(plan.agent))

    async def _in_new_session(self, task: Assignment, plan: Plan, lost: bool) -> RunResult:
        """If this one is spoilt too, the next message must not have to find that out again."""
        result = await self._converse(task, plan, None, lost)
        if not (result.failure and result.failure.next is Next.NEW_SESSION):
            return result
        await self._pool.mark_lost((plan.agent.id, plan.session_id))
        reason = f"{result.failure.reason} Your next message starts a new session, with the recent conversation."
        return replace(result, failure=replace(result.failure, reason=reason))

    async def follow(self, task: Assignment, process: AgentProcess) -> RunResult:
        """Take up the turn that a CLI has begun by itself."""
        turn = task.turn
        session = await self._pool.read(process.plan)
        await turn.journal.mark(Started(plan=process.plan.stored(self._workspace)), turn.ids)
        self._pool.begin_following(turn.batch[-1].message)
        if not process.conversation.has_own_turn:  # a turn that came between has taken it in
            return RunResult()
        turn.begin_run(process.plan)
        return await self._drive(task, process, session, process.conversation.follow)

    async def end_unfollowed(self, turn: Turn, process: AgentProcess) -> None:
        """End a CLI's own turn that was stopped or refused before it was taken up."""
        for text in await self._pool.end_own_turns(process):
            turn.observe(Passage(text))

    async def aside(self, chat_id: str, agent: Agent, text: str) -> RunResult:
        require_enforceable(agent, traits_of(agent))
        session_id = uuid.uuid4().hex
        process = await self._pool.process_for(
            Plan(chat_id, agent, session_id, agent.id, session_id, tools=False), None
        )
        async with self._pool.using(process) as conversation:
            return await conversation.run(prompts.prompt_of([text]), AbsentListener())

    async def _converse(self, task: Assignment, plan: Plan, session: Session | None, lost: bool) -> RunResult:
        turn = task.turn
        preamble_at = 0 if _is_cli_command(task, plan) else task.chat.log.end
        prompt = await self._prompt(task, plan, session, lost)
        await turn.journal.mark(Started(plan=plan.stored(self._workspace), preamble_at=preamble_at), turn.ids)
        turn.begin_run(plan)
        process = await self._pool.process_for(plan, session)
        return await self._drive(task, process, session, partial(process.conversation.run, prompt))

    async def _prompt(self, task: Assignment, plan: Plan, session: Session | None, lost: bool) -> Prompt:
        messages = [*task.messages, *task.turn.joined]
        files = await attachments.copied(task.chat.folder, messages, plan.agent.directory)
        opening = [] if session else [await brief(plan) for brief in self._hooks.briefing]
        opening.append(await handover.missed(self._workspace, plan, resumed=session is not None, lost=lost))
        if _is_cli_command(task, plan):
            # A CLI knows its own commands only at the start of a prompt.
            command = prompts.prompt_of((), messages, files)
            return replace(command, parts=(*command.parts, *prompts.prompt_of(opening).parts))
        opening += [await preamble(task.chat, plan) for preamble in self._hooks.preamble]
        if task.turn.acted:
            opening.append(prompts.BEGUN)
        return prompts.prompt_of(opening, messages, files)

    async def _drive(
        self,
        task: Assignment,
        process: AgentProcess,
        session: Session | None,
        work: Callable[[Listener], Awaitable[RunResult]],
    ) -> RunResult:
        turn = task.turn
        assert turn.plan
        steered = task.steering.into(process.conversation) if traits_of(turn.plan.agent).steers else nullcontext()
        listener = _TurnListener(turn, turn.plan, session, self._pool, self._approvals)
        limit_ms = turn.plan.agent.settings.timeout_ms
        timer = asyncio.timeout(limit_ms and limit_ms / 1000)
        try:
            async with steered, timer, self._pool.using(process, turn.view.reply_to) as conversation:
                result = await _until_halted(turn, conversation, partial(work, listener))
        except TimeoutError:
            if not timer.expired():
                raise
            reason = f"The agent was stopped after its time limit of {limit_ms:g} ms."
            result = RunResult(failure=Failure(Next.RETRY, reason))
        await listener.finish(result)
        return result


def _is_cli_command(task: Assignment, plan: Plan) -> bool:
    first = task.messages[0]
    return first.typed and bool(split_command(first.text)[0]) and traits_of(plan.agent).warm


async def _until_halted(turn: Turn, conversation: Conversation, work: Callable[[], Awaitable[RunResult]]) -> RunResult:
    async def pass_on_halt() -> None:
        await turn.ending.wait()
        await conversation.interrupt()

    watcher = turn.tasks.spawn(pass_on_halt())
    turn.attach(conversation)
    try:
        result = RunResult() if turn.halted else await work()
    finally:
        turn.attach(None)
        watcher.cancel()
    if turn.halted in (Halt.STOP, Halt.SHUTDOWN):
        await conversation.close()  # with whatever it has started
    return result


async def _check(turn: Turn, plan: Plan) -> None:
    agent = plan.agent
    traits = traits_of(agent)
    require_enforceable(agent, traits)
    if agent.settings.approvals == "auto" and traits.warm and not (traits.own_sandbox or is_sandboxed(agent, traits)):
        text = f'Agent "{agent.id}" has no sandbox, so `auto` asks before each command, as `ask` does.'
        await turn.notify(Notice(text, source="hub", key=f"unwalled:{plan.chat_id}:{agent.id}", silent=True))
    given = [name for name in _OPTIONAL_SETTINGS if getattr(agent.settings, name) is not None]
    if unmet := ", ".join(to_camel(name) for name in given if name not in traits.honours):
        text = f'The CLI of agent "{agent.id}" cannot honour these settings, and runs without them: {unmet}.'
        await turn.notify(Notice(text, source="hub", key=f"unmet:{plan.chat_id}:{agent.id}:{plan.session_id}:{unmet}"))
