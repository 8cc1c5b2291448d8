"""One chat of the run with warm agents, with its conversation, its folder and all that has happened in its log."""

import re
import time
from dataclasses import dataclass, field

from tests.adapters.rig import OWNER
from tests.chaos.audit import TASK
from tests.chaos.evidence import Follower


@dataclass
class Stop:
    tasks: set  # those sent before it
    sent_at: float
    found_hub_down: bool
    key: str  # how its record's key ends
    heard_at: float = 0  # when its record was first seen
    answered_at: float = 0
    record_id: str = ""
    is_ahead_of_work: bool = False  # the hub could read it before it ran anything


@dataclass
class Lane:
    name: str
    app: object
    agent: str
    asks: bool = False  # its mode is `ask`
    thread: int = 0
    folder: object = None
    sent: list = field(default_factory=list)  # (task, kind)
    stops: list = field(default_factory=list)
    # Every record that the log has ever held, and {"hubEnded": time} wherever the hub ended.
    timeline: list = field(default_factory=list)
    rolled_back: set = field(default_factory=set)  # the ids of the records that a restore has removed
    pending: set = field(default_factory=set)  # the ids of the messages with no outcome
    unheard: set = field(default_factory=set)  # the tasks that the log has not mentioned
    waits_for_owner: bool = False  # a request is open, or a turn is parked
    _ids: set = field(default_factory=set)
    _follower: Follower = None

    def follow(self, log):
        """From its start, which is also how to go on after a restore."""
        self._follower = Follower(log)
        self.pending.clear()
        kept = {record["id"] for record in self._read()}
        self.rolled_back = self._ids - kept

    def catch_up(self):
        self._read()
        return self

    @property
    def is_idle(self):
        return not (self.pending or self.unheard)

    def type(self, text):
        return self.app.dm(OWNER, text, thread=self.thread)

    def hub_ended(self, at):
        self._read()
        self.timeline.append({"hubEnded": at})

    def _read(self):
        records = self._follower.news()
        for record in records:
            if record["role"] == "user" or record.get("ownTurn"):
                self.pending.add(record["id"])
            self.pending.difference_update(record.get("messageIds", ()))
            if record["id"] not in self._ids:
                self._ids.add(record["id"])
                self.timeline.append(record)
                self.unheard.difference_update(TASK.findall(record["content"]), doubted_in(record))
                self._note_stops(record)
                self._note_waiting(record)
        return records

    def _note_waiting(self, record):
        if record.get("source") in ("approval", "parked"):
            self.waits_for_owner = True
        elif record.get("mark") in ("closed", "unparked") or ("outcome" in record and "agentId" in record):
            self.waits_for_owner = False

    def _note_stops(self, record):
        for stop in (stop for stop in self.stops if not stop.answered_at):
            if record["role"] == "user" and record["origin"].endswith(stop.key):
                stop.record_id = record["id"]
                stop.heard_at = time.monotonic()
            if stop.record_id in record.get("messageIds", ()) and record["outcome"] == "answered":
                stop.answered_at = time.monotonic()


def doubted_in(record):
    """The tasks that the bot says it has not run, because they may have been handled before a restore."""
    return re.findall(r"\bm\d+\b", record["content"]) if "may have been handled" in record["content"] else []
