"""The scripted model answers with every MSG-x that it has been shown, which tells what each session knew."""

import pytest

from tests.hub.drivers.test_end_to_end import add, each_cli, model  # noqa: F401

pytestmark = pytest.mark.real_cli
UNREMOVABLE = {"codex": {"apply_patch", "tool_search"}, "gemini": {"update_topic"}}


@each_cli
def test_the_assistant_runs_on_the_workspaces_cli_and_is_compacted(hub, add, model, cli):  # noqa: F811
    add("me", cli)
    hub.cli("agents", "add", "assistant", "-t", "assistant")
    hub.configure("agents/assistant/settings.json", compaction={"maxBytes": 1, "minEntries": 4, "keepTurns": 0})
    hub.start().send("MSG-one", agent="assistant")
    assert any("Your session will end; your memories stay" in str(request.body) for request in model.requests)
    hub.send("MSG-two")
    assert hub.wait_for(source="compaction")["content"].endswith("goes on with a summary.")
    summarising = [request for request in model.requests if "Summarise the conversation below" in str(request.body)]
    assert summarising
    assert {name for request in summarising for name in request.tools} <= UNREMOVABLE.get(cli.name, set())
    result = hub.send("MSG-three")
    assert result["content"].endswith("seen=MSG-one,MSG-two,MSG-three")
    assert result["sessionId"] != "default"


@each_cli
def test_a_model_that_tries_to_write_while_it_summarises_cannot(hub, add, model, cli):  # noqa: F811
    add("me", cli, approvals="never")
    target = hub.root / "me/made.txt"
    hub.start().send(cli.write(target, "x"), agent="me")
    target.unlink()
    hub.send("/compact now")  # the transcript holds the marker again
    hub.wait_for(source="compaction")
    assert any("Summarise the conversation below" in str(request.body) for request in model.requests)
    assert not target.exists()
