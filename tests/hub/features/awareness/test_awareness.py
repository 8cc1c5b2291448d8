"""What an agent is told of the time, and of what was sent without it."""

from datetime import datetime
from zoneinfo import ZoneInfo

from tests.hub.engine.warm import make_warm, prompts
from tests.hub.features.jobs.test_running import add


def test_the_agent_knows_the_owners_date_time_and_zone(hub):
    make_warm(hub).configure(timezone="Pacific/Kiritimati")
    hub.start()

    before = datetime.now(ZoneInfo("Pacific/Kiritimati"))
    hub.send("hello")
    after = datetime.now(before.tzinfo)

    either = [f"[The owner's time: {t:%A}, {t.day} {t:%B %Y %H:%M} (Pacific/Kiritimati)]" for t in (before, after)]
    assert prompts(hub)[0]["time"] in either


def test_it_hears_once_what_a_reminder_and_a_fresh_session_sent(hub):
    make_warm(hub).start()
    hub.send("hello")
    add(hub, "tea", at="1s", reply="The tea is ready.")
    add(hub, "mail", at="1s", message="two invoices", session={"type": "new"})
    hub.wait_for(content="The tea is ready.")
    hub.wait_for(content="got two invoices")

    hub.send("pay them")
    hub.send("thanks")

    *_, follow_up, last = (prompt["text"] for prompt in prompts(hub, 4))
    assert "The tea is ready." in follow_up
    assert "got two invoices" in follow_up
    assert follow_up.endswith("pay them")
    assert last == "thanks"


def test_a_turn_that_has_no_preamble_uses_up_no_reminder(hub):
    make_warm(hub).start().send("later done")
    add(hub, "tea", at="1d", reply="The tea is ready.")
    hub.call("jobs", action="run", id="tea")

    (hub.root / "wake").touch()
    hub.wait_for(content="got done")
    hub.send("/review")
    hub.send("pour it")

    *_, skill, follow_up = (prompt["text"] for prompt in prompts(hub, 3))
    assert skill == "/review"
    assert "The tea is ready." in follow_up


def test_it_is_not_told_what_it_said_itself_for_a_job(hub):
    make_warm(hub).start()
    add(hub, "mail", at="1s", message="two invoices")
    hub.wait_for(content="got two invoices")

    hub.send("pay them")

    assert prompts(hub, 2)[-1]["text"] == "pay them"


def test_a_shell_agent_gets_only_the_message(hub):
    hub.configure(defaultAgent={"commands": {"new": 'printf %s "$CLAW_CLI_MESSAGE"'}})
    hub.start()
    add(hub, "tea", at="1s", reply="The tea is ready.")
    hub.wait_for(content="The tea is ready.")

    assert hub.send("hello")["content"] == "hello"
