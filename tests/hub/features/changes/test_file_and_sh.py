from pathlib import Path

import pytest

from tests import needs
from tests.harness import is_alive, until


def test_file_lists_a_folder_and_sends_a_file(project):
    project.owner("mkdir docs; echo hello > 'docs/a note'")
    top = project.hub.send("/file")
    assert ".clawmini" not in top["content"]
    sent = project.press(project.press(top, "docs/"), "a note")
    assert (project.hub.workspace.chat("default") / sent["files"][0]["path"]).read_text() == "hello\n"


@pytest.mark.parametrize(
    ("name", "why"),
    [
        (".clawmini/settings.json", "secrets"),
        ("inner/settings.json", "secrets"),
        ("outer", "leads out"),
        ("../outside", "leads out"),
        ("pipe", "not an ordinary file"),
        ("missing", "There is no"),
    ],
)
def test_file_refuses(project, name, why):
    project.owner("touch ../outside; ln -s ../outside outer; ln -s .clawmini inner; mkfifo pipe")
    assert why in project.hub.send(f"/file {name}")["error"]


@needs.git
def test_sh_needs_no_agent_and_can_be_undone(project):
    project.hub.agent("touch agent-ran", fallbacks=[{"commands": {"new": "touch agent-ran"}, "delayMs": 0}])
    answer = project.hub.send("/sh echo '*out*'; echo err >&2; echo x > made")
    assert answer["content"] == "```\n*out*\nerr\n```"
    assert project.hub.send("/sh echo oh; exit 3")["error"] == "```\noh\n```\n\nExit code 3."
    project.press(answer, "Undo")
    assert not project.has("made")
    assert not project.has("agent-ran")
    assert project.hub.send("/sh seq 5000")["files"][0]["name"] == "output.txt"
    assert "Give it a command" in project.hub.send("/sh")["error"]


def test_sh_can_be_stopped(project):
    message = project.hub.post("/sh echo $$ > pid; sleep 600")
    pid = until(lambda: project.has("pid") and project.read("pid"))
    project.say("/stop")
    assert project.hub.outcome(message)["outcome"] == "stopped"
    assert not is_alive(pid)


@needs.sandbox
def test_sh_keeps_the_chats_limits_until_the_button_is_pressed(project):
    project.hub.agent("true", sandbox=True, access="read-only")
    refused = project.hub.send("/sh touch made")
    assert not project.has("made")
    project.press(refused, "Run outside the sandbox")
    assert project.has("made")
    assert "used up" in project.press(refused, "Run outside the sandbox")["error"]


def test_the_owners_own_sh_command_wins(project):
    project.hub.write("commands/sh.md", "echo mine")
    assert project.say("/sh") == "mine\ndone\n"


def test_sh_runs_when_the_budget_is_used_up(project):
    project.hub.configure(dailyBudgetUsd=0)
    assert "budget" in project.hub.send("true")["error"]
    assert project.say('/sh echo "it\'s" $((1 + 1))') == "```\nit's 2\n```"


@pytest.mark.parametrize("name", ["sh.md", "sh.txt"])
def test_the_owners_sh_wins_and_the_hubs_can_be_spelled_out(project, name):
    project.hub.configure(routers=["@clawmini/slash-command"])
    project.owner(f"mkdir -p .clawmini/commands; echo 'echo mine' > .clawmini/commands/{name}")
    assert project.say("/sh too").startswith("mine too")
    assert project.say("/clawmini:sh echo built in") == "```\nbuilt in\n```"


@needs.sandbox
def test_sh_says_that_it_succeeded_only_in_the_sandbox(project):
    project.hub.agent("true", sandbox=True)
    made = Path(project.hub.env["HOME"], "made")
    done = project.hub.send("/sh touch ~/made")
    assert done["content"] == "Done in the sandbox, with no output."
    assert not made.exists()
    project.press(done, "Run outside the sandbox")
    assert made.exists()
