"""Joins sub-agents and managed mode to the engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.chatlog.records import Record
from hub.engine.chat import Chat
from hub.engine.command_table import Command
from hub.engine.hooks import Provision, Run, Stage
from hub.engine.hub import Hub
from hub.engine.turn import Turn
from hub.features.subagents import commands, managed_command
from hub.features.subagents.delegation import Subagents
from hub.features.subagents.managed import RoleName, managed_of
from hub.features.subagents.reports import KEY, agent_of
from hub.runtime.errors import ClawError

SUBAGENT = (
    "You are a sub-agent. The agent that started you gave you your task, and your final answer goes to it and not to "
    "the owner. It sees nothing else of your work, so make that answer complete."
)
MANAGER = (
    "You are a manager. Plan the work, hand each part to an executor with `clawmini-lite subagents spawn TASK`, check "
    "what comes back, and answer your owner. Do only small things yourself. Name no agent or model: the owner has "
    "chosen them. With --async, {} executors can work at once."
)
MOST_EXECUTORS = "CLAW_MAX_EXECUTORS"


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    subagents, hooks = Subagents(hub), hub.hooks
    subagents.tree.load()
    tasks = Command("tasks", "List sub-agents, and stop one", partial(commands.tasks, subagents.tree))
    managed = Command("managed", "Let the agent manage executors", partial(managed_command.managed, subagents.budgets))
    with (
        hooks.features.using(subagents),
        hooks.prepare.using(partial(_prepare, subagents), order=Stage.ADMIT),
        hooks.process.using(partial(_instruct, subagents)),
        hooks.appended.using(partial(_observe, subagents)),
        hooks.stopping.using(partial(_stopping, subagents)),
        hooks.deleted.using(subagents.tree.forget),
        hooks.status.using(partial(commands.status, subagents.tree)),
        hub.commands.using(tasks, managed),
    ):
        async with hub.supervisor.keep("sub-agents", subagents.reports.deliver, quiet=True):
            yield


async def _prepare(subagents: Subagents, turn: Turn) -> None:
    """Every turn of a sub-agent runs on its terms, whatever message started it."""
    root, sub = subagents.tree.root(turn.chat), subagents.tree.all.get(turn.chat.id)
    if (managed := managed_of(root)).enabled:
        subagents.budgets.require(root, managed, "executor" if sub else "manager")
    if sub:
        turn.overrides |= sub.state.overrides
        turn.messages[-1].limits = sub.state.limits
        if plan := sub.state.worktree:
            turn.overrides["directory"] = str(await subagents.worktrees.enter(agent_of(sub), sub.id, plan))
    elif turn.chat.settings.parent:
        raise ClawError("This sub-agent's limits can't be read, so it was not run.")
    elif managed.enabled:
        wanted = ("model", "maxTurns") if managed.manager.agent in (None, turn.chosen()[0]) else ("maxTurns",)
        turn.overrides |= {key: value for key, value in managed.manager.to_json().items() if key in wanted}
        turn.env[MOST_EXECUTORS] = str(managed.max_executors)  # a change here also replaces a warm process


@asynccontextmanager
async def _instruct(subagents: Subagents, run: Run) -> AsyncIterator[Provision]:
    most = run.agent.settings.env.get(MOST_EXECUTORS)
    yield Provision(
        instructions=SUBAGENT if run.chat_id in subagents.tree.all else MANAGER.format(most) if most else ""
    )


def _observe(subagents: Subagents, chat: Chat, record: Record) -> None:
    root, tell = subagents.tree.root(chat), partial(subagents.tree.tell_owner, chat)
    if root is not chat and record.get("source") == "parked":
        tell(f"Sub-agent `{chat.id}` waits for quota. {record['content']}", buttons=[commands.stop_button(chat.id)])
    if "answeredBy" not in record or not (managed := managed_of(root)).enabled:
        return
    role: RoleName = "manager" if root is chat else "executor"
    if (cost := record.get("usage", {}).get("costUsd")) is not None:
        subagents.budgets.add(root, role, cost)
    elif managed.budget_usd is not None and record["outcome"] == "answered":  # a budget may also be set in a file
        agent_id = record["answeredBy"]
        tell(managed_command.no_cost(agent_id), key=f"unpriced:{root.id}:{agent_id}")


async def _stopping(subagents: Subagents, chat: Chat) -> bool:
    at_work = [sub for sub in subagents.tree.children(chat) if sub in subagents.tree.open]
    await subagents.tree.stop(at_work)
    await chat.lane.drop([message for message in chat.waiting if KEY in message.extra])  # results that just slipped in
    return bool(at_work)
