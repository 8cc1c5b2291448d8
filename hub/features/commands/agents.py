"""Commands about the chat's agent and its working directory."""

import asyncio
import shlex

from hub.api import (
    Button,
    Chat,
    ClawError,
    Hub,
    Invocation,
    Json,
    Plan,
    Reply,
    agent_ids,
    chats,
    describe_agent,
    describe_agents,
    fenced,
    keeps_conversation,
    paragraphs,
    read_session,
    traits_of,
)
from hub.api.permissions import SettingsWatch
from hub.api.projects import is_echo, sessions


def _line(described: Json) -> str:
    if "error" in described:
        return f"`{described['id']}`: {described['error']}"
    facts = described["effective"]
    limits = [facts["cli"], facts["model"], facts["access"], facts["sandbox"] and "sandboxed"]
    limits.append(facts["maxTurns"] and f"{facts['maxTurns']} turns")
    return f"`{described['id']}` ({', '.join(filter(None, limits))}) {facts['description']}".rstrip()


async def agent(hub: Hub, call: Invocation) -> Reply | str:
    if call.args:
        return await _switch(hub, call)
    everyone = await asyncio.to_thread(describe_agents, hub.workspace, agent_ids(hub.workspace))
    visible = [described for described in everyone if described.get("effective", {}).get("visible", True)]
    lines = "\n".join(f"- {_line(described)}" for described in visible)
    buttons = [Button(described["id"], f"/agent {described['id']}") for described in visible]
    return Reply(f"This chat talks to `{call.chat.settings.default_agent}`.\n\n{lines}", buttons)


async def _switch(hub: Hub, call: Invocation) -> str:
    chat = call.chat
    before = _conversation(chat)
    await chat.switch_agent(call.args, call.message)
    joins = False
    if before and before.agent.id != call.args:
        directory = before.agent.directory
        joins = await asyncio.to_thread(chats.join, hub.workspace, chat.id, call.args, before.agent.id, directory)
    agent = chat.plan().agent
    told = ", and is told what it missed" if joins and keeps_conversation(agent) else ""
    described = describe_agent(hub.workspace, call.args)
    return f"This chat now talks to {_line(described)}\n\nIt works in `{agent.directory}`{told}."


def _conversation(chat: Chat) -> Plan | None:
    """What the chat runs with, if a conversation has begun."""
    try:
        plan = chat.plan()
    except ClawError:  # switching is the way out of a broken agent
        return None
    agent = plan.agent
    has_begun = agent.id in chat.settings.sessions or chats.joined(chat.workspace, chat.id, agent.id) or chat.waiting
    return plan if has_begun and not is_echo(agent) else None


async def handoff(hub: Hub, call: Invocation) -> str:
    plan = call.chat.plan()
    agent = plan.agent
    session = read_session(hub.workspace, agent.id, plan.session_id)
    native_id = session.native_id if session and session.fits(agent) else None
    if not native_id:
        raise ClawError(f'Agent "{agent.id}" has no session to resume in this chat.')
    if not (resume := traits_of(agent).resume):
        return f"The agent's own id for this session is `{native_id}`, and it works in `{agent.directory}`."
    await asyncio.to_thread(sessions.hand_off, hub.workspace, agent.id, plan.session_id)
    await hub.sessions.release(call.chat.id)  # a session has one writer, and the next turn must see the terminal's work
    command = f"cd {shlex.quote(str(agent.directory))} && {shlex.join([*resume, native_id])}"
    text = fenced(command, "sh") + ("\nA turn is still running: let it end first." if call.chat.turn else "")
    watches = [feature for feature in hub.hooks.features if isinstance(feature, SettingsWatch)]
    return paragraphs(*[await watch.warning(agent.directory) for watch in watches], text)
