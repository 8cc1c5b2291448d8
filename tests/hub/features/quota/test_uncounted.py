"""A CLI that reports tokens and no cost, as Codex and Gemini do."""

import pytest

from tests.hub.drivers.test_end_to_end import CLIS, add, model  # noqa: F401


@pytest.mark.real_cli
def test_the_owner_is_told_once_that_the_budget_cannot_count_an_agent(hub, add):  # noqa: F811
    def warnings():
        hub.send("/status")  # a warning follows its turn's answer
        return [each["content"] for each in hub.records(source="hub") if "dailyBudgetUsd" in each["content"]]

    add("counted", CLIS["claude"])
    add("uncounted", CLIS["codex"])
    hub.start().send("hi", agent="uncounted")
    assert warnings() == []

    hub.configure(dailyBudgetUsd=5)
    hub.send("hi", agent="counted")
    hub.send("hi", agent="uncounted")
    hub.send("hi", agent="uncounted")
    hub.stop()
    hub.start().send("hi", agent="uncounted")
    [warning] = warnings()
    assert "`uncounted` reports no cost" in warning
