"""Dates and times as people write them, in English or in figures."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

_DAYS_AHEAD = {"today": 0, "tomorrow": 1}
_TIME_OF_DAY = re.compile(r"(?<![0-9:+-])[0-9]{1,2}(?::[0-9]{2}| ?[AP]M)")  # and no offset
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00"}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# Each leap year has every day. What is read alike with both of these was in the text.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 15, 1))


@dataclass(frozen=True)
class Upcoming:
    """A time that leaves out its year or its day, and means the next one."""

    written: datetime  # without a zone; only the parts that were given count
    zone: ZoneInfo
    has_date: bool
    weekday: int | None
    days_ahead: int | None

    def first(self, now: datetime) -> datetime:
        today = now.astimezone(self.zone).date()
        if self.days_ahead is not None:
            return self._on(today.toordinal() + self.days_ahead)
        instants = (self._on(today.toordinal() + ahead) for ahead in range(9 * 366))  # 29 February can take 8 years
        return next(instant for instant in instants if instant > now and self._fits(instant.astimezone(self.zone)))

    def _on(self, day: int) -> datetime:
        return datetime.combine(datetime.fromordinal(day), self.written.time(), self.zone).astimezone(UTC)

    def _fits(self, local: datetime) -> bool:
        if self.has_date:
            return (local.month, local.day) == (self.written.month, self.written.day)
        return self.weekday in (None, local.weekday())


def read(text: str, zone: ZoneInfo) -> datetime | Upcoming:
    """A ValueError names the cause."""
    words = [_NAMED_TIMES.get(word, word) for word in text.lower().replace(",", " ").split()]
    days = [word for word in words if word in _DAYS_AHEAD or word[:3] in _WEEKDAYS]
    days_ahead = next((_DAYS_AHEAD[word] for word in days if word in _DAYS_AHEAD), None)
    weekday = next((_WEEKDAYS.index(word[:3]) for word in days if word[:3] in _WEEKDAYS), None)
    rest = _for_dateutil(" ".join(word for word in words if word not in _DAYS_AHEAD))
    if len(_TIME_OF_DAY.findall(rest)) > 1:  # dateutil would take the last
        raise ValueError(f'"{text}" names two times; keep one')
    written, other = (_only_reading(text, rest, default) for default in _DEFAULTS)
    has_year = written.year == other.year
    has_date = (written.month, written.day) == (other.month, other.day) and (has_year or _names_a_month(rest))
    if len(days) > 1 or (days_ahead is not None and has_date):
        raise ValueError(f'"{text}" names the day twice; keep one')
    if has_year and has_date:
        _require_weekday(text, written, weekday)
        return written.replace(tzinfo=written.tzinfo or zone)
    names_part_of_a_date = has_year or written.month == other.month or written.day == other.day
    if written.hour != other.hour or written.tzinfo or (names_part_of_a_date and not has_date):
        raise ValueError(f'"{text}" does not say enough; write a time such as 18:00, or "17 May 2030 9am"')
    upcoming = Upcoming(written, zone, has_date, weekday, days_ahead)
    if has_date:
        _require_weekday(text, upcoming.first(datetime.now(UTC)).astimezone(zone), weekday)
    return upcoming


def _for_dateutil(text: str) -> str:
    plain = re.sub(r"([AP])\.M\.?", r"\1M", text.upper())
    plain = re.sub(r"(?<![0-9.:])([0-9]{1,2})\.([0-9]+ ?[AP]M)", r"\1:\2", plain)  # it would read 9.30pm as 9pm
    return re.sub(r"\b(?:UTC|GMT)(?=[+-])", "", plain)  # and UTC+3 as three hours behind


def _require_weekday(text: str, local: datetime, weekday: int | None) -> None:
    if weekday not in (None, local.weekday()):
        raise ValueError(f'"{text}" contradicts itself: that date is a {local:%A}')


def _names_a_month(text: str) -> bool:
    return bool(re.search(r"JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC|[0-9]/[0-9]", text))


def _only_reading(text: str, plain: str, default: datetime) -> datetime:
    from dateutil import parser

    if re.search(r"(?<![0-9:])[0-9]{4}[-/.][0-9]", plain):
        day_first = [False]  # year, month, day
    elif re.search(r"[0-9]\.[0-9]{1,2}\.[0-9]", plain):
        day_first = [True]  # wherever dots are used
    else:
        day_first = [True, False]
    try:
        readings = {parser.parse(plain, default=default, dayfirst=each, tzinfos=_offset) for each in day_first}
    except (parser.ParserError, OverflowError):
        examples = '18:00, "tomorrow 9am", "17 May 2030 09:00", or a delay such as 10m'
        raise ValueError(f'"{text}" is not a time; write one such as {examples}') from None
    except _UnknownZone as name:
        raise ValueError(f'"{name}" is no exact time zone; give an offset such as -08:00, or set the job\'s') from None
    if len(readings) > 1:
        either = " or ".join(f"{reading.day} {reading:%B}" for reading in sorted(readings))
        raise ValueError(f'"{text}" is ambiguous: it could be {either}. Write the month as a word')
    return readings.pop()


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise _UnknownZone(name)
    return seconds


class _UnknownZone(Exception):
    """Such as CST, which is three different zones."""
