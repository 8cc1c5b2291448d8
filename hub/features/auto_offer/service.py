"""The offer, and the command that its buttons send."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from functools import partial

from hub.api import (
    Button,
    ClawError,
    Command,
    Health,
    Hub,
    Invocation,
    Notice,
    Workspace,
    read_json,
    resolve,
    storing,
    traits_of,
    update_agent,
)
from hub.api.new_agents import auto_mode, describe_mode, sandbox_problem

_COMMAND = "use-auto"


@contextlib.asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with hub.commands.using(Command(_COMMAND, "", partial(_accept, hub))):
        async with hub.supervisor.keep("offer of auto", partial(_offer, hub), quiet=True):
            yield


async def _offer(hub: Hub, health: Health) -> None:
    await hub.ready.wait()
    file = hub.workspace.older_agents
    if not file.exists():
        return
    problem = await sandbox_problem(hub.launcher)
    ids = [agent_id for agent_id in read_json(file).get("ids", ()) if _would_gain(hub.workspace, agent_id, problem)]
    if ids:
        walls = "its CLI's own sandbox" if problem else "the sandbox"
        text = (
            f"An agent can now work without asking inside {walls}, and ask only for what leaves it. "
            f"These still ask before each command: {', '.join(f'`{agent_id}`' for agent_id in ids)}. "
            "Nothing changes unless you press a button."
        )
        buttons = tuple(Button(f"Use auto for {agent_id}", f"/{_COMMAND} {agent_id}") for agent_id in ids)
        for chat in hub.owner_chats():
            await chat.notify_or_wait(Notice(text, source="hub", buttons=buttons, key=f"auto-offer:{chat.id}"))
    with storing(file):
        file.unlink()
    health.ok()


def _would_gain(workspace: Workspace, agent_id: str, problem: str | None) -> bool:
    try:
        agent = resolve(workspace, agent_id)
        traits = traits_of(agent)
    except ClawError:  # it is broken or gone
        return False
    asks = traits.warm and not traits.unasked and agent.settings.approvals == "ask" and agent.settings.access == "full"
    return asks and bool(auto_mode(agent.settings, problem))


async def _accept(hub: Hub, call: Invocation) -> str:
    agent_id = call.args.strip()
    problem = await sandbox_problem(hub.launcher)
    changes = auto_mode(resolve(hub.workspace, agent_id).settings, problem)
    if not changes:
        raise ClawError(f'Agent "{agent_id}" can have no sandbox here, so it stays as it is. {problem or ""}'.strip())
    await asyncio.to_thread(update_agent, hub.workspace, agent_id, changes)
    mode = describe_mode(resolve(hub.workspace, agent_id).settings, problem)
    return f"`{agent_id}` uses `auto` from its next turn. {mode}"
