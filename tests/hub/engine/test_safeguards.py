"""Rules that ordinary use never comes near, each of which would go unnoticed if it broke."""

import asyncio
import json
import sys
import time

import psutil
import pytest

from hub.engine.execution import MOST_PARKINGS
from tests import needs
from tests.adapters.rig import Bot
from tests.adapters.web.site import Site
from tests.adapters.web.test_rest import events
from tests.emulators.telegram import FakeTelegram
from tests.harness import until
from tests.hub.engine.gates import GATED, ran, release, start_slow
from tests.hub.engine.test_approvals import asked
from tests.hub.engine.warm import make_warm, prompts

# The mark that parks a turn waits for the file `park`, so that the turn is too far on to be halted.
SLOW_TO_PARK = """
import asyncio, pathlib, runpy, sys
from hub.chatlog.records import Parked
from hub.engine.journal import Journal

async def mark(self, record, ids, mark=Journal.mark):
    while isinstance(record, Parked) and not pathlib.Path("park").exists():
        pathlib.Path("parking").touch()
        await asyncio.sleep(0.02)
    await mark(self, record, ids)

Journal.mark = mark
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def hub(hub):
    return make_warm(hub)


def phases(hub):
    return {run["chatId"]: run["phase"] for run in hub.call("status")["runs"]}


def add_warm(hub, name):
    """With a quota of its own."""
    env = {"QUOTA_FILE": name + ".quota"}
    hub.write(f"agents/{name}/settings.json", hub.read("settings.json")["defaultAgent"] | {"env": env})
    (hub.root / name).mkdir()


def spend_quota(folder, seconds=3600, file="quota"):
    (folder / file).write_text(str(time.time() + seconds))


def wait_until_at_work(hub, chat="default"):
    until(lambda: any(run["tool"] for run in hub.call("status")["runs"] if run["chatId"] == chat), "a tool")


@pytest.fixture
def one_slot(hub):
    hub.configure(maxConcurrentRuns=1)
    hub.agent(GATED, "gated", directory=".")
    return hub.start()


def test_an_approved_turn_waits_for_a_slot(one_slot, hub):
    message, _, buttons = asked(hub, "run make")
    start_slow(hub, chat="other", agent="gated")
    hub.send(buttons["Allow"])
    until(lambda: phases(hub).get("default") != "asking")
    assert phases(hub) == {"default": "queued", "other": "running"}
    release(hub)
    assert hub.outcome(message)["content"] == "allow"


def test_an_approved_turn_takes_the_free_slot(one_slot, hub):
    _, _, buttons = asked(hub, "withdraw")
    hub.send(buttons["Allow"])
    until(lambda: phases(hub) == {"default": "running"})
    hub.post("quick", chat="other", agent="gated")
    until(lambda: phases(hub).get("other") == "queued" or ran(hub))
    assert not ran(hub)


def test_a_cli_that_withdraws_its_request_is_held_still_until_there_is_a_slot(one_slot, hub):
    message, _, buttons = asked(hub, "withdraw")
    start_slow(hub, chat="other", agent="gated")
    (hub.root / "withdraw").touch()
    agent = psutil.Process(prompts(hub)[0]["pid"])
    until(lambda: agent.status() == psutil.STATUS_STOPPED)
    (hub.root / "finish").touch()
    assert "no longer open" in hub.send(buttons["Allow"])["error"]
    assert phases(hub) == {"default": "queued", "other": "running"}
    release(hub)
    assert hub.outcome(message)["content"] == "got withdraw"


def test_a_turn_waits_while_either_of_two_requests_is_open(hub):
    message = hub.start().post("both make ls")
    until(lambda: len(hub.records(source="approval")) == 2)
    first, second = (record["request"] for record in hub.records(source="approval"))
    hub.send(f"/approve {first}")
    until(lambda: '"closed"' in hub.workspace.chat_log("default").read_text())
    assert phases(hub) == {"default": "asking"}
    hub.send(f"/deny {second}")
    assert hub.outcome(message)["content"] == "allow deny"


def test_a_message_is_parked_only_so_often_even_across_restarts(hub):
    spend_quota(hub.root)
    message = hub.start().post("first")
    for count in range(1, MOST_PARKINGS + 1):
        until(lambda count=count: len(hub.records(source="parked")) == count)
        hub.kill()
        hub.start().send("/retry")
    until(lambda: hub.records(outcome="failed") or hub.records(source="parked")[MOST_PARKINGS:])
    assert len(hub.records(source="parked")) == MOST_PARKINGS
    assert "out of quota" in hub.outcome(message)["error"]


def test_stop_drops_a_message_that_is_being_parked(hub):
    spend_quota(hub.root)
    message = hub.start((sys.executable, "-P", "-c", SLOW_TO_PARK)).post("first")
    until((hub.root / "parking").exists)
    behind = hub.post("behind")
    stop = hub.post("/stop")
    hub.outcome(behind)
    (hub.root / "park").touch()
    assert hub.outcome(stop)["content"] == "Stopped. Dropped 2 waiting messages."
    assert hub.records(outcome="stopped", messageId=message)


def test_a_turn_is_parked_until_the_earliest_quota_returns(hub):
    for name, hours in (("soon", 1), ("late", 3)):
        add_warm(hub, name)
        spend_quota(hub.root, hours * 3600, f"{name}.quota")
    spend_quota(hub.root, 2 * 3600)
    make_warm(hub, fallbacks=[{"agent": name, "retries": 0, "delayMs": 0} for name in ("soon", "late")])
    hub.start().post("first")
    hub.wait_for(source="parked")
    logged = map(json.loads, hub.workspace.chat_log("default").read_text().splitlines())
    (until_when,) = (record["until"] for record in logged if record.get("mark") == "parked")
    assert until_when == pytest.approx(float((hub.root / "soon.quota").read_text()), abs=1)


async def test_a_turn_that_has_spawned_is_not_restarted_by_a_quick_second_message(hub):
    hub.agent("sleep 600", "helper")
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        make_warm(hub, approvals="never")
        bot.configure(debounceMs=600_000)
        await bot.start()
        bot.dm("unseen clawmini-lite subagents spawn --async --agent helper task && touch spawned")
        await asyncio.to_thread(until, (hub.root / "spawned").exists)
        bot.dm("and this")
        await bot.stored("and this")
        await bot.ask("/interrupt", "got and this")
        assert prompts(hub)[1]["text"] == "and this"
        hub.close()


async def test_a_turn_that_acts_just_as_it_is_restarted_loses_no_words(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        make_warm(hub, approvals="never")
        bot.configure(debounceMs=600_000)
        await bot.start()
        bot.dm("late")
        await asyncio.to_thread(until, (hub.root / "prompts.jsonl").exists)
        await bot.ask("and this")
        assert bot.texts == ["Building it.", "got and this"]


def test_a_stand_in_that_had_acted_is_the_one_that_is_continued_after_a_crash(hub):
    add_warm(hub, "spare")
    make_warm(hub, fallbacks=[{"agent": "spare", "retries": 0, "delayMs": 0}]).start().send("hello")
    spend_quota(hub.root)
    hub.post("work")
    wait_until_at_work(hub)
    until(lambda: list(hub.home.glob("agents/spare/sessions/*/settings.json")))
    hub.kill()
    (hub.root / "quota").unlink()
    assert hub.start().wait_for(content="finished")["answeredBy"] == "spare"
    _, refused, cut_off, continued = prompts(hub)
    assert continued["resume"] == cut_off["session"] != refused["session"]


@needs.git
def test_a_sub_agent_in_a_worktree_is_continued_after_a_crash(hub):
    add_warm(hub, "coder")
    commit = "git init -q && git -c user.name=a -c user.email=a@example.org commit -qm a --allow-empty"
    spawn = "clawmini-lite subagents spawn --async --worktree --agent coder work"
    hub.agent(f'if [ "$CLAW_CLI_MESSAGE" = go ]; then {commit} && {spawn}; else echo heard; fi')
    sub = hub.start().send("go")["content"].strip()
    wait_until_at_work(hub, sub)
    until(lambda: hub.read(f"agents/coder/sessions/{sub}/settings.json"))
    hub.kill()
    hub.start().wait_for(content="heard\n")
    cut_off, continued = prompts(hub, folder=f".worktrees/{sub}")
    assert continued["resume"] == cut_off["session"]
    assert hub.records(role="user")[1]["content"].endswith("finished")


def test_a_routers_blank_message_runs_no_agent_even_with_a_file(hub):
    hub.agent(GATED)
    hub.configure(routers=["""echo '{"message": " ", "reply": "Filed."}'"""])
    (hub.root / "note.txt").write_text("text")
    assert "Filed." in hub.start().cli("messages", "send", "-f", "note.txt", "keep this").stderr
    assert hub.records(role="user")[0]["files"]
    assert not ran(hub)


def test_bookkeeping_is_not_in_history_rest_or_the_stream(hub):
    hub.agent("clawmini-lite history", "reader")
    with Site(hub) as site, site.api.stream("GET", "/api/chats/default/stream") as stream:
        message, _, buttons = asked(hub, "say Private-note | run make")
        hub.send(buttons["Allow"])
        hub.outcome(message)
        history = hub.send("read", agent="reader")
        streamed = []
        for _, record in events(stream.iter_lines()):
            streamed += [record["id"]] if record else []
            if history["id"] in streamed:
                break
        listed = [record["id"] for record in site.api.get("/api/chats/default").json()]
    logged = [json.loads(line) for line in hub.workspace.chat_log("default").read_text().splitlines()]
    marks = [record for record in logged if "mark" in record]
    assert {record["mark"] for record in marks} == {"started", "acted", "closed"}
    assert listed == streamed == [record["id"] for record in logged if record not in marks]
    assert message in history["content"]
    assert not [record for record in marks if record["id"] in history["content"]]


async def test_send_now_that_is_pressed_too_late_runs_no_agent(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        await bot.start()
        bot.dm("wait")
        await bot.running("wait")
        notice = await bot.ask("second", "This waits")
        bot.release()
        await bot.heard("got second")

        bot.press(notice, "Send now")

        await bot.heard("Nothing is running")
        assert bot.runs == ["wait", "second"]
