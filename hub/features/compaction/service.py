"""Joins compaction to the hub, and gives `/compact`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Button, Chat, ClawError, Command, Hub, Invocation, Plan, Reply, keeps_conversation
from hub.features.compaction.compactor import Compactor, tell_failure
from hub.features.compaction.recollection import briefing, read_opening


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    compactor = Compactor(hub)
    with (
        hub.hooks.settled.using(compactor.after_turn),
        hub.hooks.briefing.using(partial(_briefing, hub), order=1),  # last, so that the new message follows it
        hub.commands.using(
            Command("compact", "Summarise the conversation so far", partial(_compact, hub, compactor), group="Agents")
        ),
    ):
        yield


async def _briefing(hub: Hub, plan: Plan) -> str:
    """By the conversation's session and not the run's, so that an agent that stands in is told too."""
    opening = read_opening(hub.workspace, plan.for_agent_id, plan.for_session_id)
    return await asyncio.to_thread(briefing, hub.workspace, plan.for_agent_id, opening) if opening else ""


async def _compact(hub: Hub, compactor: Compactor, call: Invocation) -> Reply | str:
    chat = call.chat
    plan = chat.plan()
    agent = plan.agent
    if not keeps_conversation(agent):
        return f"`{agent.id}` keeps no conversation, so there is nothing to compact."
    if (chat.id, agent.id) in compactor.busy:
        return "The conversation is being compacted already."
    conversation = await compactor.read(chat, agent, plan.session_id)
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
        await tell_failure(chat, error)
