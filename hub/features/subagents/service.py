"""Joins sub-agents and managed mode to the engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from hub.api import Chat, ClawError, Command, Draft, Hub, Limits, Notice, Plan, Record, Result, Stage, parse
from hub.features.subagents import commands, managed_command
from hub.features.subagents.delegation import Delegation
from hub.features.subagents.managed import RoleName, managed_of
from hub.features.subagents.reports import KEY, agent_of

SUBAGENT = (
    "You are a sub-agent. The agent that started you gave you your task, and your final answer goes to it and not to "
    "the owner. It sees nothing else of your work, so make that answer complete."
)
MANAGER = (
    "You are a manager. Plan the work, hand each part to an executor with `clawmini-lite subagents spawn TASK`, check "
    "what comes back, and answer your owner. Do only small things yourself. Name no agent or model: the owner has "
    "chosen them. With --async, {} executors can work at once."
)


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    delegation = Delegation(hub)
    hooks = hub.hooks
    delegation.tree.load()
    managed = Command(
        "managed",
        "Let the agent manage executors",
        partial(managed_command.managed, delegation.budgets),
        group="Agents",
    )
    with (
        hooks.features.using(delegation),
        hooks.prepare.using(partial(_enter_worktree, delegation), order=Stage.ADMIT),
        hooks.adjust.using(partial(_on_its_terms, delegation)),
        hooks.around_run.using(partial(_within_budget, delegation)),
        hooks.appended.using(partial(_observe, delegation)),
        hooks.stopping.using(partial(_stopping, delegation)),
        hooks.deleted.using(delegation.tree.forget),
        hooks.status.using(partial(commands.status, delegation.tree)),
        hooks.tasks.using(commands.SubagentTasks(delegation.tree)),
        hub.commands.using(managed),
    ):
        async with hub.supervisor.keep("sub-agents", delegation.reports.deliver, quiet=True):
            yield


async def _enter_worktree(delegation: Delegation, chat: Chat, draft: Draft) -> Draft:
    sub = delegation.tree.all.get(chat.id)
    if not (sub and sub.state.worktree):
        return draft
    directory = await delegation.worktrees.enter(agent_of(sub), sub.id, sub.state.worktree)
    return replace(draft, overrides=draft.overrides | {"directory": str(directory)})


def _on_its_terms(delegation: Delegation, chat: Chat, draft: Draft) -> Draft:
    """Every turn of a sub-agent or a manager runs on its terms, whatever message started it."""
    if sub := delegation.tree.all.get(chat.id):
        overrides = sub.state.overrides | draft.overrides
        return replace(draft, overrides=overrides, limits=parse(Limits, sub.state.limits), instructions=SUBAGENT)
    if chat.settings.parent:
        raise ClawError("This sub-agent's limits can't be read, so it was not run.")
    managed = managed_of(chat)
    if not managed.enabled:
        return draft
    wanted = ("model", "maxTurns") if managed.manager.agent in (None, draft.agent_id) else ("maxTurns",)
    overrides = draft.overrides | {key: value for key, value in managed.manager.to_json().items() if key in wanted}
    return replace(draft, overrides=overrides, instructions=MANAGER.format(managed.max_executors))


@asynccontextmanager
async def _within_budget(delegation: Delegation, chat: Chat, plan: Plan) -> AsyncIterator[None]:
    root = delegation.tree.root(chat)
    managed = managed_of(root)
    if managed.enabled:
        delegation.budgets.require(root, managed, "manager" if root is chat else "executor")
    yield


def _observe(delegation: Delegation, chat: Chat, record: Record) -> None:
    root = delegation.tree.root(chat)
    tell = partial(delegation.tree.tell_owner, chat)
    if root is not chat and isinstance(record, Notice) and record.source == "parked":
        tell(Notice(f"Sub-agent `{chat.id}` waits for quota. {record.text}", buttons=(commands.stop_button(chat.id),)))
    if not (isinstance(record, Result) and record.answered_by):
        return
    managed = managed_of(root)
    if not managed.enabled:
        return
    role: RoleName = "manager" if root is chat else "executor"
    if record.usage and record.usage.cost_usd is not None:
        delegation.budgets.add(root, role, record.usage.cost_usd)
    elif managed.budget_usd is not None and record.outcome == "answered":  # a budget may also be set in a file
        tell(Notice(managed_command.no_cost(record.answered_by), key=f"unpriced:{root.id}:{record.answered_by}"))


async def _stopping(delegation: Delegation, chat: Chat) -> bool:
    at_work = [sub for sub in delegation.tree.children(chat) if sub in delegation.tree.open]
    await delegation.tree.stop(at_work)
    await chat.drop([each.id for each in chat.waiting if KEY in each.message.extra])  # results that just slipped in
    return bool(at_work)
