"""A chat's sub-agents and background work, for a screen."""

from functools import partial

from hub.api import Chat, Hub
from hub.api.listings import Action, Contents, Listing, Row


def listing(hub: Hub) -> Listing:
    return Listing("tasks", "Background tasks", partial(_read, hub))


async def _read(hub: Hub, chat: Chat) -> Contents:
    lines = [line for source in hub.hooks.tasks for line in await source.listed(chat)]
    rows = []
    for line in sorted(lines, key=lambda line: not line.is_running):
        actions = [Action("Stop", f"/tasks stop {line.id}")] if line.is_running else []
        rows.append(Row(text=line.text.removeprefix("- "), actions=actions))
    return Contents("" if rows else "No sub-agent is at work, and nothing runs in the background.", rows)
