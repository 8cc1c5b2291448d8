"""The buttons that continue with another installed CLI, which becomes the chat's last fallback."""

import asyncio
import contextlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

from hub.api import (
    Agent,
    Button,
    Chat,
    ClawError,
    Draft,
    Hub,
    Id,
    Invocation,
    Model,
    Plan,
    Reply,
    Workspace,
    add_agent,
    agent_ids,
    chats,
    load,
    paragraphs,
    resolve,
    stored_ids,
    traits_of,
)
from hub.api.commands import BUILT_IN

COMMAND = "stand-in"
_TEMPLATES = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini", "opencode": "opencode", "pi": "pi"}


class _OfChat(Model):
    stand_in: Id | None = None


def as_last_fallback(chat: Chat, draft: Draft) -> Draft:
    stand_in = load(_OfChat, chat.workspace.chat_settings(chat.id)).stand_in
    if not stand_in or stand_in == draft.agent_id or draft.agent_id not in agent_ids(chat.workspace):
        return draft
    own = [fallback.to_json() for fallback in resolve(chat.workspace, draft.agent_id).settings.fallbacks]
    return replace(draft, overrides=draft.overrides | {"fallbacks": [*own, {"agent": stand_in, "retries": 0}]})


async def buttons(chat: Chat, plan: Plan, message_id: str) -> list[Button]:
    installed = await asyncio.to_thread(_installed, chat.workspace)
    tried = {_program(plan.agent), *(fallback.agent for fallback in plan.agent.settings.fallbacks)}
    return [
        Button(f"Continue with {_TEMPLATES.get(program, program)}", f"/{COMMAND} {name} {message_id}")
        for program, name in installed.items()
        if not {program, name} & tried
    ]


def _program(agent: Agent) -> str:
    return Path(traits_of(agent).program).name


def _installed(workspace: Workspace) -> dict[str, str]:
    """By program: the first agent that runs it with full access, or else the template that would make one."""
    found: dict[str, str] = {}
    existing = stored_ids(workspace)
    for agent_id in ("default", *existing):
        with contextlib.suppress(ClawError):  # a broken agent is no way out
            agent = resolve(workspace, agent_id)
            path = agent.settings.env.get("PATH", os.environ.get("PATH"))
            if agent.settings.access == "full" and shutil.which(traits_of(agent).program, path=path):
                found.setdefault(_program(agent), agent_id)
    return {name: name for name in _TEMPLATES if name not in existing and shutil.which(name)} | found


async def choose(hub: Hub, call: Invocation) -> Reply:
    name, _, message_id = call.args.partition(" ")
    chat = call.chat
    if name == "off":
        await asyncio.to_thread(chats.update, hub.workspace, chat.id, {"standIn": None})
        return Reply("This chat has no stand-in now.")
    remarks = []
    if name in _TEMPLATES and name not in agent_ids(hub.workspace):
        remarks = await asyncio.to_thread(add_agent, hub.workspace, name, {}, name)
    resolve(hub.workspace, name)
    await asyncio.to_thread(chats.update, hub.workspace, chat.id, {"standIn": name})
    if not await chat.unpark() and message_id:
        retry = f"/{BUILT_IN}retry {message_id} stand-in"
        await chat.submit(call.message.again(text=retry, key=f"{COMMAND}:{call.message.id}"))
    text = f"`{name}` carries on, now and whenever this chat's agent fails. `/{COMMAND} off` ends that."
    return Reply(paragraphs(text, *remarks), silent=True)
