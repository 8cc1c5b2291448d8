"""A workspace that the original clawmini 0.0.1 wrote."""

import shutil
from pathlib import Path

import pytest

from hub.workspace.agents import resolve

ORIGINAL = Path(__file__).parents[2] / "data/original/dot-clawmini"


@pytest.fixture
def hub(bare_hub):
    shutil.copytree(ORIGINAL, bare_hub.home)
    bare_hub.configure(api={"host": "127.0.0.1", "port": 0})  # its port 3000 may be anyone's on this machine
    for folder in ("projects/app", "flaky"):
        (bare_hub.root / folder).mkdir(parents=True)
    return bare_hub


def test_it_opens_as_it_is_and_nothing_old_is_run(hub):
    hub.start().stop()
    hub.start().stop()
    assert resolve(hub.workspace, "coder").settings.env == {"MODEL": "big", "STYLE": "terse"}  # STYLE is now a secret
    for path in set(ORIGINAL.glob("[ac]*/**/*.json*")) - {ORIGINAL / "agents/coder/settings.json"}:
        assert (hub.home / path.relative_to(ORIGINAL)).read_bytes() == path.read_bytes()
    assert "[router] Routing to coder." in hub.cli("messages", "tail", "-c", "triage").stdout
    assert "quota exceeded" in hub.cli("messages", "tail", "-c", "ops", "-n", "4").stdout


def test_its_sessions_routers_and_fallbacks_work(hub):
    side = hub.read("agents/coder/sessions/side/settings.json")["env"]["SESSION_ID"]
    assert hub.cli("messages", "send", "go on").stdout == f"[big {side}] go on\n"
    assert hub.send("@coder again", chat="triage")["content"] == "[big sid-24871] @coder again"
    assert hub.send("help", chat="ops")["content"] == "[backup] help\n"
    assert hub.send("hello", chat="empty")["content"] == "hello\n"


def test_its_conversation_is_handed_over_once_the_session_is_lost(hub):
    append = hub.read("agents/coder/settings.json")["commands"]["append"]
    answers = [record["content"].strip() for record in hub.records("work", command=append)]
    hub.write("agents/coder/sessions/side/settings.json", {"lost": True})
    told = hub.start().send("go on")["content"]
    assert f"Assistant: {answers[-1]}" in told


def test_environments_are_refused_with_the_way_to_convert_them(hub):
    hub.configure(environments={"./": "macos"})
    assert '"sandbox": true' in hub.cli("up", code=1).stderr
