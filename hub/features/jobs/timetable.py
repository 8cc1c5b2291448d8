"""When a schedule is due. Instants go in and come out in UTC, where comparing and adding ignore clock changes."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from hub.features.jobs import written_times
from hub.features.jobs.written_times import Upcoming

LONGEST = timedelta(days=36_600)
JUST_RAN = timedelta(hours=3)  # a clock that is set back by less does not repeat a fixed time of day
_UNITS = {"s|secs?|seconds?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600, "d|days?": 86400, "w|weeks?": 604800}
_AMOUNT = re.compile(rf"([0-9]{{1,12}}(?:\.[0-9]{{1,6}})?)\s*({'|'.join(_UNITS)})(?![a-z])\s*")
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Cron:
    minutes: str  # the usual five fields
    seconds: tuple[int, ...]
    zone: ZoneInfo

    def first(self, now: datetime) -> datetime | None:
        return next(self.after(now), None)

    def around(self, due: datetime, now: datetime, grace: timedelta) -> tuple[datetime | None, datetime | None]:
        """The latest occurrence from `due` on that is past but within `grace`, and the first one still to come."""
        latest = None
        for instant in self.after(max(due, now - grace) - timedelta(microseconds=1)):
            if instant > now:
                return latest, instant
            latest = instant
        return latest, None

    def rewound(self, due: datetime, now: datetime) -> datetime:
        """When it is due, given that the machine's clock may have been set back since `due` was worked out."""
        upcoming = self.after(now)
        first = next(upcoming, due)
        if first >= due or (first - now <= JUST_RAN and next(upcoming, due) >= due):
            return due
        return first

    def shortest_gap(self, now: datetime) -> timedelta:
        # On a clock that never changes: the gap that summer time shortens once a year is no fault of the schedule.
        instants = itertools.islice(Cron(self.minutes, self.seconds, ZoneInfo("UTC")).after(now), 400)
        return min((late - early for early, late in itertools.pairwise(instants)), default=LONGEST)

    def after(self, start: datetime) -> Iterator[datetime]:
        # cronsim makes a daily job fire once on the days the clocks change only if it has five fields.
        for minute in CronSim(self.minutes, (start - timedelta(minutes=1)).astimezone(self.zone)):
            for second in self.seconds:
                instant = minute.astimezone(UTC) + timedelta(seconds=second)
                if instant > start:
                    start = instant
                    yield instant


@dataclass(frozen=True)
class Every:
    interval: timedelta

    def first(self, now: datetime) -> datetime:
        return now + self.interval

    def around(self, due: datetime, now: datetime, grace: timedelta) -> tuple[datetime | None, datetime | None]:
        latest = now - (now - due) % self.interval
        return latest if now - latest <= grace else None, latest + self.interval

    def rewound(self, due: datetime, now: datetime) -> datetime:
        return min(due, self.first(now))

    def shortest_gap(self, now: datetime) -> timedelta:
        return self.interval


@dataclass(frozen=True)
class Once:
    when: datetime | timedelta | Cron | Upcoming  # a Cron is a time of day

    def first(self, now: datetime) -> datetime:
        if isinstance(self.when, Cron):
            return next(self.when.after(now))
        if isinstance(self.when, Upcoming):
            return self.when.first(now)
        return self.when if isinstance(self.when, datetime) else now + self.when

    def around(self, due: datetime, now: datetime, grace: timedelta) -> tuple[datetime | None, datetime | None]:
        return due, None  # however late

    def rewound(self, due: datetime, now: datetime) -> datetime:
        return due

    def shortest_gap(self, now: datetime) -> timedelta:
        return LONGEST


Timetable = Cron | Every | Once


def cron(text: str, zone: ZoneInfo) -> Cron:
    fields = _NICKNAMES.get(text.strip().lower(), text).replace("?", "*").split()
    if len(fields) not in (5, 6):
        raise ValueError('use 5 fields (minute, hour, day, month, weekday), such as "0 9 * * 1-5", or 6 with seconds')
    try:
        seconds = CronSim(" ".join(fields), datetime.now(UTC)).seconds
    except (CronSimError, TypeError) as error:  # TypeError: a step on "5L" or "5#2"
        cause = str(error).lower() if isinstance(error, CronSimError) else "bad step"
        raise ValueError(f'"{text}" is not a cron expression: {cause}') from None
    timetable = Cron(" ".join(fields[-5:]), tuple(sorted(seconds)), zone)
    if not timetable.first(datetime.now(UTC)):
        raise ValueError(f'"{text}" never comes')
    return timetable


def every(text: str, zone: ZoneInfo) -> Every | Cron:
    if interval := duration(text):
        return Every(interval)
    if len(text.split()) in (5, 6):  # the original clawmini took a cron expression here too
        return cron(text, zone)
    raise ValueError(f'"{text}" is not an interval; write one such as 30s, 90m, "2 hours" or 1d')


def at(text: str, zone: ZoneInfo) -> Once:
    length = re.sub(r"^(in\s+|\+)", "", text.strip().lower())
    if delay := duration(length):
        return Once(delay)
    if _AMOUNT.match(length):
        raise ValueError(f'"{text}" is ambiguous: write a delay such as 1h30m, or a time such as 18:30')
    if clock := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text.strip()):
        return Once(cron(f"{clock[2]} {clock[1]} * * *", zone))
    written = written_times.read(text, zone)
    if isinstance(written, Upcoming):
        return Once(written)
    if not 1970 <= written.year < 9000:
        raise ValueError(f"the year {written.year} is out of range")
    return Once(written.astimezone(UTC))


def duration(text: str) -> timedelta | None:
    """`90m`, `1h30m` or `1 hour and 30 minutes`; None for anything else."""
    text = re.sub(r"(?<=[a-z])(,? and |, ?)", " ", text.strip().lower())
    if not text or _AMOUNT.sub("", text):
        return None
    seconds = sum(
        float(amount) * length
        for amount, unit in _AMOUNT.findall(text)
        for names, length in _UNITS.items()
        if re.fullmatch(names, unit)
    )
    if not 1 <= seconds <= LONGEST.total_seconds():
        raise ValueError("use a length between one second and 100 years")
    return timedelta(seconds=round(seconds))
