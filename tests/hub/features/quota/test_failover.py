import time

import pytest

from tests.hub.engine.warm import make_warm, prompts


@pytest.fixture
def hub(hub):
    (hub.root / "quota").write_text(str(time.time() + 3600))
    hub.agent("echo from-spare", "spare")
    return hub


def test_one_notice_names_the_cause_the_stand_in_and_the_reset_and_the_spent_agent_rests(hub):
    make_warm(hub, fallbacks=[{"agent": "spare"}]).start()
    assert [hub.send(text)["content"] for text in ("one", "two", "three")] == ["from-spare\n"] * 3
    [notice] = hub.records(source="retry")
    assert "out of quota" in notice["content"]
    assert "The agent `spare` carries on until " in notice["content"]
    assert len(prompts(hub)) == 1


def test_a_parked_turn_offers_each_installed_cli_and_goes_on_with_the_one_chosen(hub):
    (hub.bin / "gemini").symlink_to(hub.bin / "true")
    program = make_warm(hub).read("settings.json")["defaultAgent"]["program"]
    (hub.bin / "other-cli").write_text(f'#!/bin/sh\ncd "$HOME" && exec {" ".join(program)} "$@"\n')
    (hub.bin / "other-cli").chmod(0o755)
    hub.write("agents/other/settings.json", {"driver": "claude", "program": ["other-cli"]})
    message = hub.start().post("first")
    buttons = {button["label"]: button["command"] for button in hub.wait_for(source="parked")["buttons"]}
    assert list(buttons) == ["Continue with Gemini", "Continue with other-cli", "Try now", "Cancel"]
    hub.send(buttons["Continue with other-cli"])
    result = hub.outcome(message)
    assert (result["answeredBy"], result["cwd"]) == ("other", str(hub.root))
    hub.send(buttons["Continue with other-cli"])
    assert "not run again" in hub.wait_for(outcome="failed", source="command")["error"]
