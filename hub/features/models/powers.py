"""What a CLI has of its own: `/effort` and `/skills`."""

import asyncio
from dataclasses import replace

from hub.api import (
    Button,
    Chat,
    ClawError,
    Draft,
    Hub,
    Invocation,
    Model,
    Reply,
    Workspace,
    chats,
    load,
    page_of,
    paragraphs,
    quoted,
    traits_of,
)

RESET = "reset"
PAGE = 12


class _OfChat(Model):
    agent_efforts: dict[str, str] = {}  # agent -> the effort chosen for it in this chat


def chosen_effort(workspace: Workspace, chat_id: str, agent_id: str) -> str | None:
    return load(_OfChat, workspace.chat_settings(chat_id)).agent_efforts.get(agent_id)


def with_effort(chat: Chat, draft: Draft) -> Draft:
    effort = chosen_effort(chat.workspace, chat.id, draft.agent_id)
    return replace(draft, overrides=draft.overrides | {"effort": effort}) if effort else draft


async def effort(hub: Hub, call: Invocation) -> Reply | str:
    plan = call.chat.plan()
    agent = plan.agent
    wanted = call.args.lower()
    if wanted == RESET:
        await asyncio.to_thread(chats.update, hub.workspace, call.chat.id, {"agentEfforts": {agent.id: None}})
        return f"Agent `{agent.id}` uses its own effort again."
    levels = (await hub.sessions.offer(plan)).efforts if "effort" in traits_of(agent).honours else ()
    if not levels:
        raise ClawError(f'Agent "{agent.id}" cannot be told how hard to think, with this CLI and model.')
    if not wanted:
        current = agent.settings.effort
        buttons = [Button(f"✓ {level}" if level == current else level, f"/effort {level}") for level in levels]
        text = f"Agent `{agent.id}` uses " + (f"the effort `{current}`." if current else "its CLI's default effort.")
        return Reply(text, [*buttons, Button("Use the agent's own", f"/effort {RESET}")])
    if wanted not in levels:
        raise ClawError(f"Use /effort with one of: {', '.join(levels)}, or {RESET}.")
    await asyncio.to_thread(chats.update, hub.workspace, call.chat.id, {"agentEfforts": {agent.id: wanted}})
    return f"From the next turn, the effort of `{agent.id}` is `{wanted}` in this chat."


async def skills(hub: Hub, call: Invocation) -> Reply | str:
    """One that has the name of a command of the hub's can't be reached, so it is left out."""
    plan = call.chat.plan()
    offered = (await hub.sessions.offer(plan)).commands
    commands = [each for each in offered if not hub.commands.knows(call.chat.id, each.name.lower())]
    if not commands:
        return f"The CLI of agent `{plan.agent.id}` has no skills or commands here."
    number, pages, part = page_of(len(commands), PAGE, int(call.args) if call.args.isdecimal() else 1)
    lines = [f"- {quoted('/' + each.name)} {' '.join(each.help.split())[:100]}" for each in commands[part]]
    more = [Button("More", f"/skills {number + 1}")] if number < pages else []
    heading = f"Send one of these to run it in `{plan.agent.id}`, with any text after it:"
    return Reply(paragraphs(heading, "\n".join(lines)), more)
