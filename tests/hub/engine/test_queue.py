import pytest

from tests.harness import is_alive, until
from tests.hub.engine.gates import GATED, ran, release, start_slow


@pytest.fixture
def hub(hub):
    hub.agent(GATED)
    return hub.start()


def test_a_chat_keeps_its_order_while_other_chats_run_beside_it(hub):
    start_slow(hub)
    ids = [hub.post(text) for text in ("yes", "yes", "last")]
    assert hub.send("beside", chat="other")["outcome"] == "answered"
    release(hub)
    assert [hub.outcome(message)["messageIds"] for message in ids] == [[message] for message in ids]
    assert ran(hub) == ["slow", "beside", "yes", "yes", "last"]


@pytest.mark.parametrize(("settings", "options"), [({"maxConcurrentRuns": 1}, {}), ({}, {"session": "default"})])
def test_a_turn_waits_for_a_slot_and_for_its_session(hub, settings, options):
    hub.configure(**settings)
    start_slow(hub)
    message = hub.post("second", chat="other", **options)
    hub.wait_for("other", source="queue")
    assert ran(hub) == ["slow"]
    release(hub)
    assert hub.outcome(message, "other")["outcome"] == "answered"


def test_stop_ends_the_run_and_drops_the_queue(hub):
    running, pid = start_slow(hub)
    waiting = hub.post("never")
    assert hub.send("/stop")["content"] == "Stopped. Dropped 1 waiting message."
    assert not is_alive(pid)
    assert [hub.outcome(message)["outcome"] for message in (running, waiting)] == ["stopped", "stopped"]
    assert hub.send("next")["content"] == "next" and ran(hub) == ["slow", "next"]


def test_interrupt_sends_everything_waiting_as_one_turn(hub):
    running, _ = start_slow(hub)
    first, _ = hub.post("one"), hub.post("two")
    hub.send("/interrupt and three")
    assert hub.outcome(running)["outcome"] == "stopped"
    assert hub.outcome(first)["content"] == "one\ntwo\nand three"


def test_a_message_that_waits_says_so_and_can_be_cancelled(hub):
    start_slow(hub)
    doomed = hub.post("doomed")
    (button,) = hub.wait_for(source="queue", messageId=doomed)["buttons"]
    kept = hub.post("kept")
    assert hub.send(button["command"])["content"] == "Cancelled."
    release(hub)
    assert hub.outcome(kept)["outcome"] == "answered" and ran(hub) == ["slow", "kept"]
    assert hub.send(button["command"])["outcome"] == "failed"


def test_retry_is_a_new_message_and_its_button_works_once(hub):
    hub.agent('echo "$CLAW_CLI_MESSAGE" >> ran; [ -e mended ]')
    (button,) = [each for each in hub.send("flaky")["buttons"] if each["label"] == "Retry"]
    hub.send("later")
    (hub.root / "mended").touch()
    hub.send(button["command"])
    hub.wait_for(outcome="answered", agentId="default")
    assert "already" in hub.send(button["command"])["error"]
    hub.send("/retry")
    until(lambda: ran(hub) == ["flaky", "later", "flaky", "flaky"])


def test_deleting_a_chat_ends_its_run_and_its_name_starts_fresh(hub):
    _, pid = start_slow(hub, chat="work")
    hub.cli("chats", "delete", "work")
    assert not is_alive(pid) and not (hub.home / "chats/work").exists()
    hub.send("again", chat="work")
    assert [record["content"] for record in hub.records("work")] == ["again", "again"]


def test_a_slip_in_the_settings_does_not_cost_a_running_turn_its_answer(hub):
    running, _ = start_slow(hub)
    hub.write("settings.json", "{,}")
    release(hub)
    assert hub.outcome(running)["content"] == "slow"
    assert "settings.json, line 1" in hub.send("new", chat="default")["error"]


def test_interrupt_merges_neither_a_command_nor_a_message_for_another_agent(hub):
    hub.agent('printf "other %s" "$CLAW_CLI_MESSAGE"', "other")
    start_slow(hub)
    ids = [hub.post("one", agent="other"), hub.post("/new"), hub.post("two", agent="default"), hub.post("three")]
    hub.send("/interrupt")
    assert [hub.outcome(message)["content"] for message in ids] == ["other one", "", "two", "three"]
