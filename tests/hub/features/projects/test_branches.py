import shutil

import pytest

from tests import needs
from tests.harness import until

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
    git = hub.bin / "git"
    real = git.resolve()
    git.unlink()
    git.write_text(f'#!/bin/sh\ncase "$*" in *--ff-only*) touch {hub.bin}/merging; sleep 60;; esac\nexec {real} "$@"')
    git.chmod(0o755)
    desk.say("echo work > a", FIX)
    hub.post(hub.send("/merge", chat=FIX)["buttons"][0]["command"], chat=FIX)
    until((hub.bin / "merging").exists)
    hub.kill()
    git.unlink()
    git.symlink_to(real)
    hub.start()
    merge(desk)
    assert (api / "a").read_text() == "work\n"


def test_a_worktree_that_was_deleted_by_hand_comes_back(hub, desk, api):
    desk.say(f"touch a && {COMMIT} a", FIX)
    shutil.rmtree(hub.root / ".worktrees")
    merge(desk)
    assert (api / "a").exists()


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
