"""The memories of a chat's agent and the shared ones, for a screen."""

import asyncio

from hub.api import Chat, paragraphs
from hub.api.listings import Action, Argument, Contents, Form, Listing, Row
from hub.api.memory import SHARED
from hub.features.memory.shelf import Shelf

_FORMS = (
    Form("Add a memory", "/memory add", [Argument("What this agent is to remember")]),
    Form("Add for every agent", "/memory share", [Argument("What every agent is to remember")]),
)


def listing(shelf: Shelf) -> Listing:
    return Listing("memories", "Memories", lambda chat: asyncio.to_thread(_read, shelf, chat), _FORMS)


def _read(shelf: Shelf, chat: Chat) -> Contents:
    agent_id = chat.settings.default_agent
    rows = []
    for owner, tag in ((agent_id, ""), (SHARED, "Shared by every agent")):
        for memory in shelf.memories(owner):
            forget = Action("Forget", f"/memory forget {owner}/{memory.id}", f"Forget “{memory.text[:200]}”?")
            rows.append(Row(text=memory.text, tag=tag, actions=[forget]))
    nothing = "" if rows else f"`{agent_id}` has none."
    return Contents(paragraphs(nothing, *shelf.problems(agent_id)[:5]), rows)
