import asyncio
import time

import pytest

from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.harness import is_alive, until
from tests.hub.engine.warm import make_warm, prompts


@pytest.fixture
def hub(hub):
    return make_warm(hub)


def test_the_process_stays_until_a_setting_changes_and_the_session_stays_even_then(hub):
    hub.start().send("one")
    hub.send("two")
    make_warm(hub, model="big").send("three")
    one, two, three = prompts(hub)
    assert one["pid"] == two["pid"] != three["pid"] and not is_alive(one["pid"])
    assert (three["model"], three["resume"]) == ("big", one["session"])


def test_idle_processes_are_bounded_in_number_and_in_time(hub):
    hub.configure(maxIdleAgents=1)
    hub.start().send("one", chat="a")
    hub.send("two", chat="b")
    first, second = prompts(hub)
    until(lambda: not is_alive(first["pid"]))
    assert is_alive(second["pid"])
    hub.configure(idleTimeoutMs=50)
    hub.send("three", chat="b")
    until(lambda: not is_alive(second["pid"]))
    assert hub.send("four", chat="a")["content"] == "got four" and prompts(hub)[-1]["resume"] == first["session"]


def test_a_lost_session_is_replaced_with_a_hand_over(hub):
    hub.start().send("remember me")
    hub.stop()
    (hub.root / "amnesia").touch()
    assert hub.start().send("again")["content"] == "got again"
    old, new = prompts(hub)
    assert "User: remember me" in new["text"] and new["session"] != old["session"]
    assert hub.read("agents/default/sessions/default/settings.json")["env"]["SESSION_ID"] == new["session"]
    assert "context was lost" in hub.wait_for(source="hub")["content"]


def test_a_lost_session_is_told_of_a_turn_that_was_stopped(hub):
    hub.start().post("work on the report")
    until(lambda: any(run["tool"] for run in hub.call("status")["runs"]))
    hub.send("/stop")
    (hub.root / "amnesia").touch()
    assert hub.send("go on")["content"] == "got go on"
    assert "User: work on the report\n\nAssistant: so far\n\n[No answer." in prompts(hub)[-1]["text"]


def test_stop_ends_the_children_and_keeps_the_session(hub):
    hub.start().post("work")
    until(lambda: hub.call("status")["runs"][0]["tool"] == "Bash: make test")
    hub.send("/stop")
    until(lambda: not is_alive((hub.root / "child").read_text()))
    hub.send("next")
    assert prompts(hub)[1]["resume"] == prompts(hub)[0]["session"]
    assert f"--resume {prompts(hub)[0]['session']}" in hub.send("/handoff")["content"]


def test_a_turn_cut_off_by_a_crash_is_continued_once_and_first(hub):
    cut_off, waiting = hub.start().post("think"), hub.post("later")
    until(lambda: hub.read("agents/default/sessions/default/settings.json"))
    hub.kill()
    hub.start().outcome(waiting)
    assert "will check what was done" in hub.outcome(cut_off)["content"]
    first, second, third = prompts(hub)
    assert "cut off" in second["text"] and second["resume"] == first["session"] and third["text"] == "later"


async def test_a_message_starts_at_once_and_a_quick_second_one_restarts_it(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        make_warm(hub)
        bot.configure(debounceMs=600_000)
        await bot.start()
        bot.dm("think")
        await asyncio.to_thread(prompts, hub)
        await bot.ask("and this")
        assert [prompt["text"] for prompt in prompts(hub)] == ["think", "think\nand this"]
        assert bot.texts == ["got and this"] and len(hub.wait_for(outcome="answered")["messageIds"]) == 2

        bot.dm("work")
        await asyncio.to_thread(until, lambda: any(run["tool"] for run in hub.call("status")["runs"]))
        bot.dm("too late")
        await bot.stored("too late")
        await bot.ask("/interrupt", "got too late")
        assert [prompt["text"] for prompt in prompts(hub)[2:]] == ["work", "too late"]
        assert len({prompt["pid"] for prompt in prompts(hub)}) == 1

        bot.dm("race")
        await asyncio.to_thread(prompts, hub, 5)
        await bot.ask("and that")
        assert "repeat none of it" in prompts(hub)[5]["text"]


def test_a_turn_out_of_quota_is_parked_and_runs_by_itself_even_after_a_crash(hub):
    (hub.root / "quota").write_text(str(time.time() + 3600))
    hub.configure(maxConcurrentRuns=1)
    hub.agent("echo free", "other")
    parked = hub.start().post("first")
    assert "runs by itself at" in hub.wait_for(source="parked")["content"]
    behind = hub.post("second")
    assert "Parked until" in hub.send("/status")["content"]
    assert hub.send("hi", chat="b", agent="other")["content"] == "free\n"

    (hub.root / "quota").write_text(str(time.time() + 4))
    hub.send("/retry")
    until(lambda: len(hub.records(source="parked")) == 2 or hub.records(content="got first"))
    hub.kill()
    hub.start()
    assert [hub.outcome(message)["content"] for message in (parked, behind)] == ["got first", "got second"]


def test_the_daily_budget_stops_turns_until_it_is_lifted(hub):
    hub.configure(dailyBudgetUsd=0.5)
    hub.start()
    assert [hub.send(text)["usage"]["costUsd"] for text in ("one", "two")] == [0.25, 0.25]
    hub.stop()
    refused = hub.start().send("three")
    assert "budget of $0.50" in refused["error"] and len(prompts(hub)) == 2
    assert "Today: 2 turns, 200 tokens in, 20 out, $0.50" in hub.send("/usage")["content"]
    hub.send(refused["buttons"][0]["command"])
    hub.wait_for(content="got three")


def test_a_turn_parked_part_way_goes_on_in_its_session_and_is_told_so(hub):
    message = hub.start().post("/new exhaust")
    try_now, _ = hub.wait_for(source="parked")["buttons"]
    hub.stop()
    (hub.root / "quota").write_text("0")
    hub.start().send(try_now["command"])
    assert hub.outcome(message)["outcome"] == "answered"
    first, second = prompts(hub)
    assert second["session"] == first["session"] and "repeat none of it" in second["text"]
    assert "No message is parked" in hub.send(try_now["command"])["error"] and len(prompts(hub)) == 2


def test_a_fallback_to_a_shell_command_leaves_the_session_alone(hub):
    make_warm(hub, fallbacks=[{"commands": {"new": "echo from-shell"}, "delayMs": 0}]).start().send("one")
    (hub.root / "quota").write_text(str(time.time() + 3600))
    assert hub.send("two")["content"] == "from-shell\n"
    (hub.root / "quota").unlink()
    hub.stop()  # until then it would pass over the agent that is out of quota
    hub.start().send("three")
    first, *_, last = prompts(hub)
    assert last["session"] == first["session"] and not hub.records(source="hub")
    assert "Assistant: from-shell" in last["text"] and "User: one" not in last["text"]


def test_the_hand_over_is_still_owed_after_a_new_session_fails_to_start(hub):
    hub.start().send("remember me")
    command = '[ -e mended ] && cat "$CLAW_MESSAGE_FILE"'
    hub.agent(command, commands={"append": command})
    assert hub.send("fails")["outcome"] == "failed"
    (hub.root / "mended").touch()
    assert "User: remember me" in hub.send("again")["content"]
    assert hub.send("once")["content"] == "once" and len(hub.records(source="hub")) == 1


def test_another_model_ends_the_wait_for_a_quota(hub):
    (hub.root / "quota").write_text(str(time.time() + 3600))
    message = hub.start().post("first")
    hub.wait_for(source="parked")
    (hub.root / "quota").unlink()
    hub.send("/model small")
    assert hub.outcome(message)["content"] == "got first" and prompts(hub)[-1]["model"] == "small"


def test_a_run_that_times_out_keeps_its_session(hub):
    hub.start().send("one")
    assert "time limit" in make_warm(hub, timeoutMs=3000).send("think")["error"]
    assert make_warm(hub).send("two")["content"] == "got two"
    first, *_, last = prompts(hub)
    assert last["resume"] == first["session"] and not hub.records(source="hub")


def test_an_event_of_five_megabytes_costs_neither_its_answer_nor_the_next(hub):
    hub.start()
    assert [hub.send(text)["content"] for text in ("bulky", "next")] == ["got bulky", "got next"]
    assert len({prompt["pid"] for prompt in prompts(hub)}) == 1


def test_a_history_that_is_refused_twice_is_reported_lost_once(hub):
    hub.start().send("remember me")
    failed = hub.send("refuse the picture")
    assert "Your next message starts a new session" in failed["error"]
    assert [button["label"] for button in failed["buttons"]] == ["Retry"]
    hub.send("next")
    *_, refused, last = prompts(hub)
    assert last["session"] != refused["session"]
    assert "User: remember me" in last["text"]
    assert len(hub.records(source="hub")) == 1
