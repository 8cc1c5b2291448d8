"""What the hub says about itself."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import UTC, date, datetime

from hub import __version__
from hub.engine.chat import Chat
from hub.engine.command_table import Invocation
from hub.engine.hub import Hub
from hub.engine.usage import NOTHING
from hub.features.commands.queue import retry
from hub.runtime.errors import ClawError
from hub.workspace import dates
from hub.workspace.files import Json
from hub.workspace.sessions import current_session
from hub.workspace.settings import settings


def overview(hub: Hub) -> Json:
    """For `clawmini status` and the web page."""
    health = [health for health in hub.supervisor.health.values() if health.problem or not health.quiet]
    turns = [chat.turn for chat in hub.chats.values() if chat.turn]
    return {
        "running": True,
        "version": __version__,
        "pid": os.getpid(),
        "tasks": len(asyncio.all_tasks()),
        "workspace": str(hub.workspace.root),
        "connections": [{"name": h.name, "lastSuccess": h.last_success, "problem": h.problem} for h in health],
        "runs": [
            {
                "chatId": t.chat.id,
                "agentId": t.agent and t.agent.id,
                "seconds": int(time.time() - t.began),
                "tool": t.tool,
            }
            for t in turns
        ],
        "waiting": {chat.id: len(waiting) for chat in hub.chats.values() if (waiting := chat.waiting)},
        "today": hub.usage.today,
    }


def _spent(day: Json) -> str:
    tokens = f"{day['inputTokens']:,} tokens in, {day['outputTokens']:,} out"
    cost = f", ${day['costUsd']:.2f}" if day["costUsd"] else ""  # some CLIs report none, which is not "free"
    return f"{day['turns']:,} turn{'s' * (day['turns'] != 1)}, {tokens}{cost}"


async def _added(hooks: Iterable[Callable[[Chat], Awaitable[str]]], chat: Chat) -> list[str]:
    lines = []
    for hook in hooks:
        try:
            lines += (await hook(chat)).splitlines()
        except ClawError as error:
            lines.append(str(error))
    return lines


def _listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines if line)


def _agent_lines(chat: Chat) -> list[str]:
    try:
        agent = chat.agent()
    except ClawError as error:
        return [str(error)]
    model = agent.settings.model
    return [
        f"Agent: `{agent.id}` ({agent.cli}, {agent.settings.access})",
        f"Model: {f'`{model}`' if model else 'the default'}",
        f"Session: `{current_session(chat.workspace, chat.id, agent.id)}`",
    ]


async def status_lines(hub: Hub, chat: Chat) -> list[str]:
    facts = overview(hub)
    runs = ", ".join(f"`{run['chatId']}` for {run['seconds']} s" for run in facts["runs"])
    lines = [
        f"Chat: `{chat.id}`",
        *_agent_lines(chat),
        f"Running: {runs or 'nothing'}",
        f"Waiting: {len(chat.waiting)}",
    ]
    if until := max(chat.inbox.parked.values(), default=0):
        lines.append(f"Parked until {dates.spoken(hub.workspace, datetime.fromtimestamp(until, UTC))}")
    for link in facts["connections"]:
        lines.append(f"{link['name']}: {link['problem'] or ('ok' if link['lastSuccess'] else 'starting')}")
    return [*lines, *await _added(hub.hooks.status, chat), f"Today: {_spent(hub.usage.today)}"]


async def status(hub: Hub, call: Invocation) -> str:
    return _listed(await status_lines(hub, call.chat))


async def full_report(hub: Hub, chat: Chat) -> str:
    return _listed([*await status_lines(hub, chat), *await _added(hub.hooks.usage, chat)])


async def usage(hub: Hub, call: Invocation) -> str:
    word, _, message_id = call.args.partition(" ")
    if word == "override":
        hub.usage.override()
        again = await retry(hub, replace(call, args=message_id)) if message_id else ""
        return f"The daily budget is lifted until midnight. {again}".strip()
    if word:
        raise ClawError("Send /usage, or /usage override to lift today's budget.")
    lines = [f"Today: {_spent(hub.usage.today)}"]
    today = datetime.now(dates.zone(hub.workspace)).date()
    for count in (7, 30):
        days = [day for key, day in hub.usage.days.items() if (today - date.fromisoformat(key)).days < count]
        lines.append(f"Last {count} days: {_spent({name: sum(day[name] for day in days) for name in NOTHING})}")
    if (budget := settings(hub.workspace).daily_budget_usd) is not None:
        lines.append(f"Daily budget: ${budget:.2f}" + (", lifted today" if hub.usage.today.get("overridden") else ""))
    return _listed([*lines, *await _added(hub.hooks.usage, call.chat)])


async def help_(hub: Hub, call: Invocation) -> str:
    listing = _listed(f"/{command.name}: {command.help}" for command in hub.commands.menu(call.chat.id))
    return f"{listing}\n\nAnything else goes to the agent."
