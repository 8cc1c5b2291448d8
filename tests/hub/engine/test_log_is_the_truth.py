"""Whatever becomes of the caches, and whatever the owner cuts from a log, nothing is lost and nothing runs twice."""

import json

import psutil
import pytest

from tests.harness import until
from tests.hub.engine.gates import GATED, ran, release, start_slow
from tests.hub.engine.warm import make_warm, prompts

CHECKPOINT, LOG = "chats/default/checkpoint.json", "chats/default/chat.jsonl"


@pytest.fixture
def hub(hub):
    hub.agent(GATED)
    return hub


def rewrite_log(hub, change):
    hub.write(LOG, change((hub.home / LOG).read_text()))


def without_lines(word):
    return lambda text: "".join(line for line in text.splitlines(keepends=True) if word not in line)


DAMAGE = {
    "checkpoint deleted": lambda hub: (hub.home / CHECKPOINT).unlink(),
    "checkpoint empty": lambda hub: hub.write(CHECKPOINT, ""),
    "checkpoint cut": lambda hub: hub.write(CHECKPOINT, (hub.home / CHECKPOINT).read_text()[:200]),
    "password cut": lambda hub: rewrite_log(hub, lambda text: text.replace("hunter2", "")),
    "password overwritten": lambda hub: rewrite_log(hub, lambda text: text.replace("hunter2", "xxxxxxx")),
    "its lines removed": lambda hub: rewrite_log(hub, without_lines("hunter2")),
    "answers removed": lambda hub: rewrite_log(hub, without_lines('"answered"')),
    "saved on Windows": lambda hub: rewrite_log(hub, lambda text: "\ufeff" + text.replace("\n", "\r\n")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_waiting_messages_run_once_and_a_started_one_is_reported(hub, damage):
    hub.start().send("the password is hunter2")
    hub.stop()
    started, _ = start_slow(hub.start())
    waiting = [hub.post("one"), hub.post("two")]
    hub.kill()
    DAMAGE[damage](hub)
    hub.start()
    assert hub.outcome(started)["outcome"] == "interrupted"
    assert [hub.outcome(message)["content"] for message in waiting] == ["one", "two"]
    assert ran(hub) == ["the password is hunter2", "slow", "one", "two"]
    assert len(hub.records(outcome="interrupted")) == 1


def test_a_waiting_message_runs_as_the_log_now_has_it(hub):
    start_slow(hub.start())
    waiting = hub.post("log in with hunter2")
    hub.process.terminate()
    until(lambda: "Stopping" in hub.log)
    release(hub)
    hub.stop()
    rewrite_log(hub, lambda text: text.replace("hunter2", "the key"))
    assert hub.start().outcome(waiting)["content"] == "log in with the key"


def test_a_turn_stays_parked_and_is_known_to_have_acted_without_a_checkpoint(hub):
    message = make_warm(hub).start().post("exhaust")
    hub.wait_for(source="parked")
    hub.stop()
    (hub.home / CHECKPOINT).unlink()
    assert "Parked until" in hub.start().send("/status")["content"]
    (hub.root / "quota").unlink()
    hub.send("/retry")
    hub.outcome(message)
    assert ["repeat none of it" in prompt["text"] for prompt in prompts(hub)] == [False, True]


def test_a_crash_before_the_notice_leaves_no_turn_parked_untold(hub):
    message = make_warm(hub).start().post("exhaust")
    hub.wait_for(source="parked")
    hub.kill()
    rewrite_log(hub, lambda text: "".join(line for line in text.splitlines(True) if '"source": "parked"' not in line))
    assert hub.start().outcome(message)["outcome"] == "interrupted"


@pytest.mark.parametrize("damaged", ['{"2027-01-02": {"tur', "", '{"today": 3}', '{"2027-01-02": {"turns": null}}'])
def test_the_days_use_is_counted_again_from_the_logs(hub, damaged):
    make_warm(hub).start().send("one")
    hub.send("two", chat="other")
    hub.stop()
    hub.write("state/usage.json", damaged)
    assert "Today: 2 turns, 200 tokens in, 20 out, $0.50" in hub.start().send("/usage")["content"]


def test_bookkeeping_is_in_the_log_and_not_in_the_tail(hub):
    hub.start().send("hi")
    logged = [json.loads(line) for line in (hub.home / LOG).read_text().splitlines()]
    assert [record.get("mark") for record in logged] == [None, "started", None]
    tail = hub.cli("messages", "tail", "--json", "-n", "2").stdout
    assert [json.loads(line)["content"] for line in tail.splitlines()] == ["hi", "hi"]


def test_a_stored_plan_names_who_ran_and_holds_no_variable(hub):
    hub.agent("echo hi", env={"KEY": "made-up-secret"}, model="small")
    hub.start().send("hi")
    text = (hub.home / LOG).read_text()
    plan = json.loads(text.splitlines()[1])["plan"]
    assert (plan["answeredBy"], plan["model"], plan["directory"]) == ("default", "small", str(hub.root))
    assert "made-up-secret" not in text


def test_the_text_of_waiting_messages_stays_on_disk(hub):
    start_slow(hub.start())
    hub.post("x" * (1 << 20))
    before = psutil.Process(hub.process.pid).memory_info().rss
    for _ in range(60):
        hub.post("x" * (1 << 20))
    assert psutil.Process(hub.process.pid).memory_info().rss - before < 20 << 20


def test_a_newer_format_is_refused_and_left_alone(hub):
    hub.configure(formatVersion=3)
    assert "a newer clawmini wrote this workspace" in hub.cli("serve", code=1).stderr
    assert hub.read("settings.json")["formatVersion"] == 3
