"""Joins memory to the hub."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Command, Health, Hub, Plan
from hub.api.memory import SUMMARY
from hub.features.memory import commands
from hub.features.memory.actions import MemoryActions
from hub.features.memory.shelf import Shelf

BRIEFED = 5
BRIEFED_LENGTH = 2000  # characters of each


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    memories, hooks = MemoryActions(hub), hub.hooks

    async def deleted(chat_id: str) -> None:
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


async def _briefing(shelf: Shelf, plan: Plan) -> str:
    if not shelf.folder(plan.agent.id).is_dir():
        return ""
    memories = await asyncio.to_thread(shelf.memories, plan.agent.id)
    # A summary is of one chat's conversation, which /new and other chats are meant to leave behind.
    chosen = [memory for memory in memories if memory.text and SUMMARY not in memory.topics][:BRIEFED]
    lines = [f"- {m.text[:BRIEFED_LENGTH]}{'…' * (len(m.text) > BRIEFED_LENGTH)} (id {m.id})" for m in chosen]
    return "\n".join(["Your most important memories:", *lines]) if lines else ""
