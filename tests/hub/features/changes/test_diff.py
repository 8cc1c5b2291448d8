from tests import needs

pytestmark = needs.git


def test_an_answer_ends_with_what_its_turn_changed(project):
    project.owner("printf 'a\\nb\\n' > old; echo x > doomed")
    answer = project.hub.send("printf 'a\\nc\\n' > old; mkdir -p src/deep; seq 3 > src/deep/new; rm doomed")
    assert answer["footer"] == "3 files, +4 −2"
    shown = project.press(answer, "Diff")["content"]
    assert "`old` +1 −1\n```diff\n a\n-b\n+c\n```" in shown
    assert "`src/deep/new` new, +3 −0\n```diff\n+1\n+2\n+3\n```" in shown
    assert "`doomed` deleted" in shown


def test_the_owners_edits_between_turns_are_no_turns_doing(project):
    project.say("echo 1 > theirs")
    project.owner("mkdir -p new/deep; echo 1 > new/deep/mine")
    assert "footer" not in project.hub.send("true")
    assert "mine" not in project.say("/diff")
    assert project.hub.send("echo 2 >> new/deep/mine")["footer"] == "1 file, +1 −0"


def test_what_was_committed_is_shown(project):
    project.commit("echo old > calc.py")
    answer = project.hub.send("echo new > calc.py; git commit -qam change; mkdir .venv; touch .venv/x")
    assert answer["footer"] == "1 file, +1 −1, 1 commit"
    assert "-old\n+new" in project.say("/diff")
    project.say("echo note > notes")
    assert project.hub.send("git add notes; git commit -qm notes")["footer"] == "1 commit"
    assert "+note" in project.say("/diff")
    one = project.say("/diff calc.py")
    assert "+new" in one
    assert "notes" not in one
    assert "2 files, +2 −1" in project.say("/diff all")
    assert "outside" in project.hub.send("/diff ../x")["error"]


def test_all_starts_at_the_branchs_base(project):
    project.commit("echo 1 > a")
    project.owner("git checkout -qb topic; echo 2 > b; git add b; git commit -qm b; echo 3 > c")
    assert "2 files" in project.say("/diff all")
    project.hub.configure("chats/default/settings.json", branch={"base": project.owner("git rev-parse HEAD")})
    assert "1 file," in project.say("/diff all")


def test_a_long_diff_comes_as_a_file(project):
    project.say("seq 500 > long; echo short > other")
    shown = project.hub.send("/diff")
    assert "- `long` new, +500 −0" in shown["content"]
    assert "+500\n" in (project.hub.workspace.chat("default") / shown["files"][0]["path"]).read_text()
    assert "+short" in project.press(shown, "other")["content"]


def test_nothing_that_the_repository_or_the_owners_config_names_is_run(project):
    project.commit("printf 'a\\r\\n' > file")
    for scope in ("--local", "--global"):
        for key in ("diff.external", "core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"):
            project.owner(f"git config {scope} {key} 'touch ran; cat'")
    project.owner("echo '* filter=x diff=x text' > .gitattributes; mkdir -p .git/hooks")
    for hook in ("reference-transaction", "post-index-change"):
        project.owner(f"printf '#!/bin/sh\\ntouch ran' > .git/hooks/{hook}; chmod +x .git/hooks/{hook}")
    project.say("echo b > file; git commit -qam b; rm ran")
    assert "+b" in project.say("/diff")
    assert "+b" in project.say("/diff all")
    assert "off the branch" in project.say("/undo")
    assert (project.root / "file").read_bytes() == b"a\r\n"
    assert not project.has("ran")


def test_the_home_folder_is_not_covered_which_is_said_once(hub):
    hub.agent("echo x >> made", directory=hub.env["HOME"])
    hub.start().send("one")
    assert "footer" not in hub.send("two")
    [notice] = hub.records(source="hub")
    assert "home folder" in notice["content"]


def test_without_git_turns_still_run(project):
    (project.hub.bin / "git").unlink()
    assert [project.say("touch a"), project.say("touch b")] == ["done\n"] * 2
    [notice] = project.hub.records(source="hub")
    assert "`git` was not found" in notice["content"]


def test_a_rename_is_one_file_and_is_undone(project):
    project.owner("seq 50 > a; seq 100 200 > b; echo 1 > c")
    answer = project.hub.send("mv a z; mv b y; echo more >> y; echo 2 > c")
    assert answer["footer"] == "3 files, +2 −1"
    shown = project.say("/diff")
    assert "`y` was `b`, +1 −0\n```diff\n@@ line 99\n 198\n 199\n 200\n+more\n```" in shown
    assert shown.endswith("`z` was `a`")
    project.say("/undo")
    assert [name for name in "abyz" if project.has(name)] == ["a", "b"]


def test_all_passes_over_what_git_converts(project):
    project.owner("git config --global filter.big.clean 'tr A-Z a-z'; git config --global filter.big.smudge cat")
    attributes = r"printf '*.txt eol=crlf\n*.big filter=big\n' > .gitattributes"
    files = r"printf 'a\r\nb\r\n' | tee same.txt > edited.txt; echo LARGE > x.big; touch -d 2020-01-01 *.txt x.big"
    project.commit(f"{attributes}; {files}")
    assert "nothing has changed" in project.say("/diff all")
    project.say(r"printf 'a\r\nc\r\n' > edited.txt; echo 1 > new")
    shown = project.say("/diff all")
    assert "2 files, +2 −1" in shown
    assert "`edited.txt` +1 −1\n```diff\n a\n-b\n+c\n```" in shown


def test_all_shows_line_ends_that_a_turn_changed(project):
    project.commit("echo a > file")
    project.say(r"printf 'a\r\n' > file")
    assert "1 file, +1 −1" in project.say("/diff all")


def test_a_folder_that_is_no_longer_ignored_is_watched(project):
    project.owner("mkdir -p out/deep; echo 1 > out/deep/a; echo out > .gitignore")
    project.say(": > .gitignore")
    assert project.hub.send("echo 2 >> out/deep/a")["footer"] == "1 file, +1 −0"
