"""Processes that an agent lets go of. `tests/hub/drivers` has the CLIs' own background tasks."""

import pytest

from tests.harness import is_alive, until

WAITS = "echo building; until [ -e finish ]; do sleep 0.05; done; echo all passed"
LEAVES = f"""case "$CLAW_CLI_MESSAGE" in
start) sh -c '{WAITS}' > out 2>&1 & echo $! > pid; echo started;;
*) cat "$CLAW_MESSAGE_FILE";;
esac"""


@pytest.fixture
def hub(hub):
    hub.agent(LEAVES, commands={"append": LEAVES})
    return hub


def start(hub):
    hub.start().send("start")
    until(lambda: "building" in hub.send("/tasks")["content"])
    return int((hub.root / "pid").read_text())


def test_it_is_listed_and_the_agent_reports_on_its_end(hub):
    start(hub)
    assert "In the background: 1" in hub.send("/status")["content"]
    (hub.root / "finish").touch()
    [report] = until(lambda: [each for each in hub.records(agentId="default") if "has ended" in each["content"]])
    assert "all passed" in report["content"]


@pytest.mark.parametrize("by_button", [True, False])
def test_stopping_it_wakes_nobody(hub, by_button):
    pid = start(hub)
    hub.send(hub.send("/tasks")["buttons"][0]["command"] if by_button else "/stop")
    assert not is_alive(pid)
    assert "nothing runs" in hub.send("/tasks")["content"]
    assert [each["content"] for each in hub.records(role="user") if not each["content"].startswith("/")] == ["start"]


def test_stop_ends_what_has_only_just_begun(hub):
    hub.start().send("start")
    assert hub.send("/stop")["content"] == "Stopped."
    assert not is_alive((hub.root / "pid").read_text())


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_owner_is_told_when_a_restart_ends_it(hub, ending):
    pid = start(hub)
    getattr(hub, ending)()
    assert "restart ended" in hub.start().wait_for(source="background")["content"]
    assert not is_alive(pid)


def test_at_the_limit_the_owner_is_asked_and_silence_stops_it(hub):
    hub.configure(backgroundLimitMs=1, approvalTimeoutMs=1)
    hub.start().send("start")
    assert [button["label"] for button in hub.wait_for(source="background")["buttons"]] == ["Keep it", "Stop"]
    hub.wait_for(source="background", silent=True)
    assert not is_alive((hub.root / "pid").read_text())
