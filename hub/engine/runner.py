"""A turn from start to outcome."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hub.chatlog.records import Outcome, Record
from hub.drivers.contract import Next, RunResult
from hub.engine import fallbacks, recovery, results
from hub.engine.messages import Button
from hub.engine.turn import Halt, Turn
from hub.runtime.supervisor import cancel, explain
from hub.workspace import dates
from hub.workspace.agents import Agent
from hub.workspace.chats import choose
from hub.workspace.files import Json
from hub.workspace.limits import Limits
from hub.workspace.schema import parse

if TYPE_CHECKING:
    from hub.engine.hub import Hub

PATIENCE = 3.0  # seconds that a warm agent has to stop by itself
MOST_PARKINGS = 3


async def take(hub: Hub, turn: Turn) -> None:
    work = asyncio.create_task(_work(hub, turn))
    work.add_done_callback(lambda _: turn.halting.set())
    try:
        await turn.halting.wait()
        if turn.interruptible and not work.done():
            await asyncio.wait([work], timeout=PATIENCE)
    finally:
        if not work.done():
            await cancel(work)
        turn.over = True
        turn.free_slot()
    try:
        hub.usage.add(turn)
        ending = await _ending(hub, turn, work)
    except Exception as error:  # noqa: BLE001 - left without an outcome, the messages would be run again
        ending = "failed", {"error": explain(error)}
    if ending and (record := await turn.chat.settle(turn.messages, ending[0], results.about(turn) | ending[1])):
        for hook in hub.hooks.finished:
            hub.supervisor.spawn(hook(turn, record))


def _agent_for(turn: Turn, agent_id: str) -> Agent:
    """An agent as this chat and this message have it."""
    changes: Json = turn.overrides | ({"env": turn.env} if turn.env else {})
    agent = turn.chat.agent(agent_id)
    limits = turn.messages[-1].limits
    if "directory" in changes:
        agent = replace(agent, directory=Path(changes["directory"]))
    return (agent.overlaid(changes) if changes else agent).within(parse(Limits, limits) if limits else None)


async def _work(hub: Hub, turn: Turn) -> RunResult | None:
    for prepare in hub.hooks.prepare:
        await prepare(turn)
        if turn.skipped:
            return None
    own_session = not (turn.session_id or turn.agent_id)
    turn.agent_id, turn.session_id = turn.chosen()
    agent = _agent_for(turn, turn.agent_id)
    if own_session and agent.id not in turn.chat.settings.sessions:
        await hub.supervisor.store(choose, hub.workspace, turn.chat.id, agent.id, turn.session_id, unless_set=True)
    turn.queued = True
    async with hub.slots.session(agent.id, turn.session_id):
        await turn.take_slot()
        hub.usage.require_budget()
        for message in turn.messages:
            turn.chat.inbox.started[message.id] = {"agent": agent.id, "session": turn.session_id}
            turn.chat.inbox.parked.pop(message.id, None)
        await hub.supervisor.until_stored(turn.chat.inbox.save)
        return await fallbacks.run(hub, turn, agent)


async def _ending(hub: Hub, turn: Turn, work: asyncio.Task[RunResult | None]) -> tuple[Outcome, Record] | None:
    """The outcome; None if the messages are not to be settled here."""
    error = None if work.cancelled() else work.exception()
    if turn.halted is Halt.REJOIN:
        _put_back(turn)  # the next turn saves the inbox
        return None
    if turn.halted is Halt.SHUTDOWN and not turn.agent:
        _put_back(turn)
        await hub.supervisor.until_stored(turn.chat.inbox.save)
        return None
    if turn.halted is Halt.SHUTDOWN:
        await recovery.report_interrupted(hub, turn.chat, turn.messages)
        return None
    if turn.halted:
        return "stopped", {}
    if error:
        return "failed", {"error": explain(error)} | results.remedies(turn, error)
    result = work.result()
    if result is None:
        return "answered", {}
    if await _park(hub, turn, result):
        return None
    return "failed" if result.failure else "answered", await results.fields(turn, result)


def _put_back(turn: Turn) -> None:
    for message in turn.messages:
        turn.chat.inbox.started.pop(message.id, None)
        if turn.used_tools:
            turn.chat.inbox.acted[message.id] = True


async def _park(hub: Hub, turn: Turn, result: RunResult) -> bool:
    failure, inbox = result.failure, turn.chat.inbox
    if not (failure and failure.next is Next.WAIT_FOR_QUOTA and failure.resets_at):
        return False
    message = inbox.pending[turn.id]
    if failure.resets_at.timestamp() <= time.time() or message.parkings >= MOST_PARKINGS:
        return False
    message.parkings += 1
    _put_back(turn)
    inbox.parked |= dict.fromkeys((each.id for each in turn.messages), failure.resets_at.timestamp())
    await hub.supervisor.until_stored(inbox.save)
    when = dates.spoken(hub.workspace, failure.resets_at)
    buttons = [Button("Try now", "/retry parked"), Button("Cancel", f"/cancel {turn.messages[0].id}")]
    await turn.notify(f"{failure.reason}\n\nYour message is kept, and runs by itself at {when}.", "parked", "", buttons)
    return True
