"""What an agent may do with sub-agents, and within which bounds."""

import asyncio
import time

from pydantic import Field

from hub.drivers.contract import Permission
from hub.engine.hooks import Run
from hub.engine.hub import Hub
from hub.engine.messages import Incoming
from hub.engine.turn import Turn
from hub.features.subagents import terms
from hub.features.subagents.managed import Budgets, managed_of
from hub.features.subagents.reports import KEY, Outcome, Reports, agent_of
from hub.features.subagents.state import State, Subagent
from hub.features.subagents.terms import Wishes
from hub.features.subagents.tree import KEPT, Tree, new_id
from hub.features.subagents.worktrees import Worktrees
from hub.runtime.errors import ClawError, Conflict
from hub.workspace.agents import Agent
from hub.workspace.files import Json, write_json
from hub.workspace.limits import Limits
from hub.workspace.schema import Model, load, parse
from hub.workspace.sessions import current_session


class Bounds(Model):
    max_depth: int = Field(3, ge=0)
    max_active: int = Field(8, ge=1)  # in one chat's tree
    max_runs: int = Field(50, ge=1, le=KEPT)  # that one message or job leads to, through any number of results


class _Settings(Model):
    subagents: Bounds = Field(default_factory=Bounds)


class Subagents:
    def __init__(self, hub: Hub) -> None:
        self._hub, self.tree, self.budgets, self.worktrees = hub, Tree(hub), Budgets(), Worktrees(hub)
        self.reports = Reports(self.tree, self.worktrees)

    async def spawn(self, run: Run, text: str, wishes: Wishes, wait: bool) -> tuple[str, Outcome | None]:
        turn = self._turn(run)
        managed = managed_of(root := self.tree.root(turn.chat))
        wishes = terms.as_executor(wishes, managed, run.agent) if managed.enabled else wishes
        agent = terms.agent_for(self._hub.workspace, run.agent, wishes, managed.enabled)
        self._admit(turn, None)
        await self._approve(turn, run, agent, text)
        state = State(
            agent=agent.id,
            task=" ".join(text[:400].split())[:100],
            created=time.time(),
            overrides={k: v for k, v in agent.settings.to_json().items() if k in ("directory", "model", "maxTurns")},
            limits=Limits.of(agent.settings).model_dump(),
            worktree=await self.worktrees.plan(agent, run.agent.directory) if wishes.worktree else None,
            back=Incoming(""),
            cause="",
        )
        self._admit(turn, None)  # again, since others may have come in the meantime
        sub = Subagent(self._hub.chat(new_id()), turn.chat, state)
        self.tree.add(sub)
        self._hub.supervisor.spawn(self.tree.prune(root))
        return sub.id, await self._give(sub, turn, run, text, wait)

    async def send(self, run: Run, sub_id: str, text: str, wait: bool) -> Outcome | None:
        turn = self._turn(run)
        sub = self.tree.child(turn.chat, sub_id)
        terms.require_reach(run.agent, agent := agent_of(sub), sub.state)
        await self._approve(turn, run, agent.within(terms.limits_of(run.agent)), text)
        self._admit(turn, self.tree.child(turn.chat, sub_id))
        return await self._give(sub, turn, run, text, wait)

    async def wait(self, run: Run, sub_id: str) -> Outcome:
        turn = self._turn(run)
        return await self.reports.wait(self.tree.child(turn.chat, sub_id), turn)

    async def stop(self, run: Run, sub_id: str) -> None:
        await asyncio.shield(self.tree.stop([self.tree.child(self._hub.chat(run.chat_id), sub_id)]))

    def describe(self, run: Run) -> list[Json]:
        return [self.tree.describe(sub) for sub in self.tree.children(self._hub.chat(run.chat_id))]

    def _turn(self, run: Run) -> Turn:
        """What an agent left running in the background starts nothing, least of all after /stop."""
        turn = self._hub.chat(run.chat_id).turn
        if not (turn and turn.agent and turn.agent.id == run.agent.id) or turn.halted or turn.over:
            raise Conflict("Sub-agents can be used only during your turn.")
        turn.used_tools = True  # from here on, it must not be quietly restarted
        return turn

    def _admit(self, turn: Turn, sub: Subagent | None) -> None:
        if turn.halted or turn.over:
            raise Conflict("Your turn is over.")
        line, bounds = self.tree.above(turn.chat), load(_Settings, self._hub.workspace.settings).subagents
        family, managed, most = list(self.tree.below(line[-1])), managed_of(line[-1]), bounds.max_active
        if managed.enabled:
            self.budgets.require(line[-1], managed, "executor")
            most = managed.max_executors
        if len(line) > bounds.max_depth:
            raise Conflict(f"Sub-agents may be nested {bounds.max_depth} deep at most. Do this yourself.")
        if sub not in self.tree.open and len(self.tree.open.intersection(family)) >= most:
            raise Conflict(f"{most} sub-agents are at work in this chat, which is the limit. Wait for one to finish.")
        cause = self._cause(turn)
        if sum(each.state.runs for each in family if each.state.cause == cause) >= bounds.max_runs:
            raise Conflict(f"One request may lead to {bounds.max_runs} sub-agent runs at most. Tell your owner.")

    def _cause(self, turn: Turn) -> str:
        if sub := self.tree.all.get(turn.chat.id):
            return sub.state.cause
        return str(turn.messages[-1].extra.get(KEY, {}).get("cause", turn.id))

    async def _approve(self, turn: Turn, run: Run, agent: Agent, text: str) -> None:
        request = Permission(f"the shell agent {agent.id}, which cannot ask", text, agent.id)
        if terms.escapes_approval(run.agent, agent) and not await self._hub.approvals.permit(turn, run, request):
            raise ClawError("The owner did not allow this.")

    async def _give(self, sub: Subagent, turn: Turn, run: Run, text: str, wait: bool) -> Outcome | None:
        """Up to its first pause this runs straight after `_admit`, so the bounds hold for calls side by side."""
        state, cause = sub.state, self._cause(turn)
        state.runs = state.runs + 1 if state.cause == cause else 1
        state.cause, state.back = cause, _back(turn, run, cause)
        # The sender may have less access than the agent that spawned it.
        state.limits = terms.narrowed(parse(Limits, state.limits), terms.limits_of(run.agent)).model_dump()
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
                await self._hub.submit(sub.id, Incoming(text, limits=sub.state.limits))
        except ClawError:
            if not sub.chat.log.end:
                await self.tree.delete(sub)
            raise


def _back(turn: Turn, run: Run, cause: str) -> Incoming:
    """The result resumes the turn that asked for it: as the same agent, and with no more access."""
    current = turn.session_id == current_session(turn.chat.workspace, turn.chat.id, turn.agent_id)
    chain = turn.messages[-1].extra.get("job", {}).get("chain")  # a sub-agent is no way round the bound on it
    return Incoming(
        "",
        reply_to=turn.reply_to,
        agent=turn.agent_id,
        session="" if current else turn.session_id,  # the chat's own may move on, by compaction
        limits=Limits.of(run.agent.settings).model_dump(),
        extra={KEY: {"cause": cause}} | ({"job": {"chain": chain}} if chain else {}),
    )
