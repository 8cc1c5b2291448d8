"""One chat's jobs, from its settings, with when each is next due. All of this waits for the disk."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from hub.api import (
    ClawError,
    Json,
    Model,
    NotFound,
    Stamp,
    Workspace,
    dates,
    editing,
    parse,
    read_json,
    stamp,
    write_bytes,
)
from hub.features.jobs.model import Job

if TYPE_CHECKING:
    from hub.features.jobs.timetable import Timetable

log = logging.getLogger(__name__)


class JobsFile(Model):
    jobs: list[Any] = []  # each is checked apart, so that one slip stops one job


@dataclass(eq=False, slots=True)
class Entry:
    id: str
    raw: Json
    timetable: "Timetable"
    identity: str  # changes when its clock must start again
    due: datetime | None  # None: it has run for the last time
    rewinds: int = 0  # how often the machine's clock was set back under it, so that an instant may come twice
    replied: str = ""  # the occurrence whose reply was sent, while its message waits for room
    firing: bool = False

    @property
    def job(self) -> Job:
        return parse(Job, self.raw)  # not kept: 10,000 of these would double the hub's memory

    @property
    def clock(self) -> list[str | int]:
        return [self.identity, self.due.isoformat() if self.due else "", self.rewinds, self.replied]

    def rewind(self, now: datetime) -> None:
        """A machine whose time was once ahead would otherwise wait for that time to come again."""
        if not self.due:
            return
        due = self.timetable.rewound(self.due, now)
        if due < self.due:
            self.due = due
            self.rewinds += 1


@dataclass(frozen=True)
class Broken:
    raw: Any
    error: str


def name_of(raw: Any, index: int) -> str:
    return str(raw["id"]) if isinstance(raw, dict) and "id" in raw else f"#{index + 1}"


class Book:
    """The clocks are in a file of their own, so that a run never rewrites what the owner may be editing."""

    def __init__(self, workspace: Workspace, chat_id: str) -> None:
        self._workspace = workspace
        self._path = workspace.chat_settings(chat_id)
        self._clocks_path = workspace.state / "jobs" / f"{chat_id}.json"
        self._clocks: Json | None = None  # as last saved: job id -> `Entry.clock`
        self._zone: ZoneInfo | None = None
        self._latest: datetime | None = None  # no clock was set by a later time than this
        self.stamp: Stamp = None
        self.entries: dict[str, Entry] = {}
        self.broken: dict[str, Broken] = {}
        self.unreadable = ""

    def refresh(self, now: datetime) -> None:
        """Take in what has changed. A job that is new, or has a new schedule, starts its clock now."""
        self._follow_clock(now)
        current = stamp(self._path)
        zone = dates.zone(self._workspace)
        if (current, zone) == (self.stamp, self._zone):
            return
        try:
            jobs = parse(JobsFile, read_json(self._path), self._path).jobs
        except ClawError as error:
            self.unreadable = str(error)
        else:
            self._take(jobs, zone, now)
        self.stamp = current
        self._zone = zone

    def _follow_clock(self, now: datetime) -> None:
        if self._latest and now < self._latest:
            at_rest = [entry for entry in self.entries.values() if not entry.firing]
            for entry in at_rest:
                entry.rewind(now)
            if len(at_rest) < len(self.entries):  # the others' turn comes when their runs end
                return
        self._latest = now

    def _take(self, jobs: list[Any], zone: ZoneInfo, now: datetime) -> None:
        entries: dict[str, Entry] = {}
        broken: dict[str, Broken] = {}
        for index, raw in enumerate(jobs):
            name = name_of(raw, index)
            known = self.entries.get(name)
            try:
                if name in entries:
                    raise ClawError("an earlier job has the same id; give this one another")
                unchanged = known and known.raw == raw and zone == self._zone
                entries[name] = known if known and unchanged else self._entry(raw, known, zone, now)
            except ClawError as error:
                broken[name] = Broken(raw, f'Job "{name}" in {self._path} can\'t run: {error}.')
        self.entries = entries
        self.broken = broken
        self.unreadable = ""

    def _entry(self, raw: Any, known: Entry | None, zone: ZoneInfo, now: datetime) -> Entry:
        job = parse(Job, raw)
        timetable = job.timetable(zone)
        identity = _identity(job, timetable)
        match known.clock if known else self._saved().get(job.id):
            case [str(schedule), str(text), *rest] if schedule == identity:  # format 1 has no rest
                entry = Entry(job.id, raw, timetable, identity, datetime.fromisoformat(text) if text else None)
                match rest:
                    case [int(rewinds), str(replied)]:
                        entry.rewinds = rewinds
                        entry.replied = replied
                entry.rewind(now)
                return entry
        return Entry(job.id, raw, timetable, identity, timetable.first(now))

    def _saved(self) -> Json:
        if self._clocks is None:
            try:
                self._clocks = read_json(self._clocks_path)
            except ClawError as error:  # clocks that start afresh repeat nothing
                log.warning("%s These jobs' clocks start again.", error)
                self._clocks = {}
        return self._clocks

    def edit(self, change: Callable[[list[Any]], list[Any]], now: datetime) -> None:
        with editing(self._path) as settings:
            settings["jobs"] = change(parse(JobsFile, settings, self._path).jobs)
        self.stamp = None  # a file system's coarse clock could hide the change
        self.refresh(now)

    def upcoming(self) -> list[Entry]:
        return sorted((entry for entry in self.entries.values() if entry.due), key=attrgetter("due"))

    def require(self, job_id: str) -> None:
        if self.unreadable:
            raise ClawError(self.unreadable)
        if job_id not in self.entries and job_id not in self.broken:
            raise NotFound(f'The chat "{self._path.parent.name}" has no job "{job_id[:140]}".')

    def runnable(self, job_id: str) -> Entry:
        self.require(job_id)
        if job_id not in self.entries:
            raise ClawError(self.broken[job_id].error)
        return self.entries[job_id]

    def delete(self, job_id: str, now: datetime) -> None:
        self.require(job_id)
        self.edit(lambda jobs: [raw for index, raw in enumerate(jobs) if name_of(raw, index) != job_id], now)

    def save(self, now: datetime) -> None:
        """Remove the one-off jobs that have run, and store the clocks."""
        if self.unreadable:
            return
        over = {name: entry.raw for name, entry in self.entries.items() if not entry.due}
        if over:
            self.edit(lambda jobs: [raw for n, raw in enumerate(jobs) if over.get(name_of(raw, n), ()) != raw], now)
        kept = {name: clock for name, clock in self._saved().items() if name in self.broken}
        clocks = kept | {name: entry.clock for name, entry in self.entries.items()}
        if clocks != self._saved():
            write_bytes(self._clocks_path, json.dumps(clocks).encode())
            self._clocks = clocks


def _identity(job: Job, timetable: "Timetable") -> str:
    return f"{job.created_at} {job.schedule.given[1]} {getattr(timetable, 'zone', getattr(timetable, 'when', ''))}"
