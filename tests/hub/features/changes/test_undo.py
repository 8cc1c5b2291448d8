import json

import pytest

from tests import needs
from tests.harness import until

pytestmark = needs.git


def test_undo_goes_back_turn_by_turn_and_redo_forward(project):
    project.owner("echo 0 > file; echo key > private; chmod 600 private")
    project.say("echo 1 > file; rm private; mkdir made; touch made/new")
    project.say("echo 2 > file")
    project.owner("echo mine > mine")
    project.say("/undo")
    assert project.read("file") == "1\n"
    project.say("/undo")
    assert project.read("file") == "0\n"
    assert (project.root / "private").stat().st_mode & 0o777 == 0o600
    assert not project.has("made")
    assert project.has("mine")
    assert project.say("/undo") == "There is nothing to undo."
    project.say("/redo")
    assert project.read("file") == "1\n"
    project.say("/redo")
    assert project.read("file") == "2\n"


def test_undo_takes_the_last_turn_after_the_clock_was_set_back(project):
    project.say("echo 1 > file")
    project.hub.stop()
    [entry] = project.hub.home.rglob("change-*.json")
    change = json.loads(entry.read_text())
    entry.write_text(json.dumps(change | {"began": change["began"] + 3600}))
    project.hub.start()
    project.say("echo 2 > file")
    project.say("/undo")
    assert project.read("file") == "1\n"


def test_a_file_that_both_touched_is_asked_about_and_never_lost(project):
    answer = project.hub.send("echo agent > both; echo agent > theirs")
    project.owner("echo owner >> both")
    question = project.press(answer, "Undo")
    assert "Changed again since: `both`" in question["content"]
    assert project.has("theirs")
    project.press(question, "Undo only the rest")
    assert [project.has("both"), project.has("theirs")] == [True, False]
    assert "already undone" in project.press(question, "Undo everything")["content"]

    project.say("echo again >> both")
    project.owner("echo owner >> both")
    project.press(project.hub.send("/undo"), "Undo everything")
    assert project.read("both") == "agent\nowner\n"
    project.say("/redo")
    assert project.read("both") == "agent\nowner\nagain\nowner\n"


def test_turns_that_overlapped_ask_first(project):
    slow = project.hub.post("touch began; until [ -e go ]; do sleep 0.02; done")
    until(lambda: project.has("began"))
    project.say("touch other", chat="second", session="second")
    assert "at work" in project.hub.send("/undo", chat="second")["error"]
    project.owner("touch go")
    project.hub.outcome(slow)
    assert "Another turn" in project.say("/undo")
    assert project.has("other")


def test_a_secret_that_a_turn_stops_ignoring_is_neither_shown_nor_deleted(project):
    project.commit("echo .env > .gitignore; echo hunter2 > .env")
    assert "`.env` (ignored)" in project.hub.send(": > .gitignore")["footer"]
    assert "hunter2" not in project.say("/diff") + project.say("/diff all") + project.say("/diff .env")
    project.say("/undo")
    assert project.read(".env") == "hunter2\n"
    assert project.hub.send("rm .env")["footer"] == "Can't be undone: `.env` (ignored)"


def test_what_is_ignored_from_outside_the_folder_stays_out(project):
    project.commit("mkdir app; printf '*.key\\n/app/local\\n' > .gitignore; echo mine >> .git/info/exclude")
    project.owner("mkdir -p ~/.config/git; echo global > ~/.config/git/ignore")
    project.hub.configure("chats/default/settings.json", directory="app")
    assert project.hub.send("for name in a.key local mine global code; do echo x > $name; done")["footer"] == (
        "1 file, +1 −0"
    )


def test_a_big_file_is_named_and_left_alone(project):
    project.owner("echo small > data")
    footer = project.hub.send("dd if=/dev/zero of=data bs=1024 count=11000; touch new")["footer"]
    assert footer == "1 file. Can't be undone: `data` (over 10 MiB)"
    assert "Not restored: `data`" in project.say("/undo")
    assert (project.root / "data").stat().st_size == 11000 * 1024


def test_nothing_is_written_through_a_link(project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_text("outside\n")
    project.owner("mkdir folder; echo inside > folder/file")
    project.say(f"rm -r folder; ln -s {outside} folder")
    project.say("/undo")
    assert not (project.root / "folder").is_symlink()
    project.say("echo changed > folder/file")
    project.owner(f"rm -r folder; ln -s {outside} folder")
    assert "Not restored" in project.press(project.hub.send("/undo"), "Undo everything")["content"]
    assert (outside / "file").read_text() == "outside\n"


def test_commits_are_taken_back_and_what_the_owner_staged_stays(project):
    project.commit("echo 0 > file")
    first = project.owner("git rev-parse HEAD")
    project.say("echo 1 > file; echo 1 > new; git add -A; git commit -qm second")
    second = project.owner("git rev-parse HEAD")
    project.owner("touch staged; git add staged")
    project.say("/undo")
    assert project.owner("git rev-parse HEAD") == first
    assert project.owner("git status --short") == "A  staged"
    assert second in project.owner("git for-each-ref refs/clawmini")
    project.say("/redo")
    assert project.owner("git rev-parse HEAD") == second
    assert project.owner("git status --short") == "A  staged"


def test_a_first_commit_is_taken_back(project):
    project.owner("git init -q; touch file")
    project.say("git add file; git commit -qm first")
    project.say("/undo")
    assert project.owner("git status --short file") == "?? file"
    project.say("/redo")
    assert project.owner("git log --format=%s") == "first"


@pytest.mark.parametrize(
    ("since", "why"), [("git update-ref refs/remotes/origin/main HEAD", "pushed"), ("git commit --amend -m x", "moved")]
)
def test_commits_stay_once_pushed_or_built_on(project, since, why):
    project.commit("echo 0 > file")
    project.say("echo 1 > file; git commit -qam second")
    project.owner(since)
    head = project.owner("git rev-parse HEAD")
    assert why in project.say("/undo")
    assert project.owner("git rev-parse HEAD") == head
    assert project.read("file") == "0\n"


def test_the_agent_is_told_once(project):
    project.hub.agent('touch made; printf %s "$CLAW_CLI_MESSAGE"', commands={"append": 'printf %s "$CLAW_CLI_MESSAGE"'})
    project.say("one")
    project.say("/undo")
    project.say("/sh true")
    assert "took back" in project.say("two")
    assert project.say("three") == "three"


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_a_turn_that_was_cut_off_can_be_undone(project, how):
    hub = project.hub
    message = hub.post("touch made; sleep 600")
    until(lambda: project.has("made") and list(hub.home.glob("state/snapshots/*/start-*")))
    if how == "stop":
        hub.send("/stop")
        until(lambda: not list(hub.home.glob("state/snapshots/*/start-*")), "its snapshot")
        hub.send("/undo")
    else:
        hub.kill()
        report = hub.start().outcome(message)
        assert report["footer"] == "1 file"
        project.press(project.press(report, "Undo"), "Undo")
    assert not project.has("made")


@pytest.mark.parametrize(("command", "expected"), [("/undo", "0\n"), ("/redo", "1\n")])
def test_an_undo_that_a_crash_cut_off_goes_on_or_back(project, command, expected):
    hub = project.hub
    project.owner("echo 0 > a; echo 0 > b")
    project.say("echo 1 > a; echo 1 > b")
    git = (hub.bin / "git").resolve()
    (hub.bin / "git").unlink()
    (hub.bin / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *checkout-index*) echo 0 > a; touch ../stuck; sleep 600;; esac\nexec {git} "$@"\n'
    )
    (hub.bin / "git").chmod(0o755)
    hub.post("/undo")
    until(lambda: project.has("../stuck"))
    hub.kill()
    (hub.bin / "git").unlink()
    (hub.bin / "git").symlink_to(git)
    hub.start().send(command)
    assert [project.read("a"), project.read("b")] == [expected] * 2


def test_old_turns_are_pruned_and_the_rest_still_undo(project):
    for number in range(60):
        project.say(f"echo {number} > file")
    [home] = project.hub.home.glob("state/snapshots/*")
    until(lambda: len(list(home.glob("change-*"))) == 50)
    project.say("/undo")
    assert project.read("file") == "58\n"
    oldest = min((json.loads(path.read_text()) for path in home.glob("change-*")), key=lambda change: change["began"])
    assert "-9\n+10" in project.say(f"/diff #{oldest['id']}")
    blob = project.owner("echo 3 | git hash-object --stdin")
    assert not (home / "git/objects" / blob[:2] / blob[2:]).exists()


def test_odd_names_and_the_executable_bit(project):
    project.owner("echo x > script; chmod 640 script")
    project.say(r"""chmod +x script; echo x > "$(printf 'bad\377\n`name')"; echo x > ':(top)*'""")
    assert "3 files" in project.say("/diff")
    project.say("/undo")
    assert sorted(path.name for path in project.root.iterdir()) == [".clawmini", "script"]
    assert (project.root / "script").stat().st_mode & 0o777 == 0o640


def test_a_sub_agents_work_is_part_of_the_turn_that_waited_for_it(project):
    answer = project.hub.send("touch parents; clawmini-lite subagents spawn 'touch childs'")
    assert answer["footer"] == "2 files"
    done, warning = project.say("/undo").split("\n\n")
    assert done == "Undone: `childs`, `parents`"
    assert "If you edited any of these" in warning
    assert project.say("/undo") == "There is nothing to undo."


def test_stop_does_not_wait_for_a_snapshot_that_hangs(project):
    hub = project.hub
    message = hub.post("touch made; sleep 600")
    until(lambda: project.has("made"))
    (hub.bin / "git").unlink()
    (hub.bin / "git").write_text("#!/bin/sh\nsleep 600\n")
    (hub.bin / "git").chmod(0o755)
    hub.send("/stop")
    assert hub.outcome(message)["outcome"] == "stopped"
