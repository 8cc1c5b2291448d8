"""Finds past turns in a log, each with the messages that it settled."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hub.chatlog import reader
from hub.chatlog.records import Record, has_failed, is_result, settled_ids
from hub.engine.command_table import split
from hub.engine.messages import Message
from hub.workspace.agents import Agent

REACH = 16 << 20  # bytes of log to look back through
ORIGINAL = "original-clawmini"  # stands for the session of the turns that it logged, which name none


@dataclass
class PastTurn:
    result: Record
    end: int  # of the result, in the log
    messages: list[Message] = field(default_factory=list)  # as last edited
    spoken: list[str] = field(default_factory=list)  # what their voice notes said


def turns(log: Path, wanted: Callable[[Record], bool], reach: int = REACH) -> Iterator[PastTurn]:
    """Those whose result is wanted, newest first. It reads the disk: keep it off the event loop."""
    end = reader.size(log)
    incomplete: list[PastTurn] = []
    sought: dict[str, PastTurn] = {}
    edits: dict[str, str] = {}
    for record, start, stop in reader.backward(log, end):
        if end - stop > reach:
            break
        if is_result(record) and wanted(record):
            incomplete.append(PastTurn(record, stop))
            sought |= dict.fromkeys(settled_ids(record), incomplete[-1])
        elif "amends" in record:
            edits.setdefault(record["amends"], record["content"])
        elif "transcript" in record and (turn := sought.get(record["messageId"])):
            turn.spoken.insert(0, record["transcript"])
        elif turn := sought.pop(record.get("id", ""), None):
            turn.messages.insert(0, message := Message.from_record(record, start))
            message.text = edits.get(message.id, message.text)
        while incomplete and len(incomplete[0].messages) == len(settled_ids(incomplete[0].result)):
            yield incomplete.pop(0)
    yield from incomplete


def of_sessions(log: Path, agent_id: str, sessions: Collection[str], after: int = 0) -> Iterator[PastTurn]:
    """Those that end past an offset. Stopped and failed ones too: the agent has heard them, and "go on" may follow."""

    def wanted(result: Record) -> bool:
        if "outcome" not in result:
            return ORIGINAL in sessions and "source" not in result and not has_failed(result)
        return result.get("agentId") == agent_id and result.get("sessionId") in sessions

    reach = REACH + (reader.size(log) - after if after else 0)
    for turn in itertools.takewhile(lambda turn: turn.end > after, turns(log, wanted, reach)):
        turn.result.setdefault("sessionId", ORIGINAL)
        if (outcome := turn.result.get("outcome", "answered")) != "answered":
            turn.result["content"] = f"[No answer. The turn's outcome: {outcome}.]"
        yield turn


def with_originals(log: Path, agent: Agent, session_id: str) -> Iterator[PastTurn]:
    """A session's turns, and the original clawmini's that seem to be its agent's since the last /new."""
    commands = {agent.settings.commands.new, agent.settings.commands.append} - {None, ""}
    afresh = functools.cache(lambda: _last_new(log))  # a long search, which most logs never need
    for turn in of_sessions(log, agent.id, (session_id, ORIGINAL)):
        same = turn.result.get("cwd") == str(agent.directory) or turn.result.get("command") in commands
        if turn.result["sessionId"] != ORIGINAL or (same and turn.end > afresh()):
            yield turn


def _last_new(log: Path) -> int:
    typed = (stored for stored in reader.backward(log, holding="/new") if stored.record.get("role") == "user")
    return next((stored.start for stored in typed if split(str(stored.record.get("content")))[0] == "new"), 0)


def last_text(log: Path, key: str) -> str | None:
    """The text of the message with this origin key, as last edited."""
    message = next((s.record for s in reader.backward(log, holding=key) if s.record.get("origin") == key), None)
    if not message:
        return None
    about = (stored.record for stored in reader.backward(log, holding=message["id"]))
    return next(str(r["content"]) for r in about if message["id"] in (r.get("id"), r.get("amends")))
