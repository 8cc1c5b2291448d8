"""Joins memory to the hub."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Command, Health, Hub, Plan, paragraphs
from hub.api.memory import SHARED, SUMMARY
from hub.features.memory import commands
from hub.features.memory.actions import MemoryActions
from hub.features.memory.listing import listing
from hub.features.memory.shelf import Shelf

BRIEFED = 5
SHARED_BRIEFED = 20
BRIEFED_LENGTH = 2000  # characters of each


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    memories = MemoryActions(hub)
    hooks = hub.hooks

    async def deleted(chat_id: str) -> None:
        await asyncio.to_thread(_forget_summaries, memories.shelf, chat_id)
        memories.touch(chat_id, removed=True)

    async def keep_up(health: Health) -> None:
        await memories.backlog.wait()
        index = await memories.index()
        async with hub.supervisor.keep("embeddings", index.keep_embedding, quiet=True):
            try:
                await index.keep_up(health)
            finally:
                memories.backlog.touch(urgent=True)  # after a failure, the next try waits for nothing

    with (
        hooks.features.using(memories),
        hooks.briefing.using(partial(_briefing, memories.shelf)),
        hooks.appended.using(lambda chat, _: memories.touch(chat.id)),
        hooks.listings.using(listing(memories.shelf), order=5),
        hooks.deleted.using(deleted),
        hub.commands.using(
            Command(
                "memory", "List, add and forget the agent's memories", partial(commands.memory, hub), group="Assistant"
            ),
            Command("search", "Search memories and chats", partial(commands.search, hub), group="Assistant"),
        ),
    ):
        try:
            async with hub.supervisor.keep("search index", keep_up, quiet=True):
                yield
        finally:
            if memories.loaded:
                await memories.loaded.close()


def _forget_summaries(shelf: Shelf, chat_id: str) -> None:
    for agent_id in shelf.agents():
        for memory in shelf.memories(agent_id):
            if memory.topics == (SUMMARY, chat_id[:100]):
                shelf.forget(agent_id, memory.id)


async def _briefing(shelf: Shelf, plan: Plan) -> str:
    shared = await _most_important(shelf, SHARED, SHARED_BRIEFED, "What all your owner's agents know of them:")
    return paragraphs(shared, await _most_important(shelf, plan.agent.id, BRIEFED, "Your most important memories:"))


async def _most_important(shelf: Shelf, agent_id: str, count: int, heading: str) -> str:
    if not shelf.folder(agent_id).is_dir():
        return ""
    memories = await asyncio.to_thread(shelf.memories, agent_id)
    # A summary is of one chat's conversation, which /new and other chats are meant to leave behind.
    chosen = [memory for memory in memories if memory.text and SUMMARY not in memory.topics][:count]
    lines = [f"- {m.text[:BRIEFED_LENGTH]}{'…' * (len(m.text) > BRIEFED_LENGTH)} (id {m.id})" for m in chosen]
    return "\n".join([heading, *lines]) if lines else ""
