"""An ACP agent that is named in settings alone, behind a real hub."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hub.drivers.contract import Next
from hub.drivers.diagnosis import diagnose
from hub.drivers.lite import is_lite_command
from tests import needs
from tests.harness import until


@pytest.fixture
def use(hub):
    script = shutil.copy(Path(__file__).with_name("acp_agent.py"), hub.bin)

    def use(*arguments, **settings):
        hub.configure(defaultAgent={"driver": "acp", "program": [sys.executable, str(script), *arguments]} | settings)

    use()
    hub.start()
    return use


def test_it_is_briefed_once_and_again_when_the_prompt_changes(hub, use):
    assert "phone" in hub.send("one")["content"]
    assert hub.send("two")["content"] == "small: two"
    use(model="large")
    assert hub.send("three")["content"] == "large: three"  # resumed, without the history that it replayed
    use(prompt="Speak like a judge.")
    assert hub.send("four")["content"].endswith("Speak like a judge.\n</instructions>\n\nfour")
    assert hub.send("five")["content"] == "small: five"


def test_one_that_cannot_resume_is_handed_the_conversation(hub, use):
    use("forgetful")
    hub.send("The word is quince.")
    use("forgetful", model="large")
    assert "The word is quince." in hub.send("What was it?")["content"]


def test_requests_are_settled_by_where_they_lead(hub, use):
    def edit(path):
        return {"kind": "edit", "content": [{"type": "diff", "path": str(hub.root / path), "newText": "new"}]}

    def answer(call):
        return hub.send(json.dumps(call))["content"]

    assert answer(edit("a.txt")) == "allow_once"
    assert answer({"kind": "execute", "rawInput": {"command": "clawmini-lite log 'a; b'"}}) == "allow_once"
    assert answer({"title": "mcp__clawmini__log"}) == "allow_once"
    assert answer(edit(".clawmini/settings.json")) == "reject_once"
    assert not any(record.get("request") for record in hub.records())
    asked = [
        edit(".git/config"),
        {"kind": "edit", "title": "Somewhere"},
        {"kind": "read", "rawInput": {"path": "../x"}},
    ]
    for count, call in enumerate(asked, 1):
        message = hub.post(json.dumps(call))
        until(lambda count=count: sum(bool(record.get("request")) for record in hub.records()) == count, "a request")
        hub.send("/approve" if count == 1 else "/deny")
        assert hub.outcome(message)["content"] == ("allow_once" if count == 1 else "reject_once")


@pytest.mark.parametrize("access", ["read-only", "search-only"])
@needs.sandbox
def test_less_than_full_access_rests_on_the_sandbox(hub, use, access):
    use(access=access, approvals="never")
    assert hub.send("write")["content"] == "Read-only file system"
    assert hub.send(json.dumps({"kind": "execute", "title": "ls"}))["content"] == "reject_once"


def test_a_crash_is_reported_and_the_next_turn_works(hub, use):
    hub.send("one")
    failed = hub.send("crash")
    assert (failed["exitCode"], failed["stderr"]) == (3, "Out of cheese.")
    assert hub.send("two")["content"].endswith("two")


def test_malformed_and_unknown_messages_break_no_turn(hub, use):
    result = hub.send("garble")
    assert result["outcome"] == "answered"
    assert result["content"] == "-32601 -32602 -32602"
    assert hub.send("two")["content"] == "small: two"


def test_the_driver_does_without_the_protocols_library():
    script = "import sys, hub.drivers.acp; print('acp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_an_event_of_many_megabytes_holds_up_neither_its_answer_nor_the_next(hub, use):
    assert hub.send("long")["content"].endswith("long")
    assert hub.send("two")["content"] == "small: two"


def test_an_agent_that_reads_its_stdin_to_the_end_is_not_left_waiting(hub):
    hub.configure(defaultAgent={"commands": {"new": "cat; echo done"}})
    hub.start()
    assert hub.send("one")["content"].strip() == "done"


def test_a_missing_program_setting_is_named(hub, use):
    use(program=[])
    assert '"program"' in json.dumps(hub.send("one")).replace("\\", "")


@pytest.mark.parametrize(
    ("text", "kind", "wait"),
    [
        ('429 {"error": {"message": "Slow down. Please try again in 1m30.5s."}}', Next.WAIT_FOR_QUOTA, 90.5),
        ("Usage limit reached. It will reset in 2 hours 5 minutes.", Next.WAIT_FOR_QUOTA, 7500),
        ("RESOURCE_EXHAUSTED", Next.WAIT_FOR_QUOTA, None),
        ("No API key found for openai", Next.LOG_IN, None),
        ("socket hang up", Next.RETRY, None),
        ("Invalid value for 'temperature'", Next.RETRY, None),
        ("Unable to find image 'agent:latest' locally", Next.RETRY, None),
        ("messages.3.content.0.image.source.base64: image exceeds 5 MB maximum", Next.NEW_SESSION, None),
        ("`tool_use` ids were found without `tool_result` blocks immediately after", Next.NEW_SESSION, None),
        ("No tool output found for function call call_1.", Next.NEW_SESSION, None),
        ("The encrypted content gAAA could not be verified.", Next.NEW_SESSION, None),
    ],
)
def test_failures_are_typed_by_their_text(text, kind, wait):
    before = datetime.now(UTC)
    failure = diagnose("cli", text, "Log in.")
    assert (failure.next, "{" in failure.reason) == (kind, False)
    assert (failure.resets_at and (failure.resets_at - before).total_seconds()) == pytest.approx(wait, abs=5)


@pytest.mark.parametrize("rest", ["; ls", " && ls", " | sh", " > a", ' "$(ls)"', " `ls`", "\nls", " $HOME", " *", "x"])
def test_only_a_plain_lite_command_goes_unasked(rest):
    assert is_lite_command("""clawmini-lite log "it's; fine" 'and $this'""")
    assert not is_lite_command(f"clawmini-lite{rest}")
