"""The sandbox and the mode of a new agent, and the offer to an older one."""

from dataclasses import replace

import pytest

from hub.api import new_agents
from hub.drivers.registry import driver_named
from tests import needs
from tests.harness import until


def mode(hub, name):
    own = hub.read(f"agents/{name}/settings.json")
    return own.get("sandbox"), own.get("approvals")


@needs.sandbox
@pytest.mark.parametrize("template", ["claude", "gemini", "aider"])
def test_a_new_cli_agent_gets_the_sandbox_and_auto(hub, template):
    assert "runs in the sandbox" in hub.cli("agents", "add", "web", "-t", template).stderr
    assert mode(hub, "web") == (True, "auto")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"driver": "claude", "approvals": "ask"}, (True, "ask")),
        ({"driver": "claude", "sandbox": False}, (False, None)),
        ({"driver": "claude", "wrapper": "ssh box"}, (None, None)),
        ({"commands": {"new": "true"}}, (None, None)),
    ],
)
def test_what_the_owner_chose_stays(hub, given, expected):
    new_agents.create_agent(hub.workspace, "web", given, None, None)

    assert mode(hub, "web") == expected


def test_with_no_sandbox_the_owner_is_told_what_the_agent_got(hub):
    (hub.bin / "bwrap").unlink(missing_ok=True)

    assert "without the sandbox, and asks" in hub.cli("agents", "add", "g", "-t", "gemini").stderr
    assert mode(hub, "g") == (None, None)
    assert "can't start" in hub.cli("agents", "add", "p", "-t", "pi").stderr


def test_a_cli_with_its_own_sandbox_gets_auto_without_the_hubs(hub, monkeypatch):
    def traits(settings):
        return replace(driver_named(settings.driver).traits(settings), own_sandbox=True)

    monkeypatch.setattr(new_agents, "_traits", traits)

    new_agents.create_agent(hub.workspace, "web", {}, "claude", "The sandbox needs Linux.")

    assert mode(hub, "web") == (None, "auto")


@needs.sandbox
def test_an_older_agent_keeps_its_mode_and_is_offered_auto_once(hub):
    hub.configure(formatVersion=1)
    hub.write("agents/old/settings.json", {"driver": "claude"})
    hub.write("agents/bold/settings.json", {"driver": "claude", "approvals": "never"})
    hub.start()

    [button] = hub.wait_for(source="hub")["buttons"]
    assert mode(hub, "old") == (None, None)

    until(lambda: not hub.workspace.older_agents.exists())
    hub.stop()
    assert "runs in the sandbox" in hub.start().send(button["command"])["content"]
    assert mode(hub, "old") == (True, "auto")
    assert len([record for record in hub.records() if record.get("buttons")]) == 1
