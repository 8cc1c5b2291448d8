import contextlib
import shutil
from pathlib import Path

import pytest

from tests import needs
from tests.harness import Hub, until

pytestmark = needs.git
COMMIT = "git add -A && git commit -qm"
FIX = "api-fix"


@pytest.fixture
def api(hub, desk):
    """A project with the branch `fix`."""
    folder = desk.repository("api")
    hub.start().send("/project api")
    assert hub.send("/branch fix", chat="api")["opensChat"] == FIX
    return folder


def merge(desk, label="Merge"):
    return desk.press(desk.hub.send("/merge", chat=FIX), label, FIX)


def hold_git(hub, argument):
    """A git command that has this argument makes the file `held`, and waits for the file `go`."""
    git = hub.bin / "git"
    real = git.resolve()
    wait = f"touch {hub.bin}/held; until [ -e {hub.bin}/go ]; do sleep 0.02; done"
    git.unlink()
    git.write_text(f'#!/bin/sh\ncase "$*" in *{argument}*) {wait};; esac\nexec {real} "$@"')
    git.chmod(0o755)


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=needs.sandbox)])
def test_work_on_a_branch_is_shown_and_merged(hub, desk, sandbox):
    desk.repository("api")
    hub.agent('sh "$CLAW_MESSAGE_FILE"', sandbox=sandbox)
    hub.start().send("/project api")
    hub.send(f"/branch fix echo two >> file && {COMMIT} second", chat="api")
    assert hub.wait_for(FIX, agentId="default")["outcome"] == "answered"
    branch = hub.read(f"chats/{FIX}/settings.json")["branch"]
    assert (branch["base"], branch["into"]) == (desk.sh("git rev-parse main"), "main")
    desk.say("echo new > added", FIX)
    desk.sh(f"touch other && {COMMIT} meanwhile && echo mine > other")
    preview = hub.send("/merge", chat=FIX)
    for part in ("`second`", "1 file not committed", "2 files, +2 −0", "`added` +1 −0"):
        assert part in preview["content"]
    assert desk.say("git status --porcelain", FIX) == "?? added"
    done = desk.press(preview, "Merge", FIX)
    assert done.get("opensChat") == "api", done
    assert desk.sh("cat file added other").split() == ["one", "two", "new", "mine"]
    assert desk.sh("git branch") == "* main"
    assert not (hub.root / ".worktrees" / FIX).exists()
    assert hub.send("/project ~/code/api")["opensChat"] == "api"
    merged = desk.sh("git rev-parse HEAD")
    desk.say("/undo", "api")
    assert desk.sh("git log --format=%s; git status --porcelain; cat file") == "meanwhile\nfirst\n M other\none"
    desk.say("/redo", "api")
    assert desk.sh("git rev-parse HEAD") == merged


def test_a_conflict_changes_nothing_and_goes_to_the_agent(hub, desk, api):
    desk.say("echo theirs > file", FIX)
    desk.sh(f"echo ours > file && {COMMIT} ours")
    before = desk.sh("git for-each-ref; git status --porcelain; cat file")
    conflict = hub.send("/merge", chat=FIX)
    assert "conflicts with `main`" in conflict["content"]
    assert desk.sh("git for-each-ref; git status --porcelain; cat file") == before
    hub.agent(f"{COMMIT} work; git merge main; echo both > file; {COMMIT} resolved")
    desk.press(conflict, "resolve", FIX)
    answer = until(lambda: hub.records(FIX, agentId="default")[1:])[0]
    desk.press(desk.press(answer, "Merge…", FIX), "Merge", FIX)
    assert (api / "file").read_text() == "both\n"


def test_only_what_was_shown_is_merged(hub, desk, api):
    desk.say("touch a", FIX)
    preview = hub.send("/merge", chat=FIX)
    desk.say("touch b", FIX)
    assert "has changed since" in desk.press(preview, "Merge", FIX)["content"]
    assert not (api / "a").exists()


def test_the_owners_uncommitted_change_stops_a_merge_and_is_kept(hub, desk, api):
    desk.say("echo theirs > file", FIX)
    desk.sh("echo ours > file")
    assert "Nothing was merged" in merge(desk)["content"]
    assert (api / "file").read_text() == "ours\n"
    assert desk.say("cat file", FIX) == "theirs"


def test_it_goes_into_its_base_when_another_branch_is_checked_out(hub, desk, api):
    desk.say("touch a", FIX)
    desk.sh(f"touch b && {COMMIT} b && git checkout -qb other")
    merge(desk)
    assert desk.sh("git ls-tree --name-only main").split() == ["a", "b", "file"]
    assert not (api / "a").exists()


def test_work_that_is_not_merged_outlives_closing_and_deleting(hub, desk, api):
    desk.say("echo kept > a", FIX)
    merge(desk, "Close")
    assert desk.sh("git show fix:a") == "kept"
    hub.send("/branch fix", chat="api")
    desk.say("echo more >> a", FIX)
    hub.cli("chats", "delete", FIX)
    hub.send("/branch fix", chat="api")
    assert desk.say("cat a", FIX) == "kept\nmore"


def test_ignored_files_are_named_and_a_repository_inside_is_kept(hub, desk, api):
    desk.say(f"echo .env > .gitignore; touch .env; git init -q lib; cd lib; touch x; {COMMIT} x", FIX)
    assert "go with the worktree: `.env`" in desk.say("/merge", FIX)
    assert "is kept" in merge(desk)["content"]
    assert (hub.root / ".worktrees" / FIX / "lib/x").exists()


def test_a_crash_in_mid_merge_loses_nothing(hub, desk, api):
    desk.say("echo work > a", FIX)
    hold_git(hub, "--ff-only")
    hub.post(hub.send("/merge", chat=FIX)["buttons"][0]["command"], chat=FIX)
    until((hub.bin / "held").exists)
    assert "api-fix" in desk.say("/file", FIX)  # other commands pass a slow merge
    hub.kill()
    hub.start()
    (hub.bin / "go").touch()
    merge(desk)
    assert (api / "a").read_text() == "work\n"


def test_a_worktree_that_was_deleted_by_hand_comes_back(hub, desk, api):
    desk.say(f"touch a && {COMMIT} a", FIX)
    shutil.rmtree(hub.root / ".worktrees")
    merge(desk)
    assert (api / "a").exists()


@pytest.mark.parametrize("cleared_up", [(), ("locked", "gitdir")], ids=["git killed", "git killed as it clears up"])
def test_a_slow_checkout_holds_up_only_its_own_turns_and_a_crash_in_it_loses_no_file(hub, desk, cleared_up):
    desk.repository("api")
    wait = f"touch {hub.bin}/held; until [ -e {hub.bin}/go ]; do sleep 0.02; done; cat"
    desk.sh(f"git config --global filter.slow.smudge '{wait}'; echo 'file filter=slow' > .git/info/attributes")
    hub.start().send("/project api")
    hub.post("/branch fix cat file", chat="api")
    until((hub.bin / "held").exists)
    assert "code/api" in desk.say("/file", "api")
    assert not hub.records(FIX, agentId="default")
    hub.kill()
    for name in cleared_up:
        Path(hub.env["HOME"], "code/api/.git/worktrees", FIX, name).unlink()
    hub.start()
    (hub.bin / "go").touch()
    assert hub.wait_for(FIX, agentId="default")["content"].strip() == "one"


@pytest.mark.parametrize("sandbox", [False, pytest.param(True, marks=needs.sandbox)])
def test_projects_branches_and_undo_move_with_the_workspace(hub, desk, sandbox):
    outside = desk.repository("api")
    inside = Path(shutil.copytree(outside, hub.root / "projects/app"))
    hub.agent('sh "$CLAW_MESSAGE_FILE"', sandbox=sandbox)
    hub.start()
    for folder in (outside, inside):
        hub.send(f"/project {folder}")
        hub.send("/branch fix", chat=folder.name)
        desk.say("touch kept", f"{folder.name}-fix")
    desk.say(f"echo two > file && {COMMIT} second", "app")
    hub.stop()
    moved = Hub(hub.root.parent, "deeper/moved")
    hub.root.replace(moved.root)
    with contextlib.closing(moved.start()):
        until(lambda: "prunable" not in desk.sh("git worktree list"))
        moved.send("/undo", chat="app")
        assert moved.send("git log --format=%s; cat file", chat="app")["content"].split() == ["first", "one"]
        for name in ("api", "app"):
            assert moved.send("git status --short", chat=f"{name}-fix")["content"].strip() == "?? kept"
            moved.send(moved.send("/merge", chat=name)["buttons"][0]["command"], chat=name)
            assert moved.send("ls", chat=name)["content"].split() == ["file", "kept"]


def test_no_program_that_the_repository_names_is_run(hub, desk, api):
    ran = desk.home / "ran"
    desk.say("echo two > file; echo '* merge=x' > .gitattributes", FIX)
    for key in ("filter.x.clean", "filter.x.smudge", "merge.x.driver", "core.fsmonitor"):
        desk.sh(f"git config {key} 'touch {ran}'")
    desk.sh(f"echo 'touch {ran}' > .git/hooks/post-merge; chmod +x .git/hooks/post-merge")
    assert "Merged" in merge(desk)["content"]
    hub.send("/branch fix", chat="api")
    desk.say("echo '* filter=x' > .gitattributes; touch secret", FIX)
    desk.sh("git config filter.x.required true")
    assert "runs no filter" in hub.send("/merge", chat=FIX)["error"]
    assert not ran.exists()


def test_a_bad_name_makes_nothing(hub, desk, api):
    for name in ("--detach", "-f", "a..b", "main", "HEAD", "@{-1}"):
        assert hub.send(f"/branch {name}", chat="api")["outcome"] == "failed"
    assert desk.sh("git branch --format='%(refname:short)'").split() == ["fix", "main"]
    assert "no git repository" in hub.send("/branch fix")["error"]


def test_the_buttons_of_a_merged_branchs_turn_say_why_they_are_over(hub, desk, api):
    answer = hub.send("echo two >> file", chat=FIX)
    merge(desk)
    assert "once it is merged" in desk.press(answer, "Undo", FIX)["error"]
