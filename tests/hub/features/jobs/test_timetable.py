import contextlib
import itertools
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.features.jobs.timetable import at, cron, every

BERLIN = ZoneInfo("Europe/Berlin")
HOUR = timedelta(hours=1)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
# Clocks that move at midnight, by half an hour, in the other hemisphere, and not at all.
zones = st.sampled_from(
    ["Europe/Berlin", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "UTC"]
).map(ZoneInfo)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def runs(timetable, start, count):
    """What the scheduler does: wake at each due instant, and ask for the next."""
    due, found = timetable.first(start), []
    for _ in range(count):
        latest, due = timetable.around(due, due + timedelta(milliseconds=3), HOUR)
        found.append(latest)
    return found


def clock_changes(zone):
    days = [datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(366)]
    offset = lambda day: day.astimezone(zone).utcoffset()  # noqa: E731
    return [day for day, following in itertools.pairwise(days) if offset(day) != offset(following)] or days[:1]


@pytest.mark.parametrize("start", ["2027-03-26", "2027-10-29"])
def test_a_daily_job_keeps_its_local_hour_when_the_clocks_change(start):
    assert [run.astimezone(BERLIN).hour for run in runs(cron("0 7 * * *", BERLIN), utc(start), 5)] == [7] * 5


@pytest.mark.parametrize("start", ["2027-03-27T22:00", "2027-10-30T22:00"])
def test_an_interval_keeps_its_real_length_when_the_clocks_change(start):
    assert runs(every("2h", BERLIN), utc(start), 4) == [utc(start) + 2 * HOUR * n for n in (1, 2, 3, 4)]


@seeded
@given(zones, st.integers(0, 4) | st.just(23), st.integers(0, 59), st.sampled_from(["", "0 ", "30 "]), st.data())
def test_a_daily_job_fires_once_on_each_day_around_a_clock_change(zone, hour, minute, seconds, data):
    start = data.draw(st.sampled_from(clock_changes(zone))) - timedelta(days=2)
    found = runs(cron(f"{seconds}{minute} {hour} * * *", zone), start, 5)
    assert all(22 * HOUR < late - early < 26 * HOUR for early, late in itertools.pairwise(found))
    on_time = [run for run in found if run.astimezone(zone).strftime("%H:%M") == f"{hour:02}:{minute:02}"]
    assert len(on_time) >= 4  # a time that the change skips runs straight after it


@seeded
@given(
    zones,
    st.sampled_from(["30 2 * * *", "*/20 * * * *", "0 * * * *", "0,30 1-3 * * *", "*/15 30 2 * * *", "0 0 * * *"]),
    st.integers(0, 86_400),
    st.integers(0, 3 * 86_400),
    st.data(),
)
def test_after_any_outage_the_catch_up_is_the_latest_occurrence_and_the_next_is_ahead(zone, text, into, outage, data):
    timetable = cron(text, zone)
    start = data.draw(st.sampled_from(clock_changes(zone))) + timedelta(seconds=into)
    due = timetable.first(start)
    now = due + timedelta(seconds=outage)
    uninterrupted = runs(timetable, start, 230 if text.startswith("*/20") else 80)
    past = [run for run in uninterrupted if run <= now]
    assert due > start
    assert len(set(uninterrupted)) == len(uninterrupted)
    expected = past[-1] if now - past[-1] <= HOUR else None
    assert timetable.around(due, now, HOUR) == (expected, uninterrupted[len(past)])


@seeded
@given(st.integers(1, 10**6), st.integers(0, 10**8))
def test_an_interval_stays_on_its_grid_after_any_outage(seconds, outage):
    due, interval = utc("2027-01-01"), timedelta(seconds=seconds)
    now = due + timedelta(seconds=outage)
    latest, following = every(f"{seconds}s", BERLIN).around(due, now, HOUR)
    assert now < following <= now + interval
    assert not (following - due) % interval
    assert latest == (following - interval if outage % seconds <= 3600 else None)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("30s", 30), ("90m", 5400), ("2 hours", 7200), ("1d", 86400), ("1H30M", 5400), (" 1.5 h ", 5400), ("1w", 604800)],
)
def test_intervals_as_people_write_them(text, seconds):
    assert every(text, BERLIN).interval.total_seconds() == seconds


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("2027-07-01T09:00", "2027-07-01T07:00"),
        ("2027-07-01 09:00:00z", "2027-07-01T09:00"),
        ("2027-07-01T09:00-08:00", "2027-07-01T17:00"),
        ("10m", "2027-01-01T00:10"),
        ("in 3h", "2027-01-01T03:00"),
    ],
)
def test_a_one_off_is_in_the_jobs_zone_unless_it_has_an_offset(text, instant):
    assert at(text, BERLIN).first(utc("2027-01-01")) == utc(instant)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (cron, "0 9 * *", "5 fields"),
        (cron, "0 25 * * *", "bad hour"),
        (cron, "0 0 30 2 *", "bad day"),
        (cron, "0 0 */31 * MON#5", "never comes"),
        (every, "0s", "one second"),
        (every, "10", "not an interval"),
        (every, "1 month", "not an interval"),
        (every, "-5m", "not an interval"),
        (every, "999999999999d", "100 years"),
        (at, "05/06/2030", "ambiguous: it could be 6 May or 5 June"),
        (at, "05-06-2030 9am", "ambiguous"),
        (at, "5/6 9am", "ambiguous"),
        (at, "31-05-30 9am", "ambiguous"),
        (at, "1h30", "ambiguous: write a delay"),
        (at, "2 hours 30", "ambiguous: write a delay"),
        (at, "friday 17.05", "ambiguous: write a time with a colon"),
        (at, "17 May 2030 9:00-10:00", "ambiguous: write one time"),
        (at, "next friday 9am", "ambiguous: write the weekday alone"),
        (at, "17 May 2030 9:00 CST", '"CST" is no exact time zone'),
        (at, "Monday 17 May 2030 9am", "that date is a Friday"),
        (at, "31 April 2030 9am", "not a time"),
        (at, "May 2030 9am", "does not say enough"),
        (at, "monday 12th 9am", "does not say enough"),
        (at, "tomorrow 9am 10am", "two times"),
        (at, "mon tue 9am", "the day twice"),
        (at, "tomorrow 17 May 2030 9am", "the day twice"),
        (at, "tomorrow", "not a time"),
        (at, "tomorrow 9", "does not say enough"),
        (at, "9", "does not say enough"),
        (at, "soonish", "not a time"),
        (at, "9999-12-31T23:59-12:00", "out of range"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, BERLIN)


atoms = st.sampled_from([*"*?,-/#LW0159 ٣²", "12", "31", "MON", "feb", "5L", "LW"])
fields = st.sampled_from(["*", "*", "1"]) | st.lists(atoms, min_size=1, max_size=4).map("".join)
noise = (
    st.text()
    | st.lists(fields, min_size=5, max_size=6).map(" ".join)
    | st.from_regex(r"[0-9.]{1,14} ?[smhdw]{1,2}", fullmatch=True)
    | st.datetimes().map(datetime.isoformat)
)


@settings(seeded, max_examples=500)
@given(noise, zones)
def test_any_text_is_refused_or_gives_a_timetable_that_moves_on(text, zone):
    now, timetables = utc("2027-01-01"), []
    for read in (cron, every, at):
        with contextlib.suppress(ValueError):
            timetables.append(read(text, zone))
    for timetable in timetables:
        due = timetable.first(now)
        latest, following = timetable.around(due, due, HOUR)
        assert latest == due
        assert following is None or following > due


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("18:00", "2027-03-27T17:00Z"),
        ("9:05", "2027-03-28T07:05Z"),  # tomorrow, when summer time has begun
        ("08:00", "2027-03-28T06:00Z"),
        ("2030-05-17 9:00", "2030-05-17T07:00Z"),
        ("17 May 2030 09:00", "2030-05-17T07:00Z"),
        ("2030/05/06 09:00", "2030-05-06T07:00Z"),
        ("17.05.2030 09:00", "2030-05-17T07:00Z"),
        ("6.5.2030 9:00", "2030-05-06T07:00Z"),
        ("May 17, 2030 9am", "2030-05-17T07:00Z"),
        ("Friday, May 17th 2030 at 9:30 p.m.", "2030-05-17T19:30Z"),
        ("17/05/2030 9am", "2030-05-17T07:00Z"),
        ("05/17/2030 9am", "2030-05-17T07:00Z"),
        ("17 May 2030 9:00 UTC", "2030-05-17T09:00Z"),
        ("17 May 2030 9:00 UTC+3", "2030-05-17T06:00Z"),
        ("6pm", "2027-03-27T17:00Z"),
        ("2h, 30m", "2027-03-27T14:30Z"),
        ("in 1 hour and 30 minutes", "2027-03-27T13:30Z"),
        ("18.30", "2027-03-27T17:30Z"),
        ("2030-05-17 18.30", "2030-05-17T16:30Z"),
        ("17.05.2030 9.05", "2030-05-17T07:05Z"),
        ("17/05/30 9am", "2030-05-17T07:00Z"),
        ("13/06 9am", "2027-06-13T07:00Z"),
        ("17 May 12 noon", "2027-05-17T10:00Z"),
        ("thurs 9am", "2027-04-01T07:00Z"),
        ("6.45 p.m.", "2027-03-27T17:45Z"),
        ("17.05.2030 9.30am", "2030-05-17T07:30Z"),
        ("17 May 2030 9:00 +03:00", "2030-05-17T06:00Z"),
        ("Tomorrow at 9am", "2027-03-28T07:00Z"),
        ("tomorrow noon", "2027-03-28T10:00Z"),
        ("saturday 9:00", "2027-04-03T07:00Z"),  # today's has passed
        ("1 March 9am", "2028-03-01T08:00Z"),
        ("29 Feb 9am", "2028-02-29T08:00Z"),
    ],
)
def test_a_one_off_takes_a_time_as_people_write_it(text, due):
    now = datetime.fromisoformat("2027-03-27T12:00Z")
    assert at(text, BERLIN).first(now) == datetime.fromisoformat(due)


def test_a_weekday_must_fit_a_date_that_has_no_year():
    day = datetime.now(BERLIN) + timedelta(days=10)
    assert at(f"{day:%A %d %B} 9am", BERLIN).first(datetime.now(BERLIN)).date() == day.date()
    with pytest.raises(ValueError, match=f"that date is a {day:%A}"):
        at(f"{day + timedelta(days=1):%A} {day:%d %B} 9am", BERLIN)
