"""The messages of one chat that have no outcome yet. Plain data and its transitions, with no I/O.

    waiting ──> taken ──> started ──> settled
       ^──────────┴── parked <──┘

`apply` makes the transitions that the log holds, so applying a log to an empty queue gives the queue again. The others
last only as long as the hub.
"""

import itertools
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from hub.api.commands import OWN_WORDS
from hub.api.values import Pending, State
from hub.chatlog.records import (
    Acted,
    Addressed,
    Edit,
    Mark,
    Message,
    Notice,
    Parked,
    Record,
    Requeued,
    Restored,
    Result,
    Started,
    Unparked,
)
from hub.runtime.text import split_command

SETTLED_KEPT = 100


def command_in(message: Message, text: str) -> str:
    """The name of the command that a message with this text calls. The start of a long paste calls none."""
    if not message.typed or message.more:
        return ""
    name = split_command(text)[0]
    is_answer = message.live and message.answerable and not message.files
    return OWN_WORDS if is_answer and not name else name


class Queue:
    def __init__(self, pending: Iterable[Pending] = (), settled: Iterable[str] = ()) -> None:
        self.pending = {each.id: each for each in pending}  # oldest first
        self.settled = deque(settled, SETTLED_KEPT)  # the latest, in case their result is cut from the log by hand
        self._settling: set[str] = set()

    def apply(self, record: Record, offset: int) -> None:
        match record:
            case Message() if record.key:  # the original clawmini's have none, and are history
                self._add(record, offset)
            case Edit() if record.amends in self.pending:
                edited = self.pending[record.amends]
                command = command_in(edited.message, record.text)
                self.pending[edited.id] = replace(edited, command=command, edit_id=record.id, edit_offset=offset)
            case Notice():
                for each in self.among(record.waiting):
                    announced_at = each.announced_at or record.stored_at
                    self.pending[each.id] = replace(each, announced_at=announced_at, parked_untold=False)
            case Result():
                self.remove(record.message_ids)
            case Mark():
                for each in self.among(record.marked):
                    self.pending[each.id] = _marked(each, record, offset)
                if isinstance(record, Started) and record.plan:
                    self._close_earlier_turn(record)

    def _add(self, message: Message, offset: int) -> None:
        # Format 1 kept "started" outside the log, so such a message may have run unless a mark says that it waits.
        state = State.WAITING if message.format > 1 else State.STARTED
        header = replace(message, text="", quoted="")
        self.pending[message.id] = Pending(header, command_in(message, message.text), offset, state)

    def _close_earlier_turn(self, started: Started) -> None:
        """A chat runs one turn at a time. If an earlier one still seems to run, its result was cut from the log."""
        running = [each for each in self.pending.values() if each.state is State.STARTED and each.plan]
        self.remove([each.id for each in running if each.id not in started.marked])

    def remove(self, ids: Iterable[str]) -> None:
        for each in self.among(ids):
            del self.pending[each.id]
            self._settling.discard(each.id)
            self.settled.append(each.id)

    def take(self, ids: Iterable[str]) -> None:
        for each in self.among(ids):
            self.pending[each.id] = replace(each, state=State.TAKEN)

    def step_aside(self, message_id: str) -> None:
        for each in self.among([message_id]):
            self.pending[each.id] = replace(each, has_stepped_aside=True)

    def begin_settling(self, ids: Iterable[str]) -> list[Pending]:
        """Those that have no outcome, and none on its way to the disk. Nobody else gets them after this."""
        unsettled = [each for each in self.among(ids) if each.id not in self._settling]
        self._settling.update(each.id for each in unsettled)
        return unsettled

    def among(self, ids: Iterable[str]) -> list[Pending]:
        return [self.pending[message_id] for message_id in dict.fromkeys(ids) if message_id in self.pending]

    def unsettled(self) -> list[Pending]:
        return [each for each in self.pending.values() if each.id not in self._settling]

    def free(self) -> list[Pending]:
        """Those that no turn and no command has."""
        return [each for each in self.unsettled() if each.state in (State.WAITING, State.PARKED)]

    def ids_before(self, message_id: str | None) -> set[str]:
        """All of them, if that message is not here."""
        return set(itertools.takewhile(lambda other: other != message_id, self.pending))

    def cut_off(self) -> list[Pending]:
        """At a start: those that the last hub had begun. A CLI's own turn has begun before it is stored."""
        pending = self.pending.values()
        return [each for each in pending if each.state is State.STARTED or each.message.own_turn or each.parked_untold]

    def durable(self) -> list[Pending]:
        """As the log has them."""
        return [_untaken(each) if each.state is State.TAKEN else each for each in self.pending.values()]


def _untaken(pending: Pending) -> Pending:
    return replace(pending, state=State.PARKED if pending.parked_until else State.WAITING)


def _marked(pending: Pending, mark: Mark, offset: int) -> Pending:
    match mark:
        case Started():
            first = pending.started_offset if pending.state is State.STARTED else offset
            return replace(pending, state=State.STARTED, plan=mark.plan, started_offset=first, parked_until=0)
        case Acted():
            return replace(pending, acted=True)
        case Requeued():
            return replace(pending, state=State.WAITING, parked_until=0)
        case Parked():
            parkings = pending.parkings + (pending.parked_until != mark.until)  # a conversion may repeat the mark
            parked = replace(pending, state=State.PARKED, parked_until=mark.until, parkings=parkings)
            return replace(parked, parked_untold=pending.plan is not None)
        case Unparked():
            return replace(
                pending, state=State.WAITING if pending.state is State.PARKED else pending.state, parked_until=0
            )
        case Restored():
            return replace(pending, state=State.STARTED, parked_until=0, restored=True)
        case Addressed():
            return replace(pending, address=mark.address)
    return pending
