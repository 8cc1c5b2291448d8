"""What a session knows: the summary and the turns that it started with, and its own turns. This reads the disk."""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

from hub.chatlog import reader
from hub.chatlog.records import Record
from hub.engine import handover
from hub.engine.history import REACH, PastTurn, turns
from hub.workspace.paths import Workspace
from hub.workspace.schema import Id, Model, load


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
    def wanted(result: Record) -> bool:
        answered = (result.get("agentId"), result.get("outcome")) == (agent_id, "answered")
        return answered and result.get("sessionId") in sessions

    found = turns(log, wanted, REACH + (reader.size(log) - after if after else 0))
    return list(itertools.takewhile(lambda turn: turn.end > after, found))


def briefing(workspace: Workspace, agent_id: str, opening: Opening) -> str:
    carried = _turns(workspace.chat_log(opening.chat_id), agent_id, opening.sessions, opening.after)
    summary = f"Summary of the beginning:\n{opening.summary}"
    return handover.framed(f"{summary}\n\n{handover.transcript(carried, sys.maxsize, sys.maxsize)}".strip())


def words_of(turn: PastTurn) -> str:
    return "".join([*(message.text for message in turn.messages), *turn.spoken, turn.result["content"]])


@dataclass(frozen=True)
class Conversation:
    session_id: str
    summary: str
    turns: list[PastTurn]  # newest first

    @property
    def entries(self) -> int:
        """Messages and answers since it began. What was carried over would otherwise set off the next compaction."""
        return sum(len(turn.messages) + 1 for turn in self.turns if turn.result["sessionId"] == self.session_id)

    @property
    def text(self) -> str:
        return self.summary + "".join(map(words_of, self.turns))

    def split(self, keep: int, budget: int) -> tuple[list[PastTurn], list[PastTurn]]:
        """The recent turns that fit the budget, and the older ones, of which there is always one."""
        wanted = self.turns[: keep if len(self.turns) > keep else len(self.turns) // 2]
        count = sum(total <= budget for total in itertools.accumulate(len(words_of(turn)) for turn in wanted))
        return self.turns[:count], self.turns[count:]


def read_conversation(workspace: Workspace, chat_id: str, agent_id: str, session_id: str) -> Conversation:
    opening = read_opening(workspace, agent_id, session_id)
    sessions, after = (opening.sessions, opening.after) if opening and opening.chat_id == chat_id else ([], 0)
    found = _turns(workspace.chat_log(chat_id), agent_id, [*sessions, session_id], after)
    return Conversation(session_id, opening.summary if opening else "", found)
