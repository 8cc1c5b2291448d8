import os
import subprocess
from contextlib import closing

import pytest

from hub.sandbox.git_config import is_routine_change
from tests import needs
from tests.harness import Hub, until

KEEP = "Keep settings"
REVERT = "Revert settings"


def reviews(hub):
    return [record for record in hub.records() if KEEP in str(record.get("buttons"))]


def test_a_change_comes_once_with_the_answer_and_revert_undoes_all_of_it(hub, owner):
    (hub.root / ".husky").mkdir()
    hook = hub.root / ".husky/pre-commit"
    hook.write_text("make\n")
    hook.chmod(0o750)
    (hub.root / ".mcp.json").write_text("{}")
    assert "footer" not in hub.send("sh cp .mcp.json copy; mv copy .mcp.json")
    result = hub.send("sh echo planted > .husky/pre-commit; rm .mcp.json; mkdir .claude; echo 1 > .claude/new")
    assert "=== .husky/pre-commit (changed)\n@@ -1 +1 @@\n-make\n+planted" in result["footer"]
    assert "=== .mcp.json (deleted)" in result["footer"]
    hub.send("sh true")
    hub.stop()
    hub.start().send("sh true")
    assert reviews(hub) == [result]
    owner.press(result, REVERT)
    assert hook.read_text() == "make\n"
    assert hook.stat().st_mode & 0o777 == 0o750
    assert (hub.root / ".mcp.json").read_text() == "{}"
    assert not (hub.root / ".claude/new").exists()


def test_an_unkept_change_moves_with_the_workspace(hub, owner):
    hub.send("sh echo 1 > .mcp.json")
    hub.stop()
    moved = Hub(hub.root.parent, "moved")
    hub.root.replace(moved.root)
    moved.env = hub.env
    with closing(moved):
        assert "`.mcp.json`" in moved.start().send("/mode")["content"]


def test_nothing_starts_there_outside_the_sandbox_until_it_is_kept(hub, owner):
    (hub.root / "below").mkdir()
    owner.agent("free", sandbox=False)
    owner.agent("below", sandbox=False, directory="below")
    assert owner.say("sh echo warm", agent="free") == "warm"
    first = hub.send("sh echo 1 > .mcp.json", agent="default")
    assert "was not started" in owner.say("sh echo ran", agent="free")
    assert "was not started" in owner.say("sh echo ran", agent="below")
    assert "`.mcp.json`" in owner.say("/mode")
    (hub.root / ".mcp.json").write_text("2")
    again = owner.press(first, KEEP)
    assert "changed again, so nothing was done" in again["content"]
    owner.press(again, KEEP)
    assert owner.say("sh cat .mcp.json", agent="free") == "2"


def test_a_change_in_a_sub_folder_holds_back_an_agent_there(hub, owner):
    owner.agent("free", sandbox=False, directory="code/a/b/c/api")
    result = hub.send("sh mkdir -p code/a/b/c/api/.claude; echo 1 > code/a/b/c/api/.claude/settings.json")
    assert "=== code/a/b/c/api/.claude/settings.json (new)" in result["footer"]
    assert "was not started" in owner.say("sh echo ran", agent="free")
    owner.press(result, REVERT)
    assert owner.say("sh ls .claude; echo ran", agent="free") == "ran"


def test_what_is_kept_in_a_sub_folder_is_not_shown_again_for_the_folder_around_it(hub, owner):
    (hub.root / "api").mkdir()
    owner.agent("inner", directory="api")
    hub.send("sh true")
    owner.press(hub.send("sh echo 1 > .mcp.json", agent="inner"), KEEP)
    hub.send("sh true", agent="default")
    hub.send("sh rm -r api", agent="default")
    assert len(reviews(hub)) == 1


def test_a_new_repository_is_shown_only_once_it_could_run_something(hub, owner):
    hub.send("sh git init -q new; cd new; git config user.name A; git remote add origin https://me:made-up@a.test/r")
    assert reviews(hub) == []
    config = (hub.root / "new/.git/config").read_text()
    hub.send("sh mkdir -p new/.git/modules/a/b/objects; echo x > new/.git/modules/a/b/HEAD")
    assert reviews(hub) == []
    result = hub.send("sh cd new; echo ../x > .git/modules/a/b/commondir")
    assert "=== new/.git/modules/a/b/commondir (new)" in result["footer"]
    result = hub.send("sh cd new; sed -i '/url =/a uploadpack = x' .git/config; echo x > .git/hooks/pre-commit")
    assert "+uploadpack = x" in result["footer"]
    assert "=== new/.git/hooks/pre-commit (new)" in result["footer"]
    assert "made-up" not in result["footer"]
    owner.press(result, REVERT)
    assert (hub.root / "new/.git/config").read_text() == config
    assert not (hub.root / "new/.git/hooks/pre-commit").exists()


@needs.sandbox
@pytest.mark.parametrize("directory", ["main", "worktree"])
def test_a_change_to_the_owners_remotes_holds_once_it_is_kept(hub, owner, directory):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=hub.root / "main", text=True)

    def changed(commands):
        hub.agent(commands, driver="shell", sandbox=True, directory=directory)
        hub.send("go")
        return reviews(hub)[-1]

    (hub.root / "main").mkdir()
    git("init", "-q")
    git("-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "-q", "--allow-empty", "-m", "Begin")
    git("worktree", "add", "-q", "../worktree")
    git("remote", "add", "origin", "https://me:made-up@a.test/r")
    git("remote", "add", "old", "https://a.test/old")
    before = git("remote", "-v")
    owner.press(changed("git remote add fork https://a.test/fork"), REVERT)
    review = changed("git remote set-url origin https://b.test/r; git remote remove old")
    assert "url = https://b.test/r" in str(review)
    assert "made-up" not in str(review)
    assert git("remote", "-v") == before
    assert owner.press(review, KEEP)["content"] == "The settings are kept."
    assert git("remote", "-v") == "origin\thttps://b.test/r (fetch)\norigin\thttps://b.test/r (push)\n"


@pytest.mark.parametrize(
    ("added", "is_routine"),
    [
        ('[branch "a/b"]\nremote = origin\nmerge = refs/heads/a/b', True),
        ('[remote "fork"]\nurl = git@a.test:me/r', True),
        ('[branch "a"]\nremote = folder', False),
        ('[remote "fork"]\nurl = /tmp/folder', False),
        ("url = https://other.test/r", False),
        ("[core]\nfsmonitor = x", False),
        ("[core] fsmonitor = x", False),
        ("[include]\npath = x", False),
        ('[user]\nname = "Ann #1"', True),
        ('[user]\nname = "Ann', False),
    ],
)
def test_which_changes_to_gits_config_are_routine(added, is_routine):
    old = '[remote "origin"]\n\turl = https://a.test/r\n'
    assert is_routine_change(old, old + added) == is_routine


def test_a_new_workspace_is_shown_without_its_files_and_revert_loses_none(hub, owner):
    result = hub.send("sh mkdir -p new/.clawmini; echo private > new/.clawmini/settings.json")
    assert "=== new/.clawmini (new)" in result["footer"]
    assert "private" not in result["footer"]
    owner.press(result, REVERT)
    [put_aside] = (hub.root / "new").iterdir()
    assert put_aside.name.startswith(".clawmini-reverted-")
    assert (put_aside / "settings.json").read_text() == "private\n"


def test_a_crash_in_mid_turn_does_not_hide_it(hub, owner):
    hub.post("sh echo 1 > .mcp.json; touch done; sleep 600")
    until((hub.root / "done").exists)
    hub.kill()
    hub.start()
    owner.press(until(lambda: reviews(hub))[0], REVERT)
    assert not (hub.root / ".mcp.json").exists()


def test_a_change_between_turns_is_shown_when_the_sandbox_ends(hub, owner):
    hub.send("sh true")
    (hub.root / ".mcp.json").write_text("left running")
    hub.stop()
    hub.start()
    assert "+left running" in until(lambda: reviews(hub))[0]["content"]


def test_the_owners_own_edits_and_a_branch_that_comes_back_are_not_shown(hub, owner):
    hub.configure(maxIdleAgents=0)
    hub.send("sh true")
    hub.stop()
    (hub.root / ".mcp.json").write_text("main\n")
    hub.start()
    owner.press(hub.send("sh echo branch > .mcp.json"), KEEP)
    hub.send("sh echo main > .mcp.json")
    hub.send("sh echo branch > .mcp.json")
    hub.send("/handoff")  # it waits for the process to end
    (hub.root / ".mcp.json").write_text("stricter\n")
    hub.send("sh true")
    assert len(reviews(hub)) == 1
    assert "-stricter\n+main" in hub.send("sh echo main > .mcp.json")["footer"]


def test_no_link_is_followed_and_no_pipe_is_read(hub, owner):
    elsewhere = hub.root.with_name("elsewhere")
    elsewhere.mkdir()
    (elsewhere / "settings.json").write_text("private")
    (hub.root / ".claude").mkdir()
    (hub.root / ".claude/settings.json").write_text("mine")
    script = "rm -r .claude; ln -s ../elsewhere .claude; ln -s ../elsewhere/settings.json .mcp.json; mkfifo .pi"
    result = hub.send(f"sh {script}; mkdir .codex; touch .codex/$(printf '\\377')")
    assert "private" not in result["footer"]
    assert "+[a link to] ../elsewhere\n" in result["footer"]
    hub.stop()
    hub.start()
    owner.press(result, REVERT)
    assert (elsewhere / "settings.json").read_text() == "private"
    assert (hub.root / ".claude/settings.json").read_text() == "mine"
    assert not os.path.lexists(hub.root / ".mcp.json")
    assert not list((hub.root / ".codex").iterdir())


def test_a_long_change_is_attached_whole(hub, owner):
    result = hub.send("sh seq 5000 > .mcp.json")
    assert len(result["footer"]) < 2500
    assert (hub.workspace.chat("default") / result["files"][0]["path"]).read_text().endswith("+5000")


def test_a_silent_answer_or_a_sub_agent_does_not_hide_it(hub, owner):
    hub.send("sh echo 1 > .mcp.json; echo NO_REPLY_NECESSARY")
    hub.send("sh clawmini-lite subagents spawn 'sh echo 2 > .mcp.json'")
    assert [review["source"] for review in reviews(hub)] == ["hub", "hub"]


def test_a_cli_with_its_own_sandbox_is_watched_and_held_back(hub, owner):
    owner.agent(sandbox=False, approvals="auto", env={"OWN_SANDBOX": "1"})
    assert "+1" in hub.send("sh echo 1 > .mcp.json")["footer"]
    assert "was not started" in owner.say("sh true")


def test_no_summary_is_made_there_outside_the_sandbox(hub, owner):
    hub.send("sh echo 1 > .mcp.json")
    owner.agent(sandbox=False)
    hub.send("/compact now")
    assert "was not started" in hub.wait_for(source="compaction")["content"]


def test_handoff_warns(hub, owner):
    hub.send("sh echo 1 > .mcp.json")
    assert "not kept the changes to `.mcp.json`" in owner.say("/handoff")
