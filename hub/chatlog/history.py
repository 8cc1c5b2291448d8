"""Finds past turns in a log, each with the messages that it settled. All of this reads the disk."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from hub.chatlog import reader
from hub.chatlog.records import Edit, Message, Notice, Result
from hub.runtime.text import paragraphs, split_command
from hub.workspace.agents import Agent

REACH = 16 << 20  # bytes of log to look back through
ORIGINAL = "original-clawmini"  # stands for the session of the turns that it logged, which name none


@dataclass
class PastTurn:
    result: Result
    end: int  # of the result, in the log
    messages: list[Message] = field(default_factory=list)  # as last edited
    spoken: list[str] = field(default_factory=list)  # what their voice notes said
    sent_ahead: list[str] = field(default_factory=list)  # what the agent said that went out before the result

    @property
    def session_id(self) -> str:
        return ORIGINAL if self.result.original else self.result.session_id

    @property
    def asked(self) -> str:
        return "\n".join([*(message.text for message in self.messages), *self.spoken]).strip()

    @property
    def said(self) -> str:
        """All that the agent said."""
        result = self.result
        closing = "" if result.already_sent else result.text.strip()
        if result.outcome != "answered":
            closing = f"[No answer. The turn's outcome: {result.outcome}.]"
        return paragraphs(*self.sent_ahead, *result.earlier, closing)


def turns(log: Path, wanted: Callable[[Result], bool], reach: int = REACH) -> Iterator[PastTurn]:
    """Those whose result is wanted, newest first."""
    end = reader.size(log)
    incomplete: list[PastTurn] = []
    sought: dict[str, PastTurn] = {}
    edits: dict[str, str] = {}
    for stored in reader.backward(log, end, bookkeeping=True):
        if end - stored.end > reach:
            break
        match record := stored.record:
            case Result() if wanted(record):
                incomplete.append(PastTurn(record, stored.end))
                sought |= dict.fromkeys(record.message_ids, incomplete[-1])
            case Edit():
                edits.setdefault(record.amends, record.text)
            case Notice() if record.message_id in sought:
                sought[record.message_id].spoken[:0] = filter(None, [record.transcript])
                sought[record.message_id].sent_ahead[:0] = record.earlier
            case Message() if record.id in sought:
                sought.pop(record.id).messages.insert(0, replace(record, text=edits.get(record.id, record.text)))
        while incomplete and len(incomplete[0].messages) == len(incomplete[0].result.message_ids):
            yield incomplete.pop(0)
    yield from incomplete


def of_sessions(log: Path, agent_id: str, sessions: Collection[str], after: int = 0) -> Iterator[PastTurn]:
    """Those that end past an offset. Stopped and failed ones too: the agent has heard them, and "go on" may follow."""

    def wanted(result: Result) -> bool:
        if result.original:
            return ORIGINAL in sessions and not result.source and result.outcome == "answered"
        return result.agent_id == agent_id and result.session_id in sessions

    reach = REACH + (reader.size(log) - after if after else 0)
    return itertools.takewhile(lambda turn: turn.end > after, turns(log, wanted, reach))


def with_originals(log: Path, agent: Agent, session_id: str) -> Iterator[PastTurn]:
    """A session's turns, and the original clawmini's that seem to be its agent's since the last /new."""
    commands = {agent.settings.commands.new, agent.settings.commands.append} - {None, ""}
    last_new = functools.cache(lambda: _last_new(log))  # a long search, which most logs never need
    for turn in of_sessions(log, agent.id, (session_id, ORIGINAL)):
        same_agent = turn.result.cwd == str(agent.directory) or turn.result.command in commands
        if not turn.result.original or (same_agent and turn.end > last_new()):
            yield turn


def _last_new(log: Path) -> int:
    for stored in reader.backward(log, holding="/new"):
        if isinstance(stored.record, Message) and split_command(stored.record.text)[0] == "new":
            return stored.start
    return 0


def last_text(log: Path, key: str) -> str | None:
    """The text of the message with this key, as last edited."""
    holding_key = (stored.record for stored in reader.backward(log, holding=key))
    message = next((record for record in holding_key if record.key == key), None)
    if not message:
        return None
    holding_id = (stored.record for stored in reader.backward(log, holding=message.id))
    edits = (record for record in holding_id if isinstance(record, Edit) and record.amends == message.id)
    return next(edits, message).text
