"""A turn that a message has joined ends once, for all its messages and with all its words."""

import pytest

from tests.harness import until
from tests.hub.engine.test_safeguards import wait_until_at_work
from tests.hub.engine.warm import make_warm, prompts


@pytest.fixture
def hub(hub):
    return make_warm(hub).start()


def crash_once_logged(hub, passage):
    until(lambda: f'"said":["{passage}"]' in hub.workspace.chat_log("default").read_text().replace('": ', '":'))
    hub.kill()
    hub.start().wait_for(content="finished")


def test_both_messages_share_one_answer(hub):
    first = hub.post("say Looking. | listen")
    wait_until_at_work(hub)
    result = hub.send("say Both are done. | done", live=True)
    assert result["messageIds"][0] == first
    assert result["content"] == "Both are done."
    assert result["earlier"] == ["Looking."]


@pytest.mark.parametrize("then", ["work", "think"])
def test_a_crash_keeps_what_was_said_before_and_after_it_joined(hub, then):
    first = hub.post("say Looking. | listen")
    wait_until_at_work(hub)
    second = hub.post(f"say Changing course. | {then}", live=True)
    crash_once_logged(hub, "Changing course.")
    (report,) = hub.records(outcome="interrupted")
    assert report["messageIds"] == [first, second]
    assert report["earlier"] == ["Looking.", "Changing course."]


def test_a_crash_does_not_repeat_what_went_out_with_a_request(hub):
    hub.post("listen")
    wait_until_at_work(hub)
    hub.post("say I need make. | run make", live=True)
    assert hub.wait_for(source="approval")["earlier"] == ["I need make."]
    crash_once_logged(hub, "I need make.")
    assert "earlier" not in hub.wait_for(outcome="interrupted")


def test_a_turn_that_the_cli_began_is_continued_once(hub):
    hub.send("later say The build failed. | listen")
    (hub.root / "wake").touch()
    wait_until_at_work(hub)
    hub.post("say Mending it. | work", live=True)
    crash_once_logged(hub, "Mending it.")
    hub.send("next")
    (report,) = hub.records(outcome="interrupted")
    assert report["earlier"] == ["The build failed.", "Mending it."]
    assert sum("cut off" in prompt["text"] for prompt in prompts(hub)) == 1


def test_a_message_does_not_join_ahead_of_what_the_owner_typed_before_it(hub):
    hub.post("work")
    wait_until_at_work(hub)
    running = hub.post("listen")
    hub.post("/new", live=True)
    hub.kill()
    hub.start().wait_for(content="finished")
    wait_until_at_work(hub)
    later = hub.post("done", live=True)
    hub.send("/status")
    hub.send("/stop")
    assert later not in hub.outcome(running)["messageIds"]
