"""Joins compaction to the hub, and gives `/compact`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial

from hub.engine import handover
from hub.engine.chat import Chat
from hub.engine.command_table import Command, Invocation, Reply
from hub.engine.hooks import Run
from hub.engine.hub import Hub
from hub.engine.messages import Button
from hub.features.compaction.compactor import Compactor
from hub.features.compaction.conversation import briefing, read_opening
from hub.runtime.errors import ClawError
from hub.workspace.sessions import current_session


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    compactor = Compactor(hub)
    with (
        hub.hooks.finished.using(compactor.after_turn),
        hub.hooks.briefing.using(partial(_briefing, hub), order=1),  # last, so that the new message follows it
        hub.commands.using(Command("compact", "Summarise the conversation so far", partial(_compact, hub, compactor))),
    ):
        yield


async def _briefing(hub: Hub, run: Run) -> str:
    """By the turn's session and not the run's, so that an agent that stands in is told too."""
    turn = hub.chat(run.chat_id).turn
    if not turn or not (opening := read_opening(hub.workspace, turn.agent_id, turn.session_id)):
        return ""
    return await asyncio.to_thread(briefing, hub.workspace, turn.agent_id, opening)


async def _compact(hub: Hub, compactor: Compactor, call: Invocation) -> Reply | str:
    chat = call.chat
    agent = chat.agent()
    if not handover.keeps_conversation(agent):
        return f"`{agent.id}` keeps no conversation, so there is nothing to compact."
    if (chat.id, agent.id) in compactor.busy:
        return "The conversation is being compacted already."
    conversation = await compactor.read(chat, agent, current_session(hub.workspace, chat.id, agent.id))
    if not conversation.entries:
        return "This session has no turns yet, so there is nothing to compact."
    if call.args.lower() != "now":
        question = "Replace the older part of this conversation with a summary? The chat's log keeps everything."
        return Reply(question, [Button("Compact", "/compact now")])
    hub.supervisor.spawn(_reporting(chat, compactor.compact(chat, agent, conversation)))
    return "Compacting in the background. You can go on writing."


async def _reporting(chat: Chat, work: Awaitable[None]) -> None:
    try:
        await work
    except ClawError as error:
        await chat.notify(f"The conversation can't be compacted. {error}", source="compaction")
