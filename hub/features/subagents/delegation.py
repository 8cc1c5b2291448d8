"""What an agent may do with sub-agents, and within which bounds."""

import asyncio
import time

from pydantic import Field

from hub.api import (
    ActingTurn,
    Agent,
    Chat,
    ClawError,
    Conflict,
    Git,
    Hub,
    Json,
    Limits,
    Message,
    Model,
    Permission,
    Plan,
    TurnView,
    Worktrees,
    current_session,
    load,
    parse,
    write_json,
)
from hub.api.subagents import SpawnOptions, SubagentAnswer, Subagents
from hub.features.subagents import terms
from hub.features.subagents.managed import Budgets, managed_of
from hub.features.subagents.reports import KEY, Reports, agent_of
from hub.features.subagents.state import SavedState, Subagent
from hub.features.subagents.tree import KEPT, Tree, new_id


class Bounds(Model):
    max_depth: int = Field(3, ge=0)
    max_active: int = Field(8, ge=1)  # in one chat's tree
    max_runs: int = Field(50, ge=1, le=KEPT)  # that one message or job leads to, through any number of results


class _Settings(Model):
    subagents: Bounds = Field(default_factory=Bounds)


class Delegation(Subagents):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.tree = Tree(hub)
        self.budgets = Budgets(hub.supervisor)
        self.worktrees = Worktrees(Git(hub.workspace, hub.launcher))
        self.reports = Reports(self.tree, self.worktrees)

    async def spawn(
        self, plan: Plan, text: str, options: SpawnOptions, wait: bool
    ) -> tuple[str, SubagentAnswer | None]:
        chat, turn = self._caller(plan)
        root = self.tree.root(chat)
        managed = managed_of(root)
        if managed.enabled:
            options = terms.as_executor(options, managed, plan.agent)
        in_project = bool(root.settings.directory)
        agent = terms.agent_for(self._hub.workspace, plan.agent, options, managed.enabled, in_project)
        self._admit(chat, turn, None)
        await _approve(turn, plan, agent, text)
        state = SavedState(
            agent=agent.id,
            task=" ".join(text[:400].split())[:100],
            created=time.time(),
            overrides={k: v for k, v in agent.settings.to_json().items() if k in ("directory", "model", "maxTurns")},
            limits=Limits.of(agent.settings).model_dump(),
            worktree=await self.worktrees.plan(agent, plan.agent.directory) if options.worktree else None,
            back=Message(),
            cause="",
        )
        self._admit(chat, turn, None)  # again, since others may have come in the meantime
        sub = Subagent(self._hub.chat(new_id()), chat, state)
        self.tree.add(sub)
        self._hub.supervisor.spawn(self.tree.prune(root))
        return sub.id, await self._give(sub, turn, plan, text, wait)

    async def send(self, plan: Plan, sub_id: str, text: str, wait: bool) -> SubagentAnswer | None:
        chat, turn = self._caller(plan)
        sub = self.tree.child(chat, sub_id)
        agent = agent_of(sub)
        terms.require_reach(plan.agent, agent, sub.state)
        await _approve(turn, plan, agent.within(terms.limits_of(plan.agent)), text)
        self._admit(chat, turn, self.tree.child(chat, sub_id))
        return await self._give(sub, turn, plan, text, wait)

    async def wait(self, plan: Plan, sub_id: str) -> SubagentAnswer:
        chat, turn = self._caller(plan)
        return await self.reports.wait(self.tree.child(chat, sub_id), turn)

    async def stop(self, plan: Plan, sub_id: str) -> None:
        await asyncio.shield(self.tree.stop([self.tree.child(self._hub.chat(plan.chat_id), sub_id)]))

    def describe(self, plan: Plan) -> list[Json]:
        return [self.tree.describe(sub) for sub in self.tree.children(self._hub.chat(plan.chat_id))]

    def chat_of(self, plan: Plan, sub_id: str) -> Chat:
        return self.tree.child(self._hub.chat(plan.chat_id), sub_id).chat

    def _caller(self, plan: Plan) -> tuple[Chat, ActingTurn]:
        """What an agent left running in the background starts nothing, least of all after /stop."""
        chat = self._hub.chat(plan.chat_id)
        turn = chat.acting(plan)
        if not turn:
            raise Conflict("Sub-agents can be used only during your turn.")
        return chat, turn

    def _admit(self, chat: Chat, turn: ActingTurn, sub: Subagent | None) -> None:
        if turn.view.ending:
            raise Conflict("Your turn is over.")
        line = self.tree.above(chat)
        bounds = load(_Settings, self._hub.workspace.settings).subagents
        family = list(self.tree.below(line[-1]))
        managed = managed_of(line[-1])
        most = bounds.max_active
        if managed.enabled:
            self.budgets.require(line[-1], managed, "executor")
            most = managed.max_executors
        if len(line) > bounds.max_depth:
            raise Conflict(f"Sub-agents may be nested {bounds.max_depth} deep at most. Do this yourself.")
        if sub not in self.tree.open and len(self.tree.open.intersection(family)) >= most:
            raise Conflict(f"{most} sub-agents are at work in this chat, which is the limit. Wait for one to finish.")
        cause = self._cause(chat, turn.view)
        if sum(each.state.runs for each in family if each.state.cause == cause) >= bounds.max_runs:
            raise Conflict(f"One request may lead to {bounds.max_runs} sub-agent runs at most. Tell your owner.")

    def _cause(self, chat: Chat, turn: TurnView) -> str:
        if sub := self.tree.all.get(chat.id):
            return sub.state.cause
        return str(turn.messages[-1].extra.get(KEY, {}).get("cause", turn.id))

    async def _give(self, sub: Subagent, turn: ActingTurn, plan: Plan, text: str, wait: bool) -> SubagentAnswer | None:
        """Up to its first pause this runs straight after `_admit`, so the bounds hold for calls side by side."""
        state = sub.state
        cause = self._cause(sub.parent, turn.view)
        state.runs = state.runs + 1 if state.cause == cause else 1
        state.cause = cause
        state.back = _back(sub.parent, turn.view, plan, cause)
        # The sender may have less access than the agent that spawned it.
        state.limits = parse(Limits, state.limits).within(terms.limits_of(plan.agent)).model_dump()
        self.tree.open.add(sub)
        sub.stopped = False
        with self.reports.claiming(sub):
            await asyncio.shield(self._store(sub, text))
            return await self.reports.wait(sub, turn) if wait else None

    async def _store(self, sub: Subagent, text: str) -> None:
        try:
            async with sub.lock:
                self.tree.open.add(sub)
                if not sub.chat.log.end:
                    chosen = {"defaultAgent": sub.state.agent, "sessions": {sub.state.agent: sub.id}}
                    path = self._hub.workspace.chat_settings(sub.id)
                    await asyncio.to_thread(write_json, path, {"parent": sub.parent.id} | chosen)
                await sub.save()
                await sub.chat.submit(Message(text, limits=sub.state.limits))
        except ClawError:
            if not sub.chat.log.end:
                await self.tree.delete(sub)
            raise


async def _approve(turn: ActingTurn, plan: Plan, agent: Agent, text: str) -> None:
    permission = Permission(f"the shell agent {agent.id}, which cannot ask", text, agent.id)
    if terms.escapes_approval(plan.agent, agent) and not await turn.permit(permission):
        raise ClawError("The owner did not allow this.")


def _back(chat: Chat, turn: TurnView, plan: Plan, cause: str) -> Message:
    """The result resumes the turn that asked for it: as the same agent, and with no more access."""
    is_current = plan.for_session_id == current_session(chat.workspace, chat.id, plan.for_agent_id)
    chain = turn.messages[-1].extra.get("job", {}).get("chain")  # a sub-agent is no way round the bound on it
    return Message(
        reply_to=turn.reply_to,
        agent=plan.for_agent_id,
        session="" if is_current else plan.for_session_id,  # the chat's own may move on, by compaction
        limits=Limits.of(plan.agent.settings).model_dump(),
        extra={KEY: {"cause": cause}} | ({"job": {"chain": chain}} if chain else {}),
    )
