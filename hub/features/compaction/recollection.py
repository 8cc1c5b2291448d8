"""What a session knows: the summary and the turns that it started with, and its own turns. This reads the disk."""

import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

from hub.api import Agent, Id, Model, PastTurn, Workspace, history, load, transcripts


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


def briefing(workspace: Workspace, agent_id: str, opening: Opening) -> str:
    carried = history.of_sessions(workspace.chat_log(opening.chat_id), agent_id, opening.sessions, opening.after)
    summary = f"Summary of the beginning:\n{opening.summary}"
    return transcripts.framed(f"{summary}\n\n{transcripts.transcript(carried, sys.maxsize, sys.maxsize)}".strip())


def _words(turn: PastTurn) -> str:
    return turn.asked + turn.said


@dataclass(frozen=True)
class Recollection:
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


def read_recollection(workspace: Workspace, chat_id: str, agent: Agent, session_id: str) -> Recollection:
    log = workspace.chat_log(chat_id)
    opening = read_opening(workspace, agent.id, session_id)
    own = [session_id]
    if opening:
        carried, after = (opening.sessions, opening.after) if opening.chat_id == chat_id else ([], 0)
        found = list(history.of_sessions(log, agent.id, own + carried, after))
    elif agent.settings.driver == "shell":  # the only kind that the original had
        own = [session_id, history.ORIGINAL]
        found = list(history.with_originals(log, agent, session_id))
    else:
        found = list(history.of_sessions(log, agent.id, own))
    entries = sum(len(turn.messages) + 1 for turn in found if turn.session_id in own)
    return Recollection(session_id, opening.summary if opening else "", found, entries)
