"""What a session knows: the summary and the turns that it started with, and its own turns. This reads the disk."""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

from hub.chatlog import reader
from hub.chatlog.records import Record, has_failed
from hub.engine import handover
from hub.engine.command_table import split
from hub.engine.history import REACH, PastTurn, turns
from hub.workspace.agents import Agent
from hub.workspace.paths import Workspace
from hub.workspace.schema import Id, Model, load

ORIGINAL = "original-clawmini"  # stands for the session of the turns that it logged, which name none


class Opening(Model):
    """It points into the log instead of copying from it, so it takes in a turn that ends after it was written."""

    chat_id: Id
    summary: str
    sessions: list[Id]  # whose turns are carried over word for word
    after: int  # the offset up to which the summary stands for them


def opening_path(workspace: Workspace, agent_id: str, session_id: str) -> Path:
    return workspace.session(agent_id, session_id).with_name("opening.json")


def read_opening(workspace: Workspace, agent_id: str, session_id: str) -> Opening | None:
    path = opening_path(workspace, agent_id, session_id)
    return load(Opening, path) if path.exists() else None


def _turns(log: Path, agent_id: str, sessions: list[str], after: int) -> list[PastTurn]:
    """With those that were stopped or failed: the agent has heard them, and "go on" may follow."""

    def wanted(result: Record) -> bool:
        if "outcome" not in result:
            return ORIGINAL in sessions and "source" not in result and not has_failed(result)
        return result.get("agentId") == agent_id and result.get("sessionId") in sessions

    reach = REACH + (reader.size(log) - after if after else 0)
    found = list(itertools.takewhile(lambda turn: turn.end > after, turns(log, wanted, reach)))
    for turn in found:
        turn.result.setdefault("sessionId", ORIGINAL)
        if (outcome := turn.result.get("outcome", "answered")) != "answered":
            turn.result["content"] = f"[No answer. The turn's outcome: {outcome}.]"
    return found


def _less_strangers(log: Path, agent: Agent, found: list[PastTurn]) -> list[PastTurn]:
    """Of the original's turns, a session has those that its agent took since the last /new, as far as one can tell."""
    typed = (stored for stored in reader.backward(log, holding="/new") if stored.record.get("role") == "user")
    afresh = next((stored.start for stored in typed if split(str(stored.record.get("content")))[0] == "new"), 0)
    commands = {agent.settings.commands.new, agent.settings.commands.append} - {None, ""}

    def is_ours(turn: PastTurn) -> bool:
        same = turn.result.get("cwd") == str(agent.directory) or turn.result.get("command") in commands
        return same and turn.end > afresh

    return [turn for turn in found if turn.result["sessionId"] != ORIGINAL or is_ours(turn)]


def briefing(workspace: Workspace, agent_id: str, opening: Opening) -> str:
    carried = _turns(workspace.chat_log(opening.chat_id), agent_id, opening.sessions, opening.after)
    summary = f"Summary of the beginning:\n{opening.summary}"
    return handover.framed(f"{summary}\n\n{handover.transcript(carried, sys.maxsize, sys.maxsize)}".strip())


def _words(turn: PastTurn) -> str:
    return "".join([*(message.text for message in turn.messages), *turn.spoken, turn.result["content"]])


@dataclass(frozen=True)
class Conversation:
    session_id: str
    summary: str
    turns: list[PastTurn]  # newest first
    entries: int  # messages and answers since it began. What was carried over would set off the next compaction

    @property
    def text(self) -> str:
        return self.summary + "".join(map(_words, self.turns))

    def split(self, keep: int, budget: int) -> tuple[list[PastTurn], list[PastTurn]]:
        """The recent turns that fit in `budget` bytes, and the older ones, of which there is always one."""
        wanted = self.turns[: keep if len(self.turns) > keep else len(self.turns) // 2]
        sizes = (len(_words(turn).encode(errors="replace")) for turn in wanted)
        count = sum(total <= budget for total in itertools.accumulate(sizes))
        return self.turns[:count], self.turns[count:]


def read_conversation(workspace: Workspace, chat_id: str, agent: Agent, session_id: str) -> Conversation:
    log, opening = workspace.chat_log(chat_id), read_opening(workspace, agent.id, session_id)
    own = [session_id, ORIGINAL] if agent.settings.driver == "shell" and not opening else [session_id]
    carried, after = (opening.sessions, opening.after) if opening and opening.chat_id == chat_id else ([], 0)
    found = _turns(log, agent.id, own + carried, after)
    if not opening and any(turn.result["sessionId"] == ORIGINAL for turn in found):
        found = _less_strangers(log, agent, found)
    entries = sum(len(turn.messages) + 1 for turn in found if turn.result["sessionId"] in own)
    return Conversation(session_id, opening.summary if opening else "", found, entries)
