"""Tells an agent what was said without it: after a lost session, a failover or a compaction, or if it has no memory."""

import asyncio
import itertools
from collections.abc import Iterable
from dataclasses import replace

from hub.chatlog.history import PastTurn, of_sessions, with_originals
from hub.engine.hooks import Run
from hub.engine.turn import Turn
from hub.workspace.agents import Agent
from hub.workspace.sessions import stand_ins

BUDGET = 60_000  # characters of conversation in one hand-over
LONGEST_ENTRY = 8_000


def keeps_conversation(agent: Agent) -> bool:
    settings = agent.settings
    return settings.driver != "shell" or bool(settings.commands.append) or settings.replay


def _clipped(text: str, longest: int) -> str:
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}\n[… shortened …]\n{text[-half:]}"


def transcript(newest_first: Iterable[PastTurn], budget: int = BUDGET, longest: int = LONGEST_ENTRY) -> str:
    """As much of the end of a conversation as fits, oldest first."""
    entries: list[str] = []
    for exchange in newest_first:
        said = [*(message.text for message in exchange.messages), *exchange.spoken]
        asked = _clipped("\n".join(said).strip(), longest)
        entry = f"User: {asked}\n\nAssistant: {_clipped(exchange.result['content'].strip(), longest)}"
        if (budget := budget - len(entry)) < 0:
            entries.append("[Earlier turns are left out.]")
            break
        entries.append(entry)
    return "\n\n".join(reversed(entries))


def framed(text: str) -> str:
    """A transcript as the opening of a prompt."""
    intro = (
        "For context, this was said earlier in the conversation. It has been dealt with; the new message follows it."
    )
    return f"{intro}\n\n<earlier>\n{text}\n</earlier>" if text else ""


async def _had_stand_in(turn: Turn, agent: Agent) -> bool:
    return bool(agent.settings.fallbacks and await asyncio.to_thread(stand_ins, turn.chat.workspace, turn.session_id))


async def for_run(turn: Turn, run: Run, resumed: bool, lost: bool) -> str:
    agent = run.agent
    keeps = keeps_conversation(agent)
    owed = lost or agent.settings.replay or run.session_id != turn.session_id
    if not (owed or (keeps and await _had_stand_in(turn, agent))):
        return ""

    def is_news(exchange: PastTurn) -> bool:
        """A session that remembers has everything up to its own last answer."""
        by = exchange.result["answeredBy"], exchange.result.get("answeredIn", turn.session_id)
        return not (resumed and keeps) or by != (agent.id, run.session_id)

    log = turn.chat.log.path
    if lost:
        missed = with_originals(log, replace(agent, id=turn.agent_id), turn.session_id)
    else:
        past = of_sessions(log, turn.agent_id, [turn.session_id])
        missed = itertools.takewhile(is_news, (each for each in past if each.result["outcome"] == "answered"))
    return framed(await asyncio.to_thread(transcript, missed))
