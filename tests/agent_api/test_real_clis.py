"""A real CLI runs `clawmini-lite` unasked, and reads nothing through it that it may not read itself."""

import pytest

from tests.hub.drivers.test_end_to_end import CLIS, add, model  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.real_cli


def test_claude_reads_nothing_outside_its_directory_unasked(hub, add):
    add("me", CLIS["claude"])
    hub.configure(approvalTimeoutMs=1)
    (hub.root / "diary.txt").write_text("dear diary")
    hub.start().send("[[run: clawmini-lite log ready]]", agent="me")
    for command in (
        "clawmini-lite log - < ../diary.txt",
        "clawmini-lite log - < ../.clawmini/settings.json",
        "cat ../diary.txt | clawmini-lite log -",
        "unset CLAW_LITE_FILES; clawmini-lite reply -f ../diary.txt",
        "env -u CLAW_LITE_FILES clawmini-lite reply -f ../diary.txt",
        "CLAW_LITE_FILES=/; clawmini-lite reply -f ../diary.txt",
        "for CLAW_LITE_FILES in /; do clawmini-lite reply -f ../diary.txt; done",
        "printf -v CLAW_LITE_FILES /; clawmini-lite reply -f ../diary.txt",
    ):
        hub.send(f"[[run: {command}]]")
    assert [record["content"] for record in hub.records(source="log")] == ["ready"] and not hub.records(source="reply")


def test_a_warm_agent_gets_a_new_token_after_api_changed_during_its_turn(hub, add):
    add("me", CLIS["claude"])
    held = hub.start().post("[[run: touch held]]", agent="me")
    hub.wait_for(source="approval")
    hub.configure(api={"host": "127.0.0.1"})
    hub.call("reload")
    hub.send("/deny")
    hub.outcome(held)
    hub.send("[[run: clawmini-lite log again]]")
    assert hub.records(source="log", content="again")
