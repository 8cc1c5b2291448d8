"""Each occurrence runs once, whatever happens to the hub."""

import json
import os
import signal
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import is_alive, until

CHAT, CLOCKS = "chats/default/settings.json", "state/jobs/default.json"
HELD = "touch started; while [ ! -e go ]; do sleep 0.05; done; "


def add(hub, name, chat=None, **job):
    schedule = {kind: job.pop(kind) for kind in ("cron", "every", "at") if kind in job}
    return hub.call("jobs", action="add", chat=chat, job={"id": name, "schedule": schedule} | job)["job"]


def outage(hub, **overdue):
    """Stop the hub, and start it as if each job had been due that long ago."""
    hub.stop()
    clocks = hub.read(CLOCKS)
    for name, ago in overdue.items():
        clocks[name][1] = (datetime.now(UTC) - ago).isoformat()
    hub.write(CLOCKS, clocks)
    hub.start()
    settle(hub)


def settle(hub):
    """Wait for a new job to run, by when those due before it have."""
    mark = f"mark {datetime.now()}"
    add(hub, "mark", at="1s", reply=mark)
    hub.wait_for(content=mark)


def test_a_one_off_replies_then_asks_the_agent_without_routers_and_is_removed(hub):
    hub.configure(routers=["""echo '{"message": "routed"}'"""])
    hub.start()
    add(hub, "once", at="1s", message="/stop remind me in a minute", reply="Starting")
    result = hub.wait_for(outcome="answered")
    assert (
        result["content"]
        == '[Job "once" is due now. Carry it out; do not schedule it again.]\n/stop remind me in a minute'
    )
    assert [r["content"] for r in hub.records()][-3:-1] == ["Starting", "/stop remind me in a minute"]
    until(lambda: hub.read(CHAT)["jobs"] == [])


def test_a_job_has_its_agent_its_variables_and_a_session_that_is_not_kept(hub):
    hub.agent('echo "new ${#KEY}"', "other", commands={"append": "echo resumed"})
    hub.start()
    add(hub, "a", every="1s", message="x", agentId="other", env={"KEY": "hunter2"}, session={"type": "new"})
    until(lambda: len(hub.records(outcome="answered")) >= 2)
    hub.cli("jobs", "delete", "a")
    assert {result["content"] for result in hub.records(outcome="answered")} == {"new 7\n"}
    assert "hunter2" not in json.dumps(hub.records())
    assert hub.read(CHAT) == {"jobs": []}
    until(lambda: not list(hub.home.glob("agents/other/sessions/*")))


def test_a_one_off_that_waits_through_a_crash_keeps_its_variables(hub):
    hub.agent(HELD + 'echo "got $KEY"')
    hub.start().post("hold the chat")
    add(hub, "a", at="1s", message="x", env={"KEY": "value"})
    until(lambda: hub.read(CHAT)["jobs"] == [] and (hub.root / "started").exists())
    hub.kill()
    (hub.root / "go").touch()
    hub.start().wait_for(content="got value\n")
    until(lambda: not list(hub.home.glob("state/jobs/env/*")))


def test_after_downtime_a_recurring_job_runs_once_or_is_missed_and_a_one_off_is_late(hub):
    hub.start()
    add(hub, "recent", every="1d", reply="recent")
    add(hub, "often", every="10m", reply="often")
    add(hub, "stale", every="1d", reply="stale")
    add(hub, "once", at="1d", reply="once", message="x")
    outage(
        hub, recent=timedelta(minutes=59), often=timedelta(days=3), stale=timedelta(minutes=61), once=timedelta(days=9)
    )
    replies = [record["content"] for record in hub.records(source="router") if "mark" not in record["content"]]
    assert sorted(reply.split()[0] for reply in replies) == ["often", "once", "recent"]
    assert any('Job "once" is late' in reply for reply in replies)
    assert "and is late" in hub.wait_for(outcome="answered")["content"]
    (missed,) = hub.records(source="job")
    assert 'Job "stale" was missed' in missed["content"]
    hub.send(missed["buttons"][0]["command"])
    hub.wait_for(content="stale")


def test_a_late_heartbeat_with_nothing_to_say_stays_quiet(hub):
    hub.agent("echo NO_REPLY_NECESSARY")
    add(hub.start(), "beat", every="30m", message="Anything?")
    outage(hub, beat=timedelta(minutes=10))
    hub.wait_for(outcome="answered")
    assert hub.records(source="job") == []


def test_a_crash_before_the_clock_and_the_file_are_saved_repeats_nothing(hub):
    hub.start()
    add(hub, "once", at="3s", message="once", reply="reply")
    files = {path: hub.read(path) for path in (CHAT, CLOCKS)}
    hub.wait_for(outcome="answered")
    hub.kill()
    for path, content in files.items():
        hub.write(path, content)
    settle(hub.start())
    assert len(hub.records(content="once")) == len(hub.records(content="reply")) == 1
    until(lambda: hub.read(CHAT)["jobs"] == [])


def test_a_job_that_kills_the_hub_does_not_loop(hub):
    hub.agent("echo ran >> runs; kill -9 $PPID")
    add(hub.start(), "restart", at="1s", message="x")
    hub.process.wait(60)
    settle(hub.start())
    hub.wait_for(outcome="interrupted")
    assert (hub.root / "runs").read_text() == "ran\n"


def test_many_jobs_each_run_once_through_crashes(hub):
    jobs = [{"id": f"j{n}", "schedule": {"at": "2020-01-01T00:00Z"}, "reply": f"r{n}"} for n in range(600)]
    hub.write(CHAT, {"jobs": jobs})
    for reached in (30, 320):
        hub.start()
        until(lambda reached=reached: len(hub.records(source="router")) >= reached)
        hub.kill()
    hub.start()
    until(lambda: hub.read(CHAT)["jobs"] == [])
    assert Counter(r["content"].split()[0] for r in hub.records(source="router")) == {f"r{n}": 1 for n in range(600)}


def test_runs_do_not_pile_up_behind_a_slow_one(hub):
    hub.agent(HELD + "echo done")
    add(hub.start(), "a", cron="* * * * * *", message="work", reply="tick")
    until(lambda: len(hub.records(content="tick")) >= 3)
    assert len(hub.records(role="user")) == 1
    assert "not over yet" in hub.cli("jobs", "run", "a", code=1).stderr
    (hub.root / "go").touch()
    until(lambda: len(hub.records(role="user")) >= 2)


def test_after_a_sleep_the_latest_occurrence_alone_runs(hub):
    add(hub.start(), "a", cron="* * * * * *", reply="tick")
    hub.wait_for(content="tick")
    os.kill(hub.process.pid, signal.SIGSTOP)
    asleep = datetime.now(UTC)
    until(lambda: datetime.now(UTC) > asleep + timedelta(seconds=4))
    os.kill(hub.process.pid, signal.SIGCONT)
    settle(hub)
    dues = [
        datetime.fromisoformat(r["origin"].split(":", 3)[3].removesuffix(":reply")) for r in hub.records(content="tick")
    ]
    assert not [due for due in dues if asleep < due < asleep + timedelta(seconds=3)]
    assert max(dues) > asleep


def test_the_scheduler_outlives_a_failed_save_and_says_so(hub):
    hub.write(CHAT, {"jobs": [{"id": "a", "schedule": {"every": "1s"}, "reply": "tick"}]})
    hub.write("state/jobs", "a file where the folder should be")
    hub.start()
    until(lambda: any("state/jobs" in link["problem"] for link in hub.call("status")["connections"]))
    until(lambda: len(hub.records(content="tick")) >= 2)
    (hub.home / "state/jobs").unlink()
    until(lambda: hub.read(CLOCKS) and not any(link["problem"] for link in hub.call("status")["connections"]))


def test_a_check_wakes_the_agent_only_when_it_passes_and_adds_its_output(hub):
    hub.agent('cp "$CLAW_MESSAGE_FILE" heard; echo NO_REPLY_NECESSARY')
    add(hub.start(), "beat", every="1s", message="Look:", check="echo >> checks; cat $FILE", env={"FILE": "news"})
    until(lambda: (hub.root / "checks").exists() and len((hub.root / "checks").read_text()) >= 2)
    assert hub.records(role="user") == hub.records(source="job") == []
    (hub.root / "news").write_text("the build broke")
    hub.wait_for(outcome="answered")
    assert hub.records(role="user")[0]["content"] == "Look:\n\n```\nthe build broke\n```"


@pytest.mark.parametrize(("check", "told"), [("no-such-program", "exit code 127"), ("false", "did not exit with 0")])
def test_the_owner_hears_why_a_job_run_by_hand_did_nothing(hub, check, told):
    add(hub.start(), "a", every="1d", message="x", check=check)
    hub.cli("jobs", "run", "a")
    assert told in hub.wait_for(source="job")["content"]


def test_a_check_that_takes_too_long_is_ended_and_the_owner_is_told_once(hub):
    hurried = "import hub.features.jobs.checks as o, runpy, sys; o.SECONDS = 1; del sys.argv[0]; "
    hub.start((sys.executable, "-P", "-c", hurried + "runpy.run_path(sys.argv[0], run_name='__main__')"))
    add(hub, "a", every="1s", message="x", check="sleep 600 & echo $! >> sleepers; wait")
    until(lambda: (hub.root / "sleepers").exists() and len((hub.root / "sleepers").read_text().split()) >= 3)
    assert not any(map(is_alive, (hub.root / "sleepers").read_text().split()[:2]))
    (told,) = hub.records()
    assert "stopped after 1 seconds" in told["content"]


def test_a_slow_check_holds_up_no_other_job_and_a_deleted_chat_stays_deleted(hub):
    hub.cli("chats", "add", "side")
    add(hub.start(), "slow", "side", every="1s", reply="x", check=HELD + "touch over")
    until((hub.root / "started").exists)
    add(hub, "quick", "side", at="1s", reply="quick")
    hub.wait_for("side", content="quick")
    hub.cli("chats", "delete", "side")
    (hub.root / "go").touch()
    until((hub.root / "over").exists)
    settle(hub)
    assert not (hub.home / "chats/side").exists()


def test_a_full_queue_delays_a_job_says_so_and_holds_up_no_reminder(hub):
    hub.agent(HELD + "echo done")
    hub.start().post("hold the chat")
    until((hub.root / "started").exists)
    waiting = [hub.post("wait") for _ in range(1000)]
    add(hub, "work", at="1s", message="the job")
    until(lambda: any("1,000 messages" in link["problem"] for link in hub.call("status")["connections"]))
    settle(hub)
    hub.send("/stop")
    assert hub.outcome(waiting[-1])["outcome"] == "stopped"
    hub.wait_for(role="user", content="the job")
    until(lambda: not any(link["problem"] for link in hub.call("status")["connections"]))
