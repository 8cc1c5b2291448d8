"""A workspace that a hub of format 1 wrote and was killed in. `tests/data/format1/make.py` says what is in it."""

import asyncio
import itertools
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from hub.chatlog import reader
from hub.engine import format1
from hub.engine.queue import Queue
from tests import needs
from tests.adapters.rig import Bot
from tests.data.format1.make import FIXTURE, IN_2100, ROOT, furnish, git
from tests.emulators import events
from tests.emulators.discord import FakeDiscord
from tests.emulators.telegram import FakeTelegram
from tests.harness import CLAWMINI, PATIENCE, until
from tests.hub.engine.warm import prompts

pytestmark = needs.git
CHATS = sorted(path.name for path in FIXTURE.glob("chats/*"))
SUBAGENTS = [name for name in CHATS if name.startswith("sub-")]
# Opens the workspace as `serve` does, and is killed before its Nth wait for the disk, or else when all chats are open.
CRASHING = """
import itertools, os, runpy, sys
from hub.engine.hub import LiveHub

def fsync(descriptor, calls=itertools.count(1), last=int(sys.argv[1])):
    if next(calls) == last:
        os._exit(9)

os.fsync = fsync
LiveHub.clear_up = lambda self: os._exit(0)
del sys.argv[:2]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def unpack(hub):
    """Logs stay as they are, since offsets point into them."""
    shutil.rmtree(hub.home, ignore_errors=True)
    shutil.copytree(FIXTURE, hub.home)
    for path in hub.home.rglob("*.json"):
        path.write_text(path.read_text().replace(ROOT, str(hub.root)))
    return hub


@pytest.fixture
def hub(bare_hub):
    hub = unpack(bare_hub)
    furnish(hub)
    (sub,) = (name for name in SUBAGENTS if hub.read(f"chats/{name}/subagent.json")["worktree"])
    hub.worktree = hub.root / ".worktrees" / sub
    git(hub, "worktree", "add", "-qb", f"clawmini/{sub}", hub.worktree)
    return hub


def crashed_at(hub, step):
    argv = [sys.executable, "-P", "-c", CRASHING, str(step), CLAWMINI, "serve", "--quiet"]
    code = subprocess.run(argv, cwd=hub.root, env=hub.env, timeout=PATIENCE).returncode
    assert code in (0, 9)
    return code == 9


def queue_of(log):
    queue = Queue()
    for stored in reader.forward(log, bookkeeping=True):
        queue.apply(stored.record, stored.start)
    return [
        (each.id, each.state, each.plan, each.acted, each.parked_until, each.parkings, each.edit_id)
        for each in queue.pending.values()
    ]


def queues(hub):
    return {chat: queue_of(hub.workspace.chat_log(chat)) for chat in CHATS}


def finish_the_work(hub):
    hub.wait_for(content="the key is made-up\n")
    hub.wait_for("warm", content="got behind the warm turn")
    until(lambda: sum(each["content"].startswith("heard") for each in hub.records("boss")) == 2, "both reports")


async def test_nothing_is_lost_run_twice_or_sent_twice(hub):
    async with FakeTelegram() as telegram_app, FakeDiscord() as discord_app:
        telegram = Bot(hub, telegram_app)
        discord = Bot(hub, discord_app)
        for round_ in ("first start", "second start"):
            await telegram.start()
            await asyncio.to_thread(finish_the_work, hub)
            await telegram.call("notify", text=round_)
            await telegram.heard(round_)
            await discord.heard(round_)
            await events.until(lambda: not list(hub.home.glob("state/jobs/env/*")))
            await telegram.stop()

    assert telegram.runs == ["first in the queue", "second in the queue"]
    for bot, queued in ((telegram, "second"), (discord, "first")):
        answers = [text.rpartition("got ")[2].split("\n")[0] for text in bot.texts if "got " in text]
        assert answers == [f"owed on {bot.app.name}", f"{queued} in the queue"]
        assert bot.count("the key is made-up") == 1
    (interrupted,) = (event for event in telegram.messages if "interrupted" in event.text)
    assert "wait for ever" in interrupted.text
    assert "Retry" in interrupted.buttons
    for chat in set(CHATS) - {"parked"}:
        outcomes = Counter(each for record in hub.records(chat) for each in record.get("messageIds", ()))
        assert outcomes == {record["id"]: 1 for record in hub.records(chat, role="user")}
        assert hub.workspace.chat_log(chat).read_bytes().startswith((FIXTURE / f"chats/{chat}/chat.jsonl").read_bytes())


def test_sessions_that_were_at_work_are_continued_where_they_were(hub):
    sessions = {name: hub.read(f"agents/coder/sessions/{name}/settings.json") for name in SUBAGENTS}
    sessions["warm"] = hub.read("agents/warm/sessions/warm/settings.json")
    assert str(hub.worktree) in [session["directory"] for session in sessions.values()]
    finish_the_work(hub.start())
    for session in sessions.values():
        (continued,) = (each for each in prompts(hub, folder=session["directory"]) if "cut off" in each["text"])
        assert continued["resume"] == session["env"]["SESSION_ID"]
    assert all("finished" in report["content"] for report in hub.records("boss", role="user")[2:])


def test_a_parked_turn_stays_parked_and_is_known_to_have_acted(hub):
    assert "2100" in hub.start().send("/status", chat="parked")["content"]
    assert not (hub.root / "spent/prompts.jsonl").exists()
    hub.send("/retry", chat="parked")
    assert hub.outcome(hub.records("parked")[0]["id"], "parked")["outcome"] == "answered"
    (prompt,) = prompts(hub, folder="spent")
    assert "repeat none of it" in prompt["text"]


def test_jobs_keep_their_clocks(hub):
    before = hub.read("state/jobs/default.json")
    jobs = hub.start().call("jobs", action="list")["jobs"]
    assert [job["id"] for job in jobs] == ["later", "rare"]
    until(lambda: hub.read("state/jobs/default.json") != before)
    assert hub.read("state/jobs/default.json")["later"][:2] == before["later"]
    assert not hub.records(source="job")


def test_a_crash_at_any_step_leads_to_the_same_queues(hub):
    assert not crashed_at(hub, 0)
    expected = queues(hub)
    assert [each[4] for each in expected["parked"]] == [IN_2100]
    for step in itertools.count(1):
        if not crashed_at(unpack(hub), step):
            break
        has_changed = any(b'"mark"' in path.read_bytes() for path in hub.home.glob("chats/*/chat.jsonl"))
        assert hub.read("settings.json")["formatVersion"] == 2 or not has_changed
        for chat in CHATS:
            format1.convert(hub.workspace.chat_log(chat))
        assert queues(hub) == expected, step
    assert step > 2 * len(CHATS)


@pytest.mark.parametrize("chat", ["default", "warm", "parked"])
def test_marks_that_were_written_in_part_lead_to_the_same_queue(hub, chat):
    log = hub.workspace.chat_log(chat)
    before = log.stat().st_size
    format1.convert(log)
    whole = log.read_bytes()
    expected = queue_of(log)
    ends = [end for end in range(before, len(whole)) if whole[end] == ord("\n")]
    for end in (end + shift for end in ends for shift in (-20, 0, 1)):
        log.write_bytes(whole[:end])
        shutil.copy(FIXTURE / f"chats/{chat}/checkpoint.json", log.parent)
        format1.convert(log)
        assert queue_of(log) == expected, end


def test_without_its_checkpoint_what_may_have_run_is_reported_and_not_run(hub):
    (hub.home / "chats/default/checkpoint.json").unlink()
    hub.start().send("new")
    assert (hub.root / "runs").read_text() == "new\n"
    reported = hub.records(outcome="interrupted")
    assert sum(len(record["messageIds"]) for record in reported) == 4
    assert all(record["buttons"][0]["label"] == "Retry" for record in reported)
