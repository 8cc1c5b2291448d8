"""One run of one agent: its session, what it has to be told first, and its events."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from pydantic.alias_generators import to_camel

from hub.drivers.confinement import require_enforceable
from hub.drivers.contract import (
    Conversation,
    Event,
    Failure,
    Next,
    Part,
    Permission,
    Prompt,
    Question,
    RunResult,
    SessionStarted,
    Text,
    Tool,
)
from hub.drivers.registry import traits_of
from hub.engine import handover, prompts
from hub.engine.hooks import Run
from hub.engine.turn import Halt, Turn
from hub.workspace.sessions import Session, forget_session

if TYPE_CHECKING:
    from hub.engine.hub import Hub


class _Listener:
    def __init__(self, hub: Hub, turn: Turn, run: Run, session: Session | None) -> None:
        self._hub, self._turn, self._run = hub, turn, run
        self._known = (session.native_id,) if session else ()
        self.saving: asyncio.Task[None] | None = None

    def emit(self, event: Event) -> None:
        if isinstance(event, Text):
            self._turn.show(event.delta)
        elif isinstance(event, Tool):
            self._turn.show(tool=event.title)
        elif isinstance(event, SessionStarted) and event.id not in self._known:
            self._known = (event.id,)
            self.saving = self._hub.pool.save_session(self._run, event.id, {})

    async def permit(self, request: Permission) -> bool:
        self._turn.used_tools = True
        return await self._hub.approvals.permit(self._turn, self._run, request)

    async def ask(self, question: Question) -> str | None:
        self._turn.used_tools = True
        return await self._hub.approvals.ask(self._turn, question)


async def attempt(hub: Hub, turn: Turn, run: Run) -> RunResult:
    agent = run.agent
    await _check(turn, run)
    session = None if agent.settings.replay else await hub.pool.session(run)
    if session and session.lost:  # and the run that was to replace it failed
        return await _converse(hub, turn, run, None, lost=handover.keeps_conversation(agent))
    if session and not session.fits(agent):
        return await _afresh(hub, turn, run, "The agent's program or folder has changed")
    result = await _converse(hub, turn, run, session, lost=False)
    if session and result.failure and result.failure.next is Next.NEW_SESSION and not turn.halted:
        return await _afresh(hub, turn, run, "The agent no longer has its session")
    return result


async def _check(turn: Turn, run: Run) -> None:
    traits, settings = traits_of(run.agent), run.agent.settings
    require_enforceable(run.agent, traits)
    optional = ("model", "prompt", "temperature", "max_turns")
    if unmet := [
        to_camel(name) for name in optional if getattr(settings, name) is not None and name not in traits.honours
    ]:
        names = ", ".join(unmet)
        text = f'The CLI of agent "{run.agent.id}" cannot honour these settings, and runs without them: {names}.'
        await turn.notify(text, key=f"unmet:{run.chat_id}:{run.agent.id}:{run.session_id}:{names}")


async def _afresh(hub: Hub, turn: Turn, run: Run, why: str) -> RunResult:
    await hub.pool.session(run)  # lets a write of the useless id finish first
    await asyncio.to_thread(forget_session, hub.workspace, run.agent.id, run.session_id)
    if remembers := handover.keeps_conversation(run.agent):
        await turn.notify(f"{why}, so its context was lost. A new session starts, with the recent conversation.")
    return await _converse(hub, turn, run, None, lost=remembers)


async def _converse(hub: Hub, turn: Turn, run: Run, session: Session | None, lost: bool) -> RunResult:
    briefings = [] if session else [await brief(run) for brief in hub.hooks.briefing]
    opening = [*briefings, await handover.for_run(turn, run, resumed=session is not None, lost=lost)]
    opening += [prompts.BEGUN] if turn.used_tools else []
    prompt = prompts.cleaned(Prompt((*map(Part, filter(None, opening)), *await prompts.parts(turn, run.agent))))
    listener, limit = _Listener(hub, turn, run, session), run.agent.settings.timeout_ms
    turn.interruptible = traits_of(run.agent).warm
    turn.begin(run.agent, run.session_id)
    try:
        async with asyncio.timeout(limit and limit / 1000) as timer, hub.pool.conversation(run, session) as talk:
            result = RunResult() if turn.halted else await _run(turn, talk, prompt, listener)
            if turn.halted in (Halt.STOP, Halt.SHUTDOWN):
                await talk.close()  # with whatever it has started
    except TimeoutError:
        if not timer.expired():
            raise
        result = RunResult(failure=Failure(Next.RETRY, f"The agent was stopped after its time limit of {limit:g} ms."))
    finally:
        turn.interruptible = False
    if listener.saving:
        await asyncio.shield(listener.saving)
    if result.totals and (session or listener.saving):
        hub.pool.save_session(run, None, result.totals)
    turn.usages += [result.usage] if result.usage else []
    return result


async def _run(turn: Turn, conversation: Conversation, prompt: Prompt, listener: _Listener) -> RunResult:
    async def pass_on_halt() -> None:
        await turn.halting.wait()
        await conversation.interrupt()

    if not turn.interruptible:
        return await conversation.run(prompt, listener)
    watcher = turn.chat.supervisor.spawn(pass_on_halt())
    try:
        return await conversation.run(prompt, listener)
    finally:
        watcher.cancel()
