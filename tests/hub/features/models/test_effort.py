"""A chat's effort never reaches a model or a CLI that may lack it."""

import time

import pytest

from tests.hub.engine.warm import make_warm, prompts


@pytest.fixture
def hub(hub):
    hub.write("chats/default/settings.json", {"agentEfforts": {"default": "max"}})
    return hub


def efforts(hub):
    return [prompt.get("effort") for prompt in prompts(hub)]


def test_it_ends_with_a_change_of_model(hub):
    make_warm(hub).start().send("one")
    assert "effort" not in hub.send("/model reset")["content"]
    assert "The effort `max` was for the other model" in hub.send("/model haiku")["content"]
    hub.send("two")
    assert efforts(hub) == ["max", None]


def test_a_fallback_to_another_model_or_a_command_runs_without_it(hub):
    (hub.root / "quota").write_text(str(time.time() + 3600))
    make_warm(hub, fallbacks=[{"model": "haiku", "retries": 0}, {"commands": {"new": "echo fine"}}])
    assert hub.start().send("hi")["content"] == "fine\n"
    assert efforts(hub) == ["max", None]
    assert hub.records(source="hub") == []
