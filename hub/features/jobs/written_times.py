"""Dates and times as people write them, in English or in figures."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

_DAYS_AHEAD = {"TODAY": 0, "TOMORROW": 1}
_TIME_OF_DAY = re.compile(r"(?<![0-9:+-])[0-9]{1,2}(?::[0-9]{2}| ?[AP]M)")  # and no offset
_DOTTED_TIME = re.compile(r"(?<![0-9.:])[0-9]{1,2}\.(?P<minute>[0-9]{1,2})(?![0-9]|\.[0-9 ])(?P<half> ?[AP]M)?")
_WEEKDAYS = ("MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY")
_DAY_FIRST = {"dayfirst": True}
_MONTH_FIRST = {"dayfirst": False}
_YEAR_FIRST = {"yearfirst": True}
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
    plain = _plain(text)
    try:
        instant = datetime.fromisoformat(re.sub(r"(?<=[ T])(?=[0-9]:)", "0", plain))
    except ValueError:
        return _read_words(text, plain, zone)
    return instant.replace(tzinfo=instant.tzinfo or zone)


def _plain(text: str) -> str:
    """In capitals, and without the spellings that the parsers would misread."""
    plain = re.sub(r"([AP])\.M\.?", r"\1M", text.strip().upper())
    plain = re.sub(r"\b(12 )?(NOON|MIDDAY)\b", "12:00", plain)
    plain = re.sub(r"\b(?:UTC|GMT)(?=[+-])", "", plain)  # dateutil reads UTC+3 as three hours behind
    dotted = _DOTTED_TIME.search(plain)  # both read 18.30 as 18:00
    if not dotted:
        return plain
    is_a_time = dotted["half"] or not 1 <= int(dotted["minute"]) <= 12 or re.search("[0-9]{4}", plain)
    if not is_a_time:
        raise ValueError(f'"{dotted[0]}" is ambiguous: write a time with a colon, or the month as a word')
    return _DOTTED_TIME.sub(lambda time: time[0].replace(".", ":"), plain)


def _read_words(text: str, plain: str, zone: ZoneInfo) -> datetime | Upcoming:
    words = plain.replace(",", " ").split()
    days = [word for word in words if word in _DAYS_AHEAD or _weekday(word) is not None]
    rest = " ".join(word for word in words if word not in days)
    if len(days) > 1:
        raise ValueError(f'"{text}" names the day twice; keep one')
    if len(_TIME_OF_DAY.findall(rest)) > 1:  # dateutil would take the last
        raise ValueError(f'"{text}" names two times; keep one')
    if re.search(r":[0-9]{2}-[0-9]{1,2}:", rest):
        raise ValueError(f'"{text}" is ambiguous: write one time, and a space before any offset')
    day = "".join(days)
    days_ahead = _DAYS_AHEAD.get(day)
    weekday = _weekday(day)
    if weekday is not None and {"NEXT", "THIS"} & set(words):
        raise ValueError(f'"{text}" is ambiguous: write the weekday alone for the coming one, or give the date')
    written, other = (_only_reading(text, rest, default) for default in _DEFAULTS)
    has_year = written.year == other.year
    has_date = (written.month, written.day) == (other.month, other.day) and (has_year or _names_a_month(rest))
    if days_ahead is not None and has_date:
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


def _weekday(word: str) -> int | None:
    """From 0 for Monday. Three letters of its name are enough."""
    start = word.removesuffix(".")
    return next((number for number, name in enumerate(_WEEKDAYS) if len(start) >= 3 and name.startswith(start)), None)


def _require_weekday(text: str, local: datetime, weekday: int | None) -> None:
    if weekday not in (None, local.weekday()):
        raise ValueError(f'"{text}" contradicts itself: that date is a {local:%A}')


def _names_a_month(text: str) -> bool:
    return bool(re.search(r"JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC|[0-9]/[0-9]", text))


def _only_reading(text: str, plain: str, default: datetime) -> datetime:
    from dateutil import parser

    if re.search(r"(?<![0-9:])[0-9]{4}[-/.][0-9]", plain):
        orders = [_YEAR_FIRST]
    elif re.search(r"[0-9]\.[0-9]{1,2}\.[0-9]", plain):
        orders = [_DAY_FIRST]  # wherever dots are used
    else:
        orders = [_DAY_FIRST, _MONTH_FIRST]
    short_date = re.search(r"(?<![0-9:])([0-9]{2})[-/][0-9]{1,2}[-/][0-9]{1,2}(?![0-9])", plain)
    if short_date and int(short_date[1]) >= datetime.now(UTC).year % 100:
        orders.append(_YEAR_FIRST)
    readings = set()
    for order in orders:
        try:
            readings.add(parser.parse(plain, parser.parserinfo(**order), default=default, tzinfos=_offset))
        except (parser.ParserError, OverflowError):
            continue
        except _UnknownZone as name:
            advice = "give an offset such as -08:00, or set the job's"
            raise ValueError(f'"{name}" is no exact time zone; {advice}') from None
    if not readings:
        examples = '18:00, "tomorrow 9am", "17 May 2030 09:00", or a delay such as 10m'
        raise ValueError(f'"{text}" is not a time; write one such as {examples}')
    if len(readings) > 1:
        either = " or ".join(f"{reading.day} {reading:%B}" for reading in sorted(readings))
        raise ValueError(
            f'"{text}" is ambiguous: it could be {either}. Write the month as a word, and any year in full'
        )
    return readings.pop()


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise _UnknownZone(name)
    return seconds


class _UnknownZone(Exception):
    """Such as CST, which is three different zones."""
