"""`clawmini jobs`, `/jobs`, and editing the file by hand."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from hub.control import client
from tests.harness import until

CHAT = "chats/default/settings.json"


def listed(hub, *flags):
    return {job["id"]: job for job in json.loads(hub.cli("jobs", "list", "--json", *flags).stdout)}


def away(job):
    return datetime.fromisoformat(job["nextRun"]) - datetime.now(UTC)


def test_a_job_is_stored_with_the_owners_zone_and_shown_in_it(hub):
    hub.configure(timezone="America/Los_Angeles")
    said = hub.cli("jobs", "add", "call", "--at", "2099-07-01T09:00", "-r", "Call Mum").stdout
    assert "Wednesday, 1 July 2099 09:00 (America/Los_Angeles)" in said
    assert listed(hub)["call"]["nextRun"] == "2099-07-01T16:00:00.000Z"
    assert hub.read(CHAT)["jobs"][0]["timezone"] == "America/Los_Angeles"
    assert "1 July 2099" in hub.cli("jobs", "list").stdout
    assert "Next job: `call` on Wednesday, 1 July 2099" in hub.send("/status")["content"]


def test_a_delay_is_stored_as_an_instant(hub):
    hub.cli("jobs", "add", "tea", "--at", "in 3h", "-r", "Tea")
    stored = datetime.fromisoformat(hub.read(CHAT)["jobs"][0]["schedule"]["at"])
    assert abs(stored - datetime.now(UTC) - timedelta(hours=3)) < timedelta(minutes=2)


def test_adding_an_id_again_replaces_that_job_and_keeps_the_rest_of_the_file(hub):
    other = {"id": "other", "schedule": {"every": "1d"}, "reply": "x", "note": "mine"}
    hub.write(CHAT, {"colour": "red", "jobs": [other]})
    hub.start()
    hub.cli("jobs", "add", "a", "--every", "1h", "-m", "first")
    hub.cli("jobs", "add", "a", "--every", "2h", "-m", "second", "-e", "KEY=hunter2", "-s", "type=new")
    saved = hub.read(CHAT)
    assert (saved["colour"], saved["jobs"][0], len(saved["jobs"])) == ("red", other, 2)
    job = listed(hub)["a"]
    assert (job["message"], job["envNames"], job["session"]) == ("second", ["KEY"], {"type": "new"})
    assert away(job) > timedelta(minutes=110)
    assert "hunter2" not in json.dumps(job)


def test_a_bad_job_is_refused_when_it_is_added(hub):
    hub.start()
    for flags, cause in [
        (["a", "--cron", "0 25 * * *", "-m", "x"], "bad hour"),
        (["a", "--every", "soon", "-m", "x"], "not an interval"),
        (["a", "--at", "2020-01-01T09:00", "-m", "x"], "in the past"),
        (["a", "--every", "1h", "--tz", "Europe/Berln", "-m", "x"], "not a time zone"),
        (["a", "--every", "1h"], "needs a message"),
        (["a", "--every", "1h", "-m", "x", "-a", "nobody"], 'no agent "nobody"'),
        (["a", "--every", "1h", "-m", "x", "-c", "nowhere"], 'no chat "nowhere"'),
        (["a b", "--every", "1h", "-m", "x"], "not a valid job id"),
    ]:
        assert cause in hub.cli("jobs", "add", *flags, code=1).stderr
    hub.cli("jobs", "add", "a", "--every", "1h", "--at", "1h", "-m", "x", code=2)
    assert 'no job "a"' in hub.cli("jobs", "delete", "a", code=1).stderr
    assert listed(hub) == {}


def test_listing_and_deleting_start_no_hub(hub):
    hub.write(CHAT, {"jobs": [{"id": "a", "schedule": {"every": "1h"}, "reply": "x"}]})
    assert "not running" in hub.cli("jobs", "list").stderr
    hub.cli("jobs", "delete", "a")
    assert hub.read(CHAT)["jobs"] == []
    assert not client.is_running(hub.workspace)


def test_the_buttons_of_jobs_run_delete_and_turn_the_page(hub):
    jobs = [{"id": f"job {n}", "schedule": {"every": f"{n}d"}, "reply": f"text {n}"} for n in range(1, 11)]
    hub.write(CHAT, {"jobs": jobs})
    hub.start()
    buttons = {button["label"]: button["command"] for button in hub.send("/jobs")["buttons"]}
    before = listed(hub)["job 1"]["nextRun"]
    hub.send(buttons["Run job 1"])
    hub.wait_for(source="router", content="text 1")
    hub.send(buttons["Delete job 2"])
    assert hub.send(buttons["Delete job 2"])["outcome"] == "failed"
    assert listed(hub)["job 1"]["nextRun"] == before
    assert "job 2" not in listed(hub)
    assert "text 10" in hub.send(buttons["More"])["content"]


def test_a_job_written_by_hand_runs_and_a_broken_one_stops_only_itself(hub):
    hub.start()
    jobs = [
        {"id": "typo", "schedule": {"every": "1h"}, "mesage": "x"},
        "nonsense",
        {"id": 7, "schedule": {"at": "1s"}, "reply": "by hand"},
    ]
    hub.write(CHAT, "\ufeff" + json.dumps({"jobs": jobs}, indent=1).replace("\n", "\r\n"))
    hub.wait_for(content="by hand")
    (notice,) = hub.records(source="job")
    assert 'did you mean "message"' in notice["content"]
    until(lambda: json.loads((hub.home / CHAT).read_bytes())["jobs"] == jobs[:2])
    assert "mesage" in listed(hub)["typo"]["error"]
    hub.cli("jobs", "delete", "#2")
    assert list(listed(hub)) == ["typo"]


def test_an_unreadable_file_is_reported_never_overwritten_and_keeps_its_clocks(hub):
    hub.start()
    hub.cli("jobs", "add", "a", "--every", "1h", "-r", "x")
    due, good = listed(hub)["a"]["nextRun"], (hub.home / CHAT).read_text()
    hub.write(CHAT, broken := good.replace("]", ",]"))
    assert "trailing comma" in hub.wait_for(source="job")["content"]
    hub.stop()
    hub.start()
    for action in (["add", "b", "--every", "1h", "-r", "x"], ["delete", "a"], ["list"]):
        assert "trailing comma" in hub.cli("jobs", *action, code=1).stderr
    assert (hub.home / CHAT).read_text() == broken
    hub.write(CHAT, good)
    assert listed(hub)["a"]["nextRun"] == due


def test_a_job_with_no_zone_follows_the_workspaces(hub):
    hub.write(CHAT, {"jobs": [{"id": "a", "schedule": {"cron": "0 9 * * *"}, "reply": "x"}]})
    hub.start()
    assert "T09:00" in listed(hub)["a"]["nextRun"]
    hub.configure(timezone="Asia/Tokyo")
    assert "T00:00" in listed(hub)["a"]["nextRun"]


@pytest.fixture
def original(bare_hub):
    shutil.copytree(Path(__file__).parents[3] / "data/original/dot-clawmini", bare_hub.home)
    shutil.rmtree(bare_hub.home / "adapters")
    bare_hub.configure(api=False)
    return bare_hub


def test_the_originals_jobs_start_their_clocks_when_it_is_opened(original):
    (original.root / original.read("agents/coder/settings.json")["directory"]).mkdir(parents=True)
    before = {
        chat: (original.records(chat), original.read(f"chats/{chat}/settings.json")) for chat in ("default", "work")
    }
    original.start()
    assert timedelta(minutes=28) < away(listed(original, "-c", "default")["heartbeat"]) <= timedelta(minutes=30)
    assert listed(original, "-c", "ops")["launch"]["nextRun"] == "2099-01-01T09:00:00.000Z"
    assert {chat: (original.records(chat), original.read(f"chats/{chat}/settings.json")) for chat in before} == before
    original.cli("jobs", "run", "standup")
    result = original.wait_for("work", outcome="answered")
    assert "new]" in result["content"]
    assert "Write the standup" in result["content"]
    assert original.read("chats/work/settings.json") == before["work"][1]
