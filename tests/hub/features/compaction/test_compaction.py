"""A shell agent that says what it was told stands for any agent that keeps a conversation."""

import json
import sys
from pathlib import Path

import pytest

from tests.harness import until

CHAT = "chats/default/settings.json"
SMALL = {"maxBytes": 50, "keepTurns": 2, "minEntries": 10, "agent": "writer"}
HELD = "touch started; while [ ! -e go ]; do sleep 0.05; done; "


def prepare(hub, writer="echo THE GIST", **compaction):
    talk = {"append": 'case "$CLAW_CLI_MESSAGE" in slow*) ' + HELD + "esac; echo noted"}
    hub.agent('cp "$CLAW_MESSAGE_FILE" opening; echo begun', commands=talk, compaction=SMALL | compaction)
    hub.agent('cat "$CLAW_MESSAGE_FILE" >> ../asked; ' + writer, "writer")
    return hub.start()


def talk(hub, numbers):
    for number in numbers:
        hub.send(f"turn <{number}> of the talk")


def turns_in(text):
    return [number for number in range(20) if f"<{number}>" in text]


def opening(hub):
    assert hub.send("and now?")["content"] == "begun\n"
    return (hub.root / "opening").read_text()


def test_past_a_limit_the_chat_moves_on_with_a_summary_the_recent_turns_and_the_memories(hub):
    hub.write("memory/default/a.md", "Mara lives in Lund")
    talk(prepare(hub), range(5))
    before = hub.workspace.chat_log("default").read_bytes()
    notice = hub.wait_for(source="compaction")["content"]
    assert notice == "The conversation was compacted. It goes on with a summary and the last 2 turns."
    assert turns_in((hub.root / "asked").read_text()) == [0, 1, 2]
    hub.kill()
    told = opening(hub.start())
    assert turns_in(told) == [3, 4]
    assert told.count("THE GIST") == told.count("Lund") == 1
    assert hub.workspace.chat_log("default").read_bytes().startswith(before)
    assert "THE GIST" in hub.send("/memory")["content"]
    hub.send("/new")
    assert "THE GIST" not in opening(hub)


def test_a_deleted_chat_leaves_no_summary_and_no_session(hub):
    talk(prepare(hub), range(5))
    hub.wait_for(source="compaction")
    hub.send("/memory add Mara lives in Lund")

    hub.cli("chats", "delete", "default")

    remembered = hub.send("/memory")["content"]
    assert "Lund" in remembered
    assert "THE GIST" not in remembered
    assert turns_in(opening(hub)) == []


def test_nobody_waits_for_the_summary_and_nothing_said_meanwhile_is_left_out(hub):
    talk(prepare(hub, HELD + "echo THE GIST"), range(5))
    until((hub.root / "writer/started").exists)
    hub.send(long := "x" * 6000 + "<5>" + "y" * 6000)
    slow = hub.post("slow <6>")
    until((hub.root / "started").exists)
    (hub.root / "writer/go").touch()
    hub.wait_for(source="compaction")
    (hub.root / "go").touch()
    hub.outcome(slow)
    assert turns_in(told := opening(hub)) == [3, 4, 5, 6]
    assert long in told


def test_a_second_summary_takes_in_the_first_and_what_was_carried_over(hub):
    talk(prepare(hub), range(5))
    hub.wait_for(source="compaction")
    (hub.root / "asked").unlink()
    talk(hub, range(5, 10))
    until(lambda: len(hub.records(source="compaction")) == 2)
    assert "THE GIST" in (asked := (hub.root / "asked").read_text())
    assert turns_in(asked) == [3, 4, 5, 6, 7]
    assert turns_in(opening(hub)) == [8, 9]


@pytest.mark.parametrize(("writer", "why"), [("exit 3", "exit code 3"), ("true", "empty"), ("sleep 99", "more than")])
def test_an_excerpt_serves_when_summarising_fails(hub, writer, why):
    talk(prepare(hub, writer, timeoutMs=300 if "sleep" in writer else 60_000), range(5))
    assert why in hub.wait_for(source="compaction")["content"]
    assert turns_in(opening(hub)) == [0, 1, 2, 3, 4]


def test_new_during_a_compaction_wins(hub):
    talk(prepare(hub, HELD + "echo THE GIST"), range(5))
    until((hub.root / "writer/started").exists)
    hub.send("/new")
    chosen = hub.read(CHAT)["sessions"]
    (hub.root / "writer/go").touch()
    until(lambda: "already" not in hub.send("/compact")["content"])
    assert hub.read(CHAT)["sessions"] == chosen
    assert opening(hub) == "and now?"


@pytest.mark.parametrize("limits", [{"enabled": False}, {"maxBytes": 1000}, {"minEntries": 11}])
def test_below_the_limits_only_a_confirmed_compact_does_it(hub, limits):
    talk(prepare(hub, **limits), range(5))
    (button,) = hub.send("/compact")["buttons"]
    assert not (hub.root / "asked").exists()
    assert "Compacting" in hub.send(button["command"])["content"]
    hub.wait_for(source="compaction")
    assert turns_in(opening(hub)) == [3, 4]


def test_four_characters_count_as_a_token(hub):
    prepare(hub, maxBytes=10**6, maxTokens=1000, minEntries=0)
    hub.send("a" * 3900)
    assert "buttons" in hub.send("/compact")
    assert not (hub.root / "asked").exists()
    hub.send("b" * 200)
    hub.wait_for(source="compaction")


@pytest.mark.parametrize(("settings", "limit"), [({}, 6000), ({"maxTokens": 50}, 50)])
def test_the_context_size_that_the_cli_reports_decides(hub, settings, limit):
    program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("full_context.py"))]
    hub.configure(defaultAgent={"driver": "claude", "program": program, "compaction": {"minEntries": 0} | settings})
    assert hub.start().send(f"{'long ' * 10_000} {limit}")["usage"]["contextTokens"] == limit
    assert "buttons" in hub.send("/compact")
    assert hub.send(str(limit + 1))["sessionId"] == "default"
    assert "with a summary" in hub.wait_for(source="compaction")["content"]
    assert hub.send("1")["sessionId"] != "default"


def test_a_long_conversation_is_read_whole_over_several_runs_that_fit_a_shell_agents_variable(hub):
    prepare(hub, 'printf %s "$CLAW_CLI_MESSAGE" >> ../heard; echo >> runs; echo GIST $(wc -l < runs)', keepTurns=0)
    for number, length in enumerate([20_000, 20_000, 100_000, 20_000, 10]):
        hub.send(f"<{number}>{'語' * length}")
    assert "with a summary" in hub.wait_for(source="compaction")["content"]
    heard, runs = (hub.root / "heard").read_text(), len((hub.root / "writer/runs").read_text())
    assert (turns_in(heard), heard.count("語")) == ([0, 1, 2, 3, 4], 160_010)
    assert runs >= 5
    assert all(f"GIST {run}\n" in heard for run in range(1, runs))
    assert f"GIST {runs}\n" in opening(hub)


def test_what_was_said_in_a_stopped_turn_is_carried_over(hub):
    talk(prepare(hub, enabled=False), range(4))
    hub.post("slow <4>")
    until((hub.root / "started").exists)
    hub.send("/stop")
    hub.wait_for(outcome="stopped")
    hub.send("/compact now")
    hub.wait_for(source="compaction")
    assert turns_in(told := opening(hub)) == [3, 4]
    assert "outcome: stopped" in told


def test_the_original_clawminis_turns_since_the_last_new_are_part_of_the_conversation(hub):
    def turn(text, **result):
        asked = {"id": text, "role": "user", "content": text, "timestamp": "2026-01-01T00:00:00.000Z"}
        answer = {"id": f"{text}!", "messageId": text, "role": "log", "content": "ok", "stdout": "ok", "exitCode": 0}
        return f"{json.dumps(asked)}\n{json.dumps(asked | answer | {'cwd': str(hub.root)} | result)}\n"

    old = [turn("<0>"), turn("/new <1>"), turn("<2>", cwd="/another/agent"), turn("<3>"), turn("<4>")]
    hub.write("chats/default/chat.jsonl", "".join(old))
    talk(prepare(hub, maxBytes=1, minEntries=8), [5])
    hub.wait_for(source="compaction")
    assert turns_in((hub.root / "asked").read_text()) == [1, 3]
    assert turns_in(opening(hub)) == [4, 5]


def test_an_agent_that_keeps_no_conversation_is_left_alone(hub):
    hub.agent("echo ok", compaction={"maxBytes": 1, "minEntries": 0})
    talk(hub.start(), range(2))
    assert "keeps no conversation" in hub.send("/compact now")["content"]
    assert hub.records(source="compaction") == []


def test_a_misspelt_setting_is_reported_once(hub):
    talk(prepare(hub, keepturns=1), range(3))
    assert 'did you mean "keepTurns"' in hub.wait_for(source="compaction")["content"]
    assert len(hub.records(source="compaction")) == 1
