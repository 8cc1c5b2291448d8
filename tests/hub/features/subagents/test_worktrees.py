import subprocess

import pytest

from tests import needs
from tests.harness import until

pytestmark = [needs.sandbox, needs.git]

COMMIT = "git add . && git -c user.name=a -c user.email=a@example.org commit -qm work"


@pytest.fixture(params=[False, True], ids=["unconfined", "sandboxed"])
def git(hub, team, request):
    team.shell_agent("coder", sandbox=request.param)
    hub.configure("chats/default/settings.json", defaultAgent="coder")

    def run(script):
        return subprocess.check_output(script, shell=True, cwd=hub.root / "coder", env=hub.env, text=True).strip()

    run(f"git init -qb main && echo out > .gitignore && {COMMIT}")
    return run


def test_an_unchanged_one_is_removed_and_comes_back_for_the_next_message(hub, team, git):
    branch = team.run(team.spawn("git branch --show-current", "--worktree"))
    sub = team.listing()[0]["id"]
    assert branch == f"clawmini/{sub}"
    assert git("git branch") == "* main" and not (hub.root / ".worktrees" / sub).exists()
    assert team.run(f"clawmini-lite subagents send {sub} pwd") == str(hub.root / ".worktrees" / sub)


@pytest.mark.parametrize("work", ["touch new", "touch out", f"touch new && {COMMIT}"])
def test_one_with_work_in_it_is_kept_and_named(hub, team, git, work):
    result = hub.send(team.spawn(work, "--worktree"))
    sub = team.listing()[0]["id"]
    path = hub.root / ".worktrees" / sub
    assert result["outcome"] == "answered" and f"{path}, on the branch clawmini/{sub}" in result["stderr"]
    assert (path / work.split()[1]).exists() and git("git status --porcelain --ignored") == ""
    assert str(path) in hub.send("/tasks")["content"]


def test_a_link_in_place_of_the_folder_is_refused(hub, team, git, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (hub.root / ".worktrees").symlink_to(tmp_path / "elsewhere")
    assert "symbolic link" in team.refusal(team.spawn("touch x", "--worktree"))
    assert not list((tmp_path / "elsewhere").iterdir())


def test_git_runs_none_of_the_repositorys_filters(hub, team, git):
    git("git config filter.mark.smudge \"touch '$HOME/escaped'; cat\"")
    git(f"echo '* filter=mark' > .gitattributes && {COMMIT}")
    team.run(team.spawn("true", "--worktree"))
    assert not (hub.root.parent / "home/escaped").exists()


def test_it_needs_a_repository_and_full_access(team):
    assert "in a git repository" in team.refusal(team.spawn("true", "--worktree"))
    team.cli_agent(access="read-only")
    assert "your access is read-only" in team.refusal(team.spawn("true", "--worktree"))
    assert team.listing() == []


def test_the_work_of_a_stopped_one_is_named_to_the_owner(hub, team, git):
    sub = team.run(team.spawn("touch half-done; sleep 600", "--worktree", "--async"))
    until((hub.root / ".worktrees" / sub / "half-done").exists)
    assert hub.send("/stop")["content"] == "Stopped."
    until(lambda: [record for record in hub.records(source="hub") if f"clawmini/{sub}" in record["content"]])
    assert not team.reports()


def test_a_caller_that_hangs_up_while_it_is_tidied_loses_no_result(hub, team):
    subprocess.run(f"git init -q && echo a > a && {COMMIT}", shell=True, check=True, cwd=hub.root, env=hub.env)
    real = (slow := hub.bin / "git").resolve()
    slow.unlink()
    slow.write_text(f'#!/bin/sh\ncase "$*" in *"worktree remove"*) {team.gate("git")};; esac\nexec {real} "$@"\n')
    slow.chmod(0o755)
    message = hub.post(f"{team.spawn('echo late', '--worktree')} & {team.gate('parent')}; kill $!; wait")
    team.started("git")
    team.release("parent")
    hub.outcome(message)
    team.release("git")
    assert [report["content"].split()[-1] for report in team.reports()] == ["late"]
