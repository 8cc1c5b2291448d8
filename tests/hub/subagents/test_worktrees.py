import subprocess

import pytest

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


def test_git_runs_in_the_sandbox(hub, team, git):
    git("git config filter.mark.smudge \"touch '$HOME/escaped'; cat\"")
    git(f"echo '* filter=mark' > .gitattributes && {COMMIT}")
    team.run(team.spawn("true", "--worktree"))
    sandboxed = hub.read("agents/coder/settings.json")["sandbox"]
    assert (hub.root.parent / "home/escaped").exists() is not sandboxed


def test_it_needs_a_repository_and_full_access(team):
    assert "in a git repository" in team.refusal(team.spawn("true", "--worktree"))
    team.cli_agent(access="read-only")
    assert "your access is read-only" in team.refusal(team.spawn("true", "--worktree"))
    assert team.listing() == []
