"""Tells an agent what was said without it: after a lost session, a failover or /agent, or if it has no memory."""

import asyncio
import heapq
import itertools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hub.api.values import Plan
from hub.chatlog.history import PastTurn, turns, with_originals
from hub.chatlog.records import Result
from hub.chatlog.transcripts import framed, transcript
from hub.drivers.registry import keeps_conversation
from hub.workspace.chats import joined
from hub.workspace.paths import Workspace
from hub.workspace.sessions import stand_ins


async def missed(workspace: Workspace, plan: Plan, resumed: bool, lost: bool) -> str:
    """The opening of the prompt; empty if the agent has missed nothing."""
    agent = plan.agent
    keeps = keeps_conversation(agent)
    owed = lost or agent.settings.replay or plan.session_id != plan.for_session_id
    others = _followed(workspace, plan) if keeps else set()
    if not (owed or others or (keeps and await _had_stand_in(workspace, plan))):
        return ""

    def is_news(turn: PastTurn) -> bool:
        """A session that remembers has everything up to its own last answer."""
        answered = turn.result.answered_by, turn.result.answered_in or plan.for_session_id
        return not (resumed and keeps) or answered != (agent.id, plan.session_id)

    log = workspace.chat_log(plan.chat_id)
    news: Iterable[PastTurn]
    if lost:
        own = with_originals(log, replace(agent, id=plan.for_agent_id), plan.for_session_id)
        news = heapq.merge(own, _answered(log, others), key=lambda turn: turn.end, reverse=True)
    else:
        news = itertools.takewhile(is_news, _answered(log, others | {(plan.for_agent_id, plan.for_session_id)}))
    return framed(await asyncio.to_thread(transcript, news))


def _followed(workspace: Workspace, plan: Plan) -> set[tuple[str, str]]:
    """The agents, each with its session, whose conversation this session has joined."""
    entry = joined(workspace, plan.chat_id, plan.for_agent_id)
    return set(entry.follows.items()) if entry and entry.session == plan.for_session_id else set()


def _answered(log: Path, sessions: set[tuple[str, str]]) -> Iterable[PastTurn]:
    def wanted(result: Result) -> bool:
        return result.outcome == "answered" and (result.agent_id, result.session_id) in sessions

    return turns(log, wanted) if sessions else ()


async def _had_stand_in(workspace: Workspace, plan: Plan) -> bool:
    return bool(plan.agent.settings.fallbacks and await asyncio.to_thread(stand_ins, workspace, plan.for_session_id))
