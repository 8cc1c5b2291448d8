"""Commands about the chat's agent and its working directory."""

import asyncio
import shlex

from hub.api import (
    Button,
    ClawError,
    Hub,
    Invocation,
    Json,
    Reply,
    agent_ids,
    describe_agent,
    describe_agents,
    fenced,
    paragraphs,
    read_session,
    traits_of,
)
from hub.api.permissions import SettingsWatch


def _line(described: Json) -> str:
    if "error" in described:
        return f"`{described['id']}`: {described['error']}"
    facts = described["effective"]
    limits = [facts["cli"], facts["model"], facts["access"], facts["sandbox"] and "sandboxed"]
    limits.append(facts["maxTurns"] and f"{facts['maxTurns']} turns")
    return f"`{described['id']}` ({', '.join(filter(None, limits))}) {facts['description']}".rstrip()


async def agent(hub: Hub, call: Invocation) -> Reply | str:
    if call.args:
        await call.chat.switch_agent(call.args, call.message)
        described = describe_agent(hub.workspace, call.args)
        return f"This chat now talks to {_line(described)}\n\nIt works in `{described['effective']['directory']}`."
    everyone = await asyncio.to_thread(describe_agents, hub.workspace, agent_ids(hub.workspace))
    visible = [described for described in everyone if described.get("effective", {}).get("visible", True)]
    lines = "\n".join(f"- {_line(described)}" for described in visible)
    buttons = [Button(described["id"], f"/agent {described['id']}") for described in visible]
    return Reply(f"This chat talks to `{call.chat.settings.default_agent}`.\n\n{lines}", buttons)


async def handoff(hub: Hub, call: Invocation) -> str:
    plan = call.chat.plan()
    agent = plan.agent
    session = read_session(hub.workspace, agent.id, plan.session_id)
    native_id = session.native_id if session and session.fits(agent) else None
    if not native_id:
        raise ClawError(f'Agent "{agent.id}" has no session to resume in this chat.')
    if not (resume := traits_of(agent).resume):
        return f"The agent's own id for this session is `{native_id}`, and it works in `{agent.directory}`."
    await hub.sessions.release(call.chat.id)  # a session has one writer, and the next turn must see the terminal's work
    command = f"cd {shlex.quote(str(agent.directory))} && {shlex.join([*resume, native_id])}"
    text = fenced(command, "sh") + ("\nA turn is still running: let it end first." if call.chat.turn else "")
    watches = [feature for feature in hub.hooks.features if isinstance(feature, SettingsWatch)]
    return paragraphs(*[await watch.warning(agent.directory) for watch in watches], text)
