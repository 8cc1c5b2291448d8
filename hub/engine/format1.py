"""Converts a chat of format 1, whose checkpoint was the only place that said what had started, acted or was parked.

That goes into the log as marks, and only then is the old checkpoint removed. After a crash in between, the same marks
are added again, which gives the same queue.
"""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from hub.chatlog import reader
from hub.chatlog.log import append_all
from hub.chatlog.records import Acted, Mark, Parked, Requeued, Started, StoredPlan
from hub.engine import checkpoint
from hub.engine.queue import Queue
from hub.workspace.files import read_bytes, storing, sync


class _OldCheckpoint(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    offset: int
    pending: list[int]  # the offsets of the records of the messages that had no outcome
    started: dict[str, dict[str, str]]  # message -> the agent and the session that took it; neither for a command
    parked: dict[str, float]
    acted: dict[str, bool]
    keys: list[str]


def convert(log: Path) -> None:
    """It does nothing unless the chat has a whole checkpoint of format 1. It waits for the disk."""
    path = checkpoint.path_of(log)
    try:
        old = _OldCheckpoint.model_validate_json(read_bytes(path) or b"")
    except ValidationError:
        return
    if ids := _unsettled(log, old):
        append_all(log, _marks(old, ids))
    with storing(path):
        path.unlink()
        sync(path.parent)


def _unsettled(log: Path, old: _OldCheckpoint) -> list[str]:
    """Those that the checkpoint can speak for. Any other is reported as interrupted, since it may have run."""
    queue = Queue()
    for offset in old.pending:
        if stored := next(reader.forward(log, offset), None):
            queue.apply(stored.record, stored.start)
    for stored in reader.forward(log, old.offset):
        queue.apply(stored.record, stored.start)
    return [each.id for each in queue.pending.values() if each.message.format == 1]


def _marks(old: _OldCheckpoint, ids: list[str]) -> list[Mark]:
    waiting = [each for each in ids if each not in old.started]
    marks: list[Mark] = [Requeued(marked=tuple(each for each in waiting if each not in old.parked))]
    marks += [Parked(marked=(each,), until=old.parked[each]) for each in waiting if each in old.parked]
    marks.append(Acted(marked=tuple(old.acted)))
    if running := tuple(each for each in ids if old.started.get(each)):
        agent_id = old.started[running[-1]]["agent"]
        session_id = old.started[running[-1]]["session"]
        plan = StoredPlan(agent_id=agent_id, session_id=session_id, answered_by=agent_id, answered_in=session_id)
        marks.append(Started(marked=running, plan=plan))
    return [mark for mark in marks if mark.marked]
