"""Tells an agent what was said without it: after a lost session or a failover, or if it has no memory."""

import asyncio
import itertools
from dataclasses import replace

from hub.api.values import Plan
from hub.chatlog.history import PastTurn, of_sessions, with_originals
from hub.chatlog.transcripts import framed, transcript
from hub.drivers.registry import keeps_conversation
from hub.workspace.paths import Workspace
from hub.workspace.sessions import stand_ins


async def missed(workspace: Workspace, plan: Plan, resumed: bool, lost: bool) -> str:
    """The opening of the prompt; empty if the agent has missed nothing."""
    agent = plan.agent
    keeps = keeps_conversation(agent)
    owed = lost or agent.settings.replay or plan.session_id != plan.for_session_id
    if not (owed or (keeps and await _had_stand_in(workspace, plan))):
        return ""

    def is_news(turn: PastTurn) -> bool:
        """A session that remembers has everything up to its own last answer."""
        answered = turn.result.answered_by, turn.result.answered_in or plan.for_session_id
        return not (resumed and keeps) or answered != (agent.id, plan.session_id)

    log = workspace.chat_log(plan.chat_id)
    if lost:
        turns = with_originals(log, replace(agent, id=plan.for_agent_id), plan.for_session_id)
    else:
        past = of_sessions(log, plan.for_agent_id, [plan.for_session_id])
        turns = itertools.takewhile(is_news, (turn for turn in past if turn.result.outcome == "answered"))
    return framed(await asyncio.to_thread(transcript, turns))


async def _had_stand_in(workspace: Workspace, plan: Plan) -> bool:
    return bool(plan.agent.settings.fallbacks and await asyncio.to_thread(stand_ins, workspace, plan.for_session_id))
