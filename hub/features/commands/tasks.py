"""The sub-agents and the background work of a chat, with a button to stop each: as `/tasks`, and for a screen."""

from functools import partial

from hub.api import Button, Chat, ClawError, Hub, Invocation, Reply
from hub.api.listings import Action, Contents, Listing, Row
from hub.api.tasks import TaskLine


async def tasks(hub: Hub, call: Invocation) -> Reply | str:
    match call.args.split():
        case []:
            lines = await _lines(hub, call.chat)
            if not lines:
                return "This chat has no sub-agents, and nothing runs in the background."
            buttons = [Button(f"Stop {line.id}", f"/tasks stop {line.id}") for line in lines if line.is_running]
            return Reply("\n".join(line.text for line in lines), buttons)
        case ["stop", task_id]:
            for source in hub.hooks.tasks:
                if await source.stop(task_id):
                    return Reply(f"Stopped `{task_id}`.", silent=True)
            raise ClawError("That task is not at work.")
    raise ClawError("Use `/tasks`, or `/tasks stop ID`.")


def listing(hub: Hub) -> Listing:
    return Listing("tasks", "Background tasks", partial(_contents, hub))


async def _contents(hub: Hub, chat: Chat) -> Contents:
    rows = []
    for line in await _lines(hub, chat):
        actions = [Action("Stop", f"/tasks stop {line.id}")] if line.is_running else []
        rows.append(Row(text=line.text.removeprefix("- "), actions=actions))
    return Contents("" if rows else "No sub-agent is at work, and nothing runs in the background.", rows)


async def _lines(hub: Hub, chat: Chat) -> list[TaskLine]:
    """Those that are running come first."""
    lines = [line for source in hub.hooks.tasks for line in await source.listed(chat)]
    return sorted(lines, key=lambda line: not line.is_running)
