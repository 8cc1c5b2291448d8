"""Real CLIs delegate."""

import json
import re
import shlex
import subprocess

import pytest

from tests.emulators.model import HELLO, call
from tests.harness import until
from tests.hub.drivers.test_end_to_end import CLIS, add, each_cli, model  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.real_cli


def spawn(text, *flags):
    """The task's markers are broken up, so that only the sub-agent's model sees them."""
    task = shlex.quote(text).replace("[[", "[''[").replace("]]", "]'']")
    return f"[[run: {' '.join(('clawmini-lite subagents spawn', *flags, task))}]]"


def mcp(cli, tool, **arguments):
    return call("mcp__clawmini/" * (cli.name == "codex") + tool, arguments)


@each_cli
@pytest.mark.parametrize("access", ["full", "read-only"])
def test_it_gets_the_result_of_a_sub_agent_that_knows_only_its_task(hub, add, cli, access):
    add("me", cli, access=access)
    hub.configure(maxConcurrentRuns=1, approvalTimeoutMs=1)
    by_shell = access == "full" and cli.name != "codex"
    asked = spawn("MSG-child") if by_shell else mcp(cli, "subagents_spawn", text="MSG-child")
    answer = hub.outcome(hub.start().post(f"MSG-parent {asked}", agent="me"))
    assert f"{HELLO} seen=MSG-child" in answer["content"] and not hub.records(source="approval")
    assert by_shell or "answered" in hub.send(mcp(cli, "subagents_list"))["content"]


def test_claude_manages_codex_within_a_budget(hub, add, model):
    add("me", CLIS["claude"])
    add("worker", CLIS["codex"])
    hub.start().send("/managed preset claude-codex", agent="me")
    assert "`worker` reports no cost" in hub.send("/managed budget 0.000001")["content"]
    assert "seen=MSG-child" in hub.send(spawn("MSG-child"))["content"]
    assert model.requests[-2].api == "responses" and "opus" in model.requests[-1].body["model"]
    assert "You are a manager" in json.dumps(model.requests[-1].body)
    assert "used up" in hub.send("more")["error"]


@pytest.mark.parametrize("sandbox", [False, True])
def test_claude_edits_in_a_worktree_unasked_and_the_result_comes_as_a_message(hub, add, sandbox):
    claude = CLIS["claude"]
    add("me", claude, sandbox=sandbox)
    commit = "git init -q && git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m first"
    subprocess.run(commit, shell=True, check=True, cwd=hub.root / "me", env=hub.env)
    hub.start().send(spawn(claude.write("new.txt", "x"), "--worktree", "--async"), agent="me")
    report = hub.wait_for(role="user", agent="me", extra={"subagent": {"cause": hub.records()[0]["id"]}})
    [file] = hub.root.glob(".worktrees/*/new.txt")
    assert str(file.parent) in report["content"] and hub.outcome(report["id"])["outcome"] == "answered"
    assert "Its work is in" not in hub.send(spawn("look", "--worktree"))["content"]
    assert len(list(hub.root.glob(".worktrees/sub-*"))) == 1


def test_claude_sends_its_own_files_and_not_the_hub_s(hub, add):
    add("me", CLIS["claude"], directory=".")
    (hub.root / "chart.png").write_bytes(b"png")
    hub.start().send("[[run: clawmini-lite reply -f chart.png]]", agent="me")
    hub.send("[[run: clawmini-lite reply -f .clawmini/settings.json]]")
    for name in ("chart.png", ".clawmini/settings.json"):
        hub.send(call("reply", {"files": [name]}), agent="plan")
    assert [record["files"][0]["name"] for record in hub.records(source="reply")] == ["chart.png"] * 2


def test_one_cut_by_a_crash_is_continued_and_reports_once(hub, add, model):
    add("me", CLIS["claude"])
    hub.start().send(spawn("MSG-child [[slow]]", "--async"), agent="me")
    until(lambda: list(hub.home.glob("agents/me/sessions/sub-*/settings.json")), "its session")
    until(lambda: any("[[slow]]" in request.text for request in model.requests), "its turn")
    model.hurried = True
    hub.kill()
    hub.start()
    [report] = until(lambda: [r for r in hub.records() if r.get("origin", "").startswith("subagent:")], "the report")
    assert "(me) finished." in report["content"] and report["content"].endswith("seen=MSG-child")


def test_gemini_knows_the_presets_model_names(hub, add, model):
    add("me", CLIS["gemini"])
    hub.start().send("/managed preset gemini-tiered", agent="me")
    assert "seen=MSG-child" in hub.send(spawn("MSG-child"))["content"]
    executor, manager = (request.model for request in model.requests[-2:])
    assert re.fullmatch("gemini-.*flash.*", executor) and re.fullmatch("gemini-.*pro.*", manager)
