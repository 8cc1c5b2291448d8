"""Text that is typed while a request is open."""

import pytest

from tests.hub.engine.warm import make_warm, prompts


@pytest.fixture
def hub(hub):
    return make_warm(hub).start()


def asked(hub, text):
    message = hub.post(text)
    hub.wait_for(source="approval", messageId=message)
    return message


@pytest.mark.parametrize(
    ("typed", "decision"),
    [("yes", "allow"), ("OK!", "allow"), ("👍", "allow"), ("yes, but with -n", "deny"), ("no", "deny"), ("?", "deny")],
)
def test_only_a_plain_yes_approves(hub, typed, decision):
    message = asked(hub, "run make")
    hub.send(typed, live=True)
    assert hub.outcome(message)["content"] == decision
    assert len(prompts(hub)) == 1


def test_deny_takes_a_reason(hub):
    message = asked(hub, "run make")
    assert hub.send("/deny use pytest instead")["content"] == "Denied. You said: `use pytest instead`"
    assert hub.outcome(message)["content"] == "deny"


def test_typed_text_is_the_answer_to_a_question(hub):
    message = asked(hub, "choose tea coffee")
    hub.send("water, please", live=True)
    assert hub.outcome(message)["content"] == "water, please"


def test_what_a_script_sends_and_what_is_for_later_answers_nothing(hub):
    message = asked(hub, "run make")
    scripted = hub.post("yes")
    hub.send("/later yes", live=True)
    hub.send("/deny")
    assert hub.outcome(message)["content"] == "deny"
    assert hub.outcome(scripted)["content"] == "got yes"
    assert [prompt["text"] for prompt in prompts(hub, 3)] == ["run make", "yes", "yes"]


def test_a_request_from_a_job_names_it(hub):
    hub.cli("jobs", "add", "nightly", "--every", "1d", "-m", "run make")
    hub.cli("jobs", "run", "nightly")
    assert hub.wait_for(source="approval")["content"].startswith("Job `nightly` (default) asks")
