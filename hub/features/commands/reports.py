"""What the hub says about itself."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import UTC, date, datetime

from hub.api import Button, Chat, ClawError, Hub, Invocation, Json, Reply, counted, dates, overview, settings
from hub.features.commands.queue import retry

_COUNTS = ("turns", "inputTokens", "outputTokens", "costUsd")


def _spent(day: Json) -> str:
    tokens = f"{day['inputTokens']:,} tokens in, {day['outputTokens']:,} out"
    cost = f", ${day['costUsd']:.2f}" if day["costUsd"] else ""  # some CLIs report none, which is not "free"
    return f"{counted(day['turns'], 'turn')}, {tokens}{cost}"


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


def _plan_lines(chat: Chat) -> list[str]:
    try:
        plan = chat.plan()
    except ClawError as error:
        return [str(error)]
    agent = plan.agent
    model = agent.settings.model
    lines = [
        f"Agent: `{agent.id}` ({agent.cli}, {agent.settings.access})",
        f"Model: {f'`{model}`' if model else 'the default'}",
        f"Session: `{plan.session_id}`",
    ]
    running = chat.turn.plan if chat.turn else None
    if running and (running.agent.id, running.agent.cli) != (agent.id, agent.cli):
        lines.append(f"At work now: `{running.agent.id}` ({running.agent.cli})")
    return lines


async def status_lines(hub: Hub, chat: Chat) -> list[str]:
    facts = overview(hub)
    runs = ", ".join(f"`{run['chatId']}` for {run['seconds']} s" for run in facts["runs"])
    lines = [
        f"Chat: `{chat.id}`",
        *_plan_lines(chat),
        f"Running: {runs or 'nothing'}",
        f"Waiting: {len(chat.waiting)}",
    ]
    if until := max((each.parked_until for each in chat.waiting), default=0):
        lines.append(f"Parked until {dates.spoken(hub.workspace, datetime.fromtimestamp(until, UTC))}")
    for link in facts["connections"]:
        lines.append(f"{link['name']}: {link['problem'] or ('ok' if link['lastSuccess'] else 'starting')}")
    return [*lines, *await _added([*hub.hooks.status, *hub.hooks.gauges], chat), f"Today: {_spent(hub.usage.today)}"]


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
        lines.append(f"Last {count} days: {_spent({name: sum(day[name] for day in days) for name in _COUNTS})}")
    if (budget := settings(hub.workspace).daily_budget_usd) is not None:
        lines.append(f"Daily budget: ${budget:.2f}" + (", lifted today" if hub.usage.today.get("overridden") else ""))
    return _listed([*lines, *await _added([*hub.hooks.gauges, *hub.hooks.usage], call.chat)])


async def help_(hub: Hub, call: Invocation) -> Reply:
    """The everyday commands. With an argument, a group's, the one of that name, or all."""
    menu = hub.commands.menu(call.chat.id)
    wanted = call.args.lower().removeprefix("/")
    asked_for = [command for command in menu if wanted and wanted in ("all", command.group.lower(), command.name)]
    listed = asked_for or [command for command in menu if not command.group]
    listing = _listed(f"/{command.name}: {command.help}" for command in listed)
    groups = dict.fromkeys(command.group for command in menu if command.group and command not in listed)
    buttons = [Button(group, f"/help {group}") for group in groups]
    return Reply(listing if asked_for else f"{listing}\n\nAnything else goes to the agent.", buttons)
