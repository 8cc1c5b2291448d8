"""Jobs under a wrong clock and a full queue, and what becomes of a one-off job's variables."""

import os
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from hub.features.jobs import timetable
from tests.harness import until
from tests.hub.features.jobs.test_running import CHAT, HELD, add, settle

YEAR, HOUR = 365 * 86400, 3600
# The scheduler's clock is off by the seconds in the file `offset`, and notes each offset that it has seen.
SHIFTED = """
import datetime, pathlib, runpy, sys
from hub.features.jobs import clock, scheduler

def now():
    offset = pathlib.Path(".clawmini/offset").read_text()
    pathlib.Path(f"seen{offset}").touch()
    return datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=int(offset))

scheduler.now = now
clock.DOUBT_SECONDS = int(sys.argv[1])
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
each_schedule = pytest.mark.parametrize("schedule", [{"every": "1s"}, {"cron": "* * * * * *"}], ids=["every", "cron"])


def start_shifted(hub, doubt_seconds):
    hub.write("offset", "0")
    return hub.start((sys.executable, "-P", "-c", SHIFTED, str(doubt_seconds)))


def shift(hub, seconds):
    seen = hub.root / f"seen{seconds}"
    seen.unlink(missing_ok=True)
    hub.write("offset", str(seconds))
    until(seen.exists)


def ticks_go_on(hub, count=2):
    before = len(hub.records(content="tick"))
    until(lambda: len(hub.records(content="tick")) >= before + count, "more ticks", seconds=15)


def kept(hub):
    return list(hub.home.glob("state/jobs/env/*"))


@each_schedule
def test_a_job_resumes_each_time_that_the_clock_is_set_back(hub, schedule):
    add(start_shifted(hub, doubt_seconds=0), "a", reply="tick", **schedule)
    for offset in (YEAR, 0, -2 * HOUR):
        shift(hub, offset)
        ticks_go_on(hub)
    hub.kill()
    hub.write("offset", str(-4 * HOUR))
    ticks_go_on(hub.start((sys.executable, "-P", "-c", SHIFTED, "0")))


def test_a_frequent_cron_job_runs_at_instants_that_come_again(hub):
    add(start_shifted(hub, doubt_seconds=0), "a", reply="tick", cron="* * * * * *")
    ticks_go_on(hub, 4)
    shift(hub, -4)
    ticks_go_on(hub)
    instants = Counter(record["origin"].partition("Z")[0] for record in hub.records(content="tick"))
    assert max(instants.values()) == 2


def test_a_brief_leap_ahead_uses_up_no_job(hub):
    start_shifted(hub, doubt_seconds=600)
    add(hub, "dentist", at="7d", reply="Dentist")
    add(hub, "daily", every="1d", reply="Daily")
    before = hub.call("jobs", action="list")["jobs"]
    shift(hub, YEAR)
    shift(hub, YEAR + 1)
    shift(hub, 0)
    settle(hub)
    assert len(hub.records()) == 1
    assert [job for job in hub.call("jobs", action="list")["jobs"] if job["id"] != "mark"] == before


def test_a_leap_that_stays_is_believed(hub):
    add(start_shifted(hub, doubt_seconds=1), "dentist", at="7d", reply="Dentist")
    shift(hub, YEAR)
    assert "is late" in hub.wait_for(source="router")["content"]


@pytest.mark.parametrize(
    ("cron", "due", "expected"),
    [
        ("0 9 * * *", "2030-05-18T09:00", "2030-05-18T09:00"),  # it ran at nine, and the clock went back to 7:30
        ("0 * * * *", "2030-05-17T10:00", "2030-05-17T08:00"),
        ("0 9 * * *", "2031-05-18T09:00", "2030-05-17T09:00"),
        ("0 9 1 6 *", "2031-06-01T09:00", "2030-06-01T09:00"),
    ],
)
def test_where_a_cron_job_goes_on_after_the_clock_was_set_back(cron, due, expected):
    now = datetime(2030, 5, 17, 7, 30, tzinfo=UTC)
    rewound = timetable.cron(cron, ZoneInfo("UTC")).rewound(datetime.fromisoformat(f"{due}Z"), now)
    assert rewound == datetime.fromisoformat(f"{expected}Z")


def test_jobs_that_wait_for_room_reply_once_each_even_across_a_crash(hub):
    def replies():
        return Counter(record["content"].split()[0] for record in hub.records(source="router"))

    def pass_over_them_all():
        """This job is due after the others, so it comes last."""
        mark = f"mark{len(replies())}"
        add(hub, mark, at=(datetime.now(UTC) - timedelta(seconds=1)).isoformat(), reply=mark)
        hub.wait_for(content=mark)

    hub.configure(maxConcurrentRuns=1)
    hub.agent(HELD + "echo done")
    hub.start().post("hold the only slot", chat="other")
    until((hub.root / "started").exists)
    for _ in range(1001):
        hub.post("wait")
    due = {"schedule": {"at": "2020-01-01T00:00Z"}, "message": "work"}
    hub.configure(CHAT, jobs=[due | {"id": f"j{n}", "reply": f"r{n}"} for n in range(1300)])
    until(lambda: len(replies()) >= 700)
    hub.kill()
    hub.start()
    until(lambda: len(replies()) >= 1300)
    pass_over_them_all()
    hub.send("/stop")
    until(lambda: hub.records(role="user", content="work"))
    assert set(replies().values()) == {1}


def test_variables_go_when_stop_drops_the_message(hub):
    hub.agent(HELD)
    hub.start().post("hold the chat")
    add(hub, "a", at="1s", message="x", env={"KEY": "value"})
    hub.wait_for(content="x")
    assert kept(hub)
    hub.send("/stop")
    until(lambda: not kept(hub))


def test_a_failed_jobs_variables_go_with_its_chat_and_no_other(hub):
    hub.agent("exit 1")
    hub.start()
    for chat in ("side", "side-2"):
        hub.cli("chats", "add", chat)
        add(hub, "a", chat, at="1s", message="x", env={"KEY": chat})
    for chat in ("side", "side-2"):
        hub.wait_for(chat, outcome="failed")
    hub.cli("chats", "delete", "side")
    assert ["side-2" in path.read_text() for path in kept(hub)] == [True]


def test_old_variables_go_unless_their_message_still_waits(hub):
    hub.agent(f'[ "$KEY" = fails ] && exit 1; {HELD} echo "got $KEY"')
    add(hub.start(), "a", at="1s", message="fails", env={"KEY": "fails"})
    hub.wait_for(outcome="failed")
    hub.post("hold the chat")
    add(hub, "b", at="1s", message="waits", env={"KEY": "waits"})
    hub.wait_for(content="waits")
    hub.kill()
    assert len(kept(hub)) == 2
    for path in kept(hub):
        os.utime(path, (0, 0))
    hub.start()
    until(lambda: len(kept(hub)) == 1)
    (hub.root / "go").touch()
    hub.wait_for(content="got waits\n")
