"""`/memory` and `/search`."""

import asyncio
from datetime import datetime

from hub.api import Button, ClawError, Hub, Invocation, Json, Reply, dates, page_of, paragraphs, quoted
from hub.api.memory import SHARED
from hub.features.memory.actions import MemoryActions

PAGE = 8
SHOWN = 300  # characters of each


async def memory(hub: Hub, call: Invocation) -> Reply | str:
    agent_id = call.chat.settings.default_agent
    words = call.args.split(maxsplit=1)
    match [word.lower() for word in words[:1]] + words[1:]:
        case [] | ["list"]:
            return await _page(hub, agent_id, 1)
        case [number] if number.isdecimal() and len(number) < 10:
            return await _page(hub, agent_id, int(number))
        case ["add", text]:
            return f"Remembered, as `{(await hub.get(MemoryActions).add(agent_id, text))['id']}`."
        case ["share", text]:
            added = await hub.get(MemoryActions).add(SHARED, text)
            return f"Remembered for every agent, as `{SHARED}/{added['id']}`."
        case ["shared", *number] if not number or (number[0].isdecimal() and len(number[0]) < 10):
            return await _page(hub, SHARED, int(number[0]) if number else 1)
        case ["forget", name]:
            owner, _, memory_id = name.rpartition("/")  # a button names the agent, which the chat may since have left
            await hub.get(MemoryActions).forget(owner or agent_id, memory_id)
            return f"Forgot {quoted(memory_id)}."
    raise ClawError("Send /memory, `/memory shared`, `/memory add TEXT`, `/memory share TEXT` or `/memory forget ID`.")


async def _page(hub: Hub, agent_id: str, number: int) -> Reply:
    shelf = hub.get(MemoryActions).shelf
    memories = await asyncio.to_thread(shelf.memories, agent_id)
    number, pages, part = page_of(len(memories), PAGE, number)
    shown = list(enumerate(memories, 1))[part]
    lines = [f"{n}. {quoted(m.text, SHOWN)} (importance {m.importance}, id {quoted(m.id)})" for n, m in shown]
    buttons = [Button(f"Forget {n}", f"/memory forget {agent_id}/{memory.id}") for n, memory in shown]
    is_shared = agent_id == SHARED
    if number < pages:
        buttons.append(Button("More", f"/memory {'shared ' * is_shared}{number + 1}"))
    if not is_shared and shelf.folder(SHARED).is_dir():
        buttons.append(Button("Shared memories", "/memory shared"))
    heading = "The memories that all agents share" if is_shared else f"The memories of `{agent_id}`"
    heading += f", page {number} of {pages:,}:" if pages > 1 else ":"
    nothing = f"`{agent_id}` has no memories. Ask it to remember something, or send `/memory add TEXT`."
    if is_shared:
        nothing = "No memory is shared yet. Send `/memory share TEXT`."
    parts = [heading, "\n".join(lines)] if memories else [nothing]
    return Reply("\n\n".join([*parts, *shelf.problems(agent_id)[:5]]), buttons)


async def search(hub: Hub, call: Invocation) -> str:
    if not call.args:
        raise ClawError("Say what to look for, as in `/search dentist`.")
    memories = hub.get(MemoryActions)
    hits = await memories.search(call.args)
    behind = await memories.is_indexing()
    found = await asyncio.to_thread(lambda: [f"{_where(hub, hit)}\n{quoted(hit['text'], SHOWN)}" for hit in hits])
    caveat = "Some history is still being indexed, so there may be more." if behind else ""
    return paragraphs(*(found or ["Nothing was found."]), caveat)


def _where(hub: Hub, hit: Json) -> str:
    if hit["kind"] == "memory":
        return f"Memory {quoted(hit['agentId'] + '/' + hit['id'])}:"
    try:
        when = f" on {dates.spoken(hub.workspace, datetime.fromisoformat(hit['timestamp']).replace(second=0))}"
    except (ValueError, OverflowError):  # a record from elsewhere
        when = ""
    return f"{'You' if hit['role'] == 'user' else 'The agent'} in `{hit['chatId']}`{when}:"
