"""A turn that the CLI begins by itself is a turn like any other."""

import asyncio

import psutil
import pytest

from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.harness import is_alive, until
from tests.hub.engine.gates import GATED, release, start_slow
from tests.hub.engine.test_safeguards import phases, wait_until_at_work
from tests.hub.engine.warm import make_warm, prompts


@pytest.fixture
def hub(hub):
    return make_warm(hub)


def wake(hub):
    (hub.root / "wake").touch()


def test_it_is_logged_and_counted_and_later_messages_get_their_own_answers(hub):
    hub.start().send("later say The build failed. | done")
    wake(hub)
    assert hub.wait_for(content="The build failed.")["usage"]["costUsd"] == 0.25
    assert hub.send("next")["content"] == "got next"
    assert "Today: 3 turns" in hub.send("/usage")["content"]


async def test_it_asks_and_answers_on_the_phone(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        make_warm(hub)
        await bot.start()
        await bot.ask("later say The build failed. | run make")
        wake(hub)
        request = await bot.heard("asks to use Bash")
        assert "The build failed." in "".join(bot.texts[1:])
        bot.press(request, "Allow")
        await asyncio.to_thread(until, lambda: len(hub.records(answeredBy="default")) == 2)
        await bot.ask("later say It is mended. | done")
        wake(hub)
        await app.wait_for(lambda event: event.kind == "send" and event.text == "It is mended.")
        assert sum(text.startswith("The build failed.") for text in bot.texts) == 1
        hub.close()


def test_it_waits_for_a_slot(hub):
    hub.configure(maxConcurrentRuns=1)
    hub.agent(GATED, "gated", directory=".")
    hub.start().send("later work")
    start_slow(hub, chat="other", agent="gated")
    wake(hub)
    until(lambda: phases(hub) == {"default": "queued", "other": "running"})
    agent = psutil.Process(prompts(hub)[0]["pid"])
    until(lambda: agent.status() == psutil.STATUS_STOPPED, "the agent to be held still", seconds=10)
    release(hub)
    wait_until_at_work(hub)


def test_over_the_budget_it_is_ended_and_the_owner_is_told(hub):
    hub.configure(dailyBudgetUsd=0.25)
    hub.start().send("later work")
    wake(hub)
    assert "budget of $0.25" in hub.wait_for(outcome="failed")["error"]
    until(lambda: not is_alive(prompts(hub)[0]["pid"]), "the agent to end", seconds=10)
    assert len(hub.records(outcome="failed")) == 1


def test_what_it_said_arrives_even_over_the_budget(hub):
    hub.configure(dailyBudgetUsd=0.25)
    hub.start().send("later say The build failed. | done")
    wake(hub)
    until(lambda: hub.records(role="log")[1:])
    assert "The build failed." in str(hub.records(role="log")[1:])


def test_stop_ends_it_with_its_children_and_keeps_its_words(hub):
    hub.start().send("later say The build failed. | work")
    wake(hub)
    wait_until_at_work(hub)
    assert hub.send("/stop")["content"] == "Stopped."
    assert "The build failed." in hub.wait_for(outcome="stopped")["earlier"]
    until(lambda: not is_alive((hub.root / "child").read_text()))
    assert hub.send("next")["content"] == "got next"


def test_one_that_a_crash_cuts_off_is_reported_with_its_words(hub):
    hub.start().send("later say The build failed. | work")
    wake(hub)
    until(lambda: '"acted"' in hub.workspace.chat_log("default").read_text())
    hub.kill()
    assert hub.start().wait_for(outcome="interrupted")["earlier"] == ["The build failed."]
    assert hub.send("next")["content"] == "got next"


def test_stop_keeps_the_words_of_one_that_waits_behind_another_turn(hub):
    hub.agent(GATED, "gated", directory=".")
    hub.start().send("later say The build failed. | work")
    start_slow(hub, agent="gated")
    wake(hub)
    until(lambda: "ownTurn" in hub.workspace.chat_log("default").read_text())
    assert hub.send("/stop")["content"] == "Stopped."
    assert hub.wait_for(earlier=["The build failed.", "so far"])["silent"]
    until(lambda: not is_alive(prompts(hub)[0]["pid"]), "the agent to end", seconds=10)
