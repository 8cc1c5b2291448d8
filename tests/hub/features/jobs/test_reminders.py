"""A reminder's Done and Snooze."""

from datetime import UTC, datetime, timedelta

from tests.hub.features.jobs.test_running import CHAT, add


def test_snooze_brings_the_reminder_back_once_and_done_calls_that_off(hub):
    hub.start()
    add(hub, "tea", at="1s", reply="The tea is ready.")
    buttons = {each["label"]: each["command"] for each in hub.wait_for(content="The tea is ready.")["buttons"]}
    assert list(buttons) == ["Done", "Snooze 1 hour", "Tomorrow"]

    hub.send(buttons["Tomorrow"])
    assert hub.send(buttons["Snooze 1 hour"])["content"].startswith("Snoozed until")

    (snoozed,) = (job for job in hub.read(CHAT)["jobs"] if job["id"] != "tea")
    assert snoozed["reply"] == "The tea is ready."
    due_in = datetime.fromisoformat(snoozed["schedule"]["at"]) - datetime.now(UTC)
    assert timedelta(minutes=59) < due_in < timedelta(minutes=61)

    assert hub.send(buttons["Done"])["content"] == "Done, and no longer snoozed."
    assert hub.read(CHAT)["jobs"] == []


def test_what_a_job_says_before_it_asks_the_agent_is_no_reminder(hub):
    hub.start()
    add(hub, "build", at="1s", reply="Building.", message="make")

    assert "buttons" not in hub.wait_for(content="Building.")


def test_a_reminder_that_came_late_does_not_say_so_again_when_snoozed(hub):
    job = {"id": "tea", "schedule": {"at": "2020-01-01T09:00"}, "reply": "The tea is ready."}
    hub.configure(CHAT, jobs=[job])
    reminder = hub.start().wait_for(source="router")
    assert "is late" in reminder["content"]

    hub.send(reminder["buttons"][1]["command"])

    assert hub.read(CHAT)["jobs"][-1]["reply"] == "The tea is ready."
