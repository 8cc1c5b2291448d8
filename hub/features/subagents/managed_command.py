"""/managed: shows and changes a chat's managed mode."""

import asyncio
from typing import NamedTuple

from hub.api import (
    Agent,
    Button,
    Chat,
    ClawError,
    Invocation,
    Json,
    Reply,
    editing,
    parse,
    resolve,
    stored_ids,
    traits_of,
)
from hub.features.subagents.managed import Budgets, Managed, managed_of


class Pick(NamedTuple):
    cli: str
    model: str | None = None  # an alias that the CLI keeps current

    def __str__(self) -> str:
        return f"{self.cli} ({self.model})" if self.model else self.cli


PRESETS = {
    "claude-tiered": (Pick("claude", "opus"), Pick("claude", "sonnet")),
    "claude-budget": (Pick("claude", "sonnet"), Pick("claude", "haiku")),
    "claude-codex": (Pick("claude", "opus"), Pick("codex")),
    "claude-gemini": (Pick("claude", "opus"), Pick("gemini", "flash")),
    "codex-claude": (Pick("codex"), Pick("claude", "sonnet")),
    "gemini-tiered": (Pick("gemini", "pro"), Pick("gemini", "flash")),
}
KEYS = (
    "manager.model",
    "manager.maxTurns",
    "executor.agent",
    "executor.model",
    "executor.maxTurns",
    "maxExecutors",
    "worktree",
)
USAGE = (
    "Use `/managed` with `presets`, `preset NAME`, `configure KEY=VALUE ...`, `budget DOLLARS [MANAGER'S PERCENT]`, "
    f"`budget off`, `enable` or `disable`. The keys are {', '.join(f'`{key}`' for key in KEYS)}; `KEY=` clears one."
)


async def managed(budgets: Budgets, call: Invocation) -> Reply | str:
    chat = call.chat
    current = managed_of(call.chat).to_json()
    match call.args.split():
        case [] | ["budget"]:
            pass
        case ["presets"] | ["preset"]:
            lines = [f"- `{name}`: {managing} manages {executing}" for name, (managing, executing) in PRESETS.items()]
            return Reply("\n".join(lines), [Button(name, f"/managed preset {name}") for name in PRESETS])
        case ["preset", name]:
            await _save(chat, current | _preset(chat, name, current) | {"enabled": True})
        case ["configure"]:
            return USAGE
        case ["configure", *pairs]:
            await _save(chat, _configured(chat, current, pairs))
        case ["budget", amount, *split] if len(split) < 2:
            dollars = None if amount == "off" else amount.removeprefix("$")
            percent = split[0].rstrip("%") if split else None
            await _save(chat, current | {"budgetUsd": dollars, "managerPercent": percent})
            await budgets.reset(chat)
        case ["enable" | "disable" as word]:
            await _save(chat, current | {"enabled": word == "enable"})
        case _:
            raise ClawError(USAGE)
    return _summary(budgets, chat)


async def _save(chat: Chat, wanted: Json) -> None:
    checked = parse(Managed, wanted)
    if checked.enabled and checked.executor.agent:
        resolve(chat.workspace, checked.executor.agent)

    def write() -> None:
        with editing(chat.workspace.chat_settings(chat.id)) as file:
            file["managed"] = checked.to_json()

    await asyncio.to_thread(write)


def _configured(chat: Chat, settings: Json, pairs: list[str]) -> Json:
    for pair in pairs:
        given, equals, value = pair.partition("=")
        key = next((key for key in KEYS if key.lower() == given.lower()), None)
        if not (equals and key):
            raise ClawError(f"`{pair}` is not a setting. {USAGE}")
        role, _, name = key.rpartition(".")
        section = settings.setdefault(role, {}) if role else settings
        section[name] = value or None
        if key == "manager.model":
            settings[role]["agent"] = chat.settings.default_agent
        elif key == "executor.agent" and value:
            resolve(chat.workspace, value)
    return settings


def _preset(chat: Chat, name: str, current: Json) -> Json:
    if name not in PRESETS:
        raise ClawError(f"There is no such preset. The presets are: {', '.join(PRESETS)}.")
    managing, executing = PRESETS[name]
    manager = resolve(chat.workspace, chat.settings.default_agent)
    if not _runs(manager, managing):
        raise ClawError(f"In this preset {managing.cli} manages. Switch the chat to such an agent with /agent first.")
    candidates = (resolve(chat.workspace, agent_id) for agent_id in (manager.id, *stored_ids(chat.workspace)))
    executor = next((agent for agent in candidates if _runs(agent, executing)), None)
    if not executor:
        raise ClawError(
            f"This preset needs {executing.cli}. Run `clawmini agents add {executing.cli} -t {executing.cli}`."
        )
    return {
        "manager": current.get("manager", {}) | {"agent": manager.id, "model": managing.model},
        "executor": current.get("executor", {}) | {"agent": executor.id, "model": executing.model},
    }


def _runs(agent: Agent, pick: Pick) -> bool:
    return pick.cli in (agent.settings.driver, traits_of(agent).program.rpartition("/")[2])


def _summary(budgets: Budgets, chat: Chat) -> Reply:
    current = managed_of(chat)
    spent = budgets.spent(chat)
    manager = chat.settings.default_agent
    executor = current.executor.agent or manager
    model = current.manager.model if current.manager.agent in (None, manager) else None
    lines = [
        f"Managed mode is {'on' if current.enabled else 'off'}.",
        f"- Manager: `{manager}`, {_role(model, current.manager.max_turns)}",
        f"- Executors: `{executor}`, {_role(current.executor.model, current.executor.max_turns)}, "
        f"{current.max_executors} at once{', each in a worktree' * current.worktree}",
        f"- Spent: ${spent['manager']:.2f} by the manager, ${spent['executor']:.2f} by executors",
    ]
    if current.budget_usd is not None:
        shares = "one pool" if current.manager_percent is None else f"{current.manager_percent:g}% for the manager"
        lines.append(f"- Budget: ${current.budget_usd:.2f}, {shares}")
        for agent_id in dict.fromkeys((manager, executor)):
            if not traits_of(resolve(chat.workspace, agent_id)).reports_cost:
                lines.append(f"\n{no_cost(agent_id)}")
    switch = Button("Disable", "/managed disable") if current.enabled else Button("Enable", "/managed enable")
    return Reply("\n".join(lines), [switch, Button("Presets", "/managed presets")])


def _role(model: str | None, turns: int | None) -> str:
    return (f"model `{model}`" if model else "its own model") + (f", {turns} turns" if turns else "")


def no_cost(agent_id: str) -> str:
    return f"The CLI of agent `{agent_id}` reports no cost, so the budget cannot count or limit what it spends."
