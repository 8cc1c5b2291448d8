"""Joins memory to the hub."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.engine.command_table import Command
from hub.engine.hooks import Run
from hub.engine.hub import Hub
from hub.engine.supervisor import Health
from hub.memory import commands
from hub.memory.actions import Memories
from hub.memory.shelf import SUMMARY, Shelf

BRIEFED = 5
BRIEFED_LENGTH = 2000  # characters of each
START_SECONDS = 2.0  # the hub's start and its first turn come first


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    memories, hooks = Memories(hub), hub.hooks

    async def deleted(chat_id: str) -> None:
        memories.touch(chat_id)

    async def index(health: Health) -> None:
        await asyncio.sleep(START_SECONDS)
        await asyncio.to_thread(importlib.import_module, "hub.memory.index")
        async with hub.supervisor.keep("embeddings", memories.index.keep_embedding, quiet=True):
            await memories.index.keep_up(health)

    with (
        hooks.features.using(memories),
        hooks.briefing.using(partial(_briefing, memories.shelf)),
        hooks.appended.using(lambda chat, _: memories.touch(chat.id)),
        hooks.deleted.using(deleted),
        hub.commands.using(
            Command("memory", "List, add and forget the agent's memories", partial(commands.memory, hub)),
            Command("search", "Search memories and chats", partial(commands.search, hub)),
        ),
    ):
        try:
            async with hub.supervisor.keep("search index", index, quiet=True):
                yield
        finally:
            if memories.has_index:
                await memories.index.close()


async def _briefing(shelf: Shelf, run: Run) -> str:
    if not shelf.folder(run.agent.id).is_dir():
        return ""
    memories = await asyncio.to_thread(shelf.memories, run.agent.id)
    # A summary is of one chat's conversation, which /new and other chats are meant to leave behind.
    chosen = [memory for memory in memories if memory.text and SUMMARY not in memory.topics][:BRIEFED]
    lines = [f"- {m.text[:BRIEFED_LENGTH]}{'…' * (len(m.text) > BRIEFED_LENGTH)} (id {m.id})" for m in chosen]
    return "\n".join(["Your most important memories:", *lines]) if lines else ""
