import pytest

from tests.harness import until
from tests.hub.engine.warm import make_warm, prompts


@pytest.fixture
def hub(hub):
    return make_warm(hub).start()


def buttons(result):
    return {button["label"]: button["command"] for button in result["buttons"]}


def could_write(hub):
    """For each prompt: whether the CLI had more than its reading tools."""
    return ["tools" not in prompt for prompt in prompts(hub)]


def test_a_plan_is_made_revised_and_carried_out_in_one_session(hub):
    hub.send("before")
    first = hub.send("/plan add a cache")
    revised = hub.send("but smaller")
    assert "has been replaced" in hub.send(buttons(first)["Approve"])["error"]
    assert "footer" not in hub.send("/sh true")
    done = hub.send(buttons(revised)["Approve"])
    assert "Carry it out" in done["content"]
    assert "buttons" not in done
    assert could_write(hub) == [True, False, False, True]
    assert len({prompt["session"] for prompt in prompts(hub)}) == 1
    assert "No plan is waiting" in hub.send(buttons(revised)["Approve"])["error"]


def test_planning_outlasts_a_restart_until_it_is_cancelled(hub):
    hub.send("/plan")
    hub.kill()
    assert "Planning" in hub.start().send("/status")["content"]
    hub.send(buttons(hub.send("add a cache"))["Cancel"])
    hub.send("after")
    assert could_write(hub) == [False, True]


def test_a_job_is_no_part_of_the_plan(hub):
    hub.send("/plan")
    hub.cli("jobs", "add", "nightly", "--every", "1d", "-m", "build")
    hub.cli("jobs", "run", "nightly")
    assert "buttons" not in hub.wait_for(content="got build")
    assert could_write(hub) == [True]


def test_an_approved_plan_that_waits_for_quota_still_runs(hub):
    approve = buttons(hub.send("/plan add a cache"))["Approve"]
    (hub.root / "quota").write_text("9999999999")
    message = hub.post(approve)
    until(lambda: hub.records(source="parked"))
    (hub.root / "quota").unlink()
    hub.send("/retry")
    assert "Carry it out" in hub.outcome(message)["content"]
