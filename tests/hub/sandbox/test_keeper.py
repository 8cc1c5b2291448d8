"""Git's config from inside a sandbox, and the files that the owner replaces while one runs."""

import os
import signal

import pytest

from hub.drivers.contract import Traits
from hub.sandbox.protected import is_ordinary_edit
from tests import needs
from tests.emulators.events import until
from tests.hub.sandbox.box import COMMIT, write

pytestmark = [needs.sandbox, needs.git]
SECRET = "made-up-secret"
AS_A_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
SHELL = 'while read -r line; do echo "$(eval "$line" 2>&1)"; done'


async def said(child, command):
    child.stdin.write(f"{command}\n".encode())
    return (await child.stdout.readline()).decode().strip()


async def comes_true(child, condition):
    assert await said(child, f"until {condition}; do sleep 0.01; done; echo yes") == "yes"


async def test_upstreams_and_renames_reach_the_owner(box):
    box.host(f"git init -qb main ../origin; cd ../origin; {COMMIT} first; git branch topic; git clone -q . ../clone")
    clone = box.outside / "clone"
    box.host(f"git -C ../clone config http.extraheader 'Authorization: {SECRET}'")
    steps = ["git checkout -q topic", "git branch -m renamed"]
    steps += ["git branch -qD main", "git config user.name Ann"]
    ran = await box.sh(" && ".join(steps), directory=clone)
    assert ran.stderr.text == ""
    assert ran.exit_code == 0
    listed = box.host("git -C ../clone config --local --get-regexp '^(branch|user|http)'")
    assert sorted(listed.splitlines()) == [
        "branch.renamed.merge refs/heads/topic",
        "branch.renamed.remote origin",
        f"http.extraheader Authorization: {SECRET}",
        "user.name Ann",
    ]


@pytest.mark.parametrize("repository", [".", "project"])
async def test_any_other_change_stays_in_the_sandbox(box, repository):
    await box.output(f"git init -q {repository} && git -C {repository} remote add origin https://git.example/a")
    before = box.files()
    steps = ["git config core.pager x", "git config core.bare true", """printf '[user]\\nname = "open\\n' > quote"""]
    steps += ["git config branch.a.remote ./near", "git config core.pager", "cat quote >> .git/config", "rm quote"]
    assert await box.output(f"cd {repository} && {' && '.join(steps)}") == "x\n"
    assert await box.refuses(f"rm {repository}/.git/config")
    assert await box.refuses(f"mv {repository}/.git {repository}/moved")
    assert box.files() == before
    assert not is_ordinary_edit(box.workspace, box.agent(), f"{repository}/.git/config")


async def test_a_change_to_a_remote_is_only_proposed_and_every_sandbox_has_it_until_the_proposal_goes(box):
    box.host(f"git init -qb main; git remote add origin https://ann:{SECRET}@git.example/a")
    before = (box.root / ".git/config").read_text()
    steps = ["git remote set-url origin https://other.example/a", "git remote add fork https://git.example/b"]
    steps += ["git config branch.main.remote fork"]
    async with box.running(SHELL) as child:
        await box.output(" && ".join(steps))
        await comes_true(child, "git config branch.main.remote > /dev/null")
        assert await box.output("git config --get-all remote.origin.url") == "https://other.example/a\n"
        (box.root / ".git/config.proposed").unlink()
        await comes_true(child, "! grep -q -e fork -e other.example .git/config")
    assert (box.root / ".git/config").read_text() == before
    assert not (box.root / ".git/config.proposed").exists()


async def test_a_read_only_agent_changes_no_config(box):
    box.host("git init -q")
    assert await box.refuses("git config user.name Ann", access="read-only")


@pytest.mark.parametrize("wrapper", [[], AS_A_USER], ids=["as started", "as a user"])
async def test_a_config_that_the_owner_replaces_is_covered_again_and_both_sides_changes_last(box, wrapper):
    box.host("git init -q")
    config = box.root / ".git/config"
    async with box.running(SHELL, wrapper=wrapper) as child:
        await said(child, "git config core.pager mine")
        box.host(f"git remote add origin https://ann:{SECRET}@git.example/a")
        await comes_true(child, "[ -L .git/config ] && grep -q origin/ .git/config && [ ! -e /run/*/0.lock ]")
        assert await said(child, "git config remote.origin.url") == "https://git.example/a"
        assert await said(child, "git config core.pager") == "mine"
        await said(child, "git config core.fsmonitor x; git config user.name Ann")
        await until(lambda: "Ann" in config.read_text())
    assert SECRET in config.read_text()
    assert "fsmonitor" not in config.read_text()
    assert "pager" not in config.read_text()


async def test_a_protected_or_hidden_file_that_the_owner_replaces_is_covered_again(box):
    write(box.home, {".claude/settings.json": "old", ".claude/history.jsonl": "old"})
    async with box.running(SHELL, traits=Traits(state=("~/.claude",)), driver="claude") as child:
        for name in ("settings.json", "history.jsonl"):
            write(box.home, {"draft": "new"})
            os.replace(box.home / "draft", box.home / ".claude" / name)
            await comes_true(child, f"[ ! -w ~/.claude/{name} ]")
        assert await said(child, "cat ~/.claude/settings.json") == "new"
        assert await said(child, "cat ~/.claude/history.jsonl") == ""


async def test_a_database_that_codex_begins_in_a_terminal_meanwhile_is_hidden(box):
    async with box.running(SHELL, traits=Traits(state=("~/.codex",)), driver="codex") as child:
        write(box.home, {".codex/state_5.sqlite-wal": SECRET})
        await comes_true(child, "[ ! -s ~/.codex/state_5.sqlite-wal ]")
    assert (box.home / ".codex/state_5.sqlite-wal").read_text() == SECRET


async def test_a_session_of_codexs_reaches_the_owner_at_once_and_outlives_a_killed_keeper(box):
    day = ".codex/sessions/2031/02/03"
    session = box.home / day / "rollout-a.jsonl"
    async with box.running(SHELL, traits=Traits(state=("~/.codex",)), driver="codex") as child:
        await said(child, f"mkdir -p ~/{day}; echo one > ~/{day}/rollout-a.jsonl")
        await until(session.exists)
        await said(child, f"echo two >> ~/{day}/rollout-a.jsonl")
        os.kill(child.pid, signal.SIGKILL)
        await child.wait()
    assert session.read_text() == "one\ntwo\n"
    session.unlink()
    await box.output("true", traits=Traits(state=("~/.codex",)), driver="codex")
    assert not session.exists()


async def test_gemini_gets_only_its_own_project_and_adds_nothing_else_to_its_state(box):
    async with box.running(SHELL, traits=Traits(state=("~/.gemini",), resume=("gemini",)), driver="acp") as child:
        write(box.home, {".gemini/tmp/other/chats/a.json": SECRET})
        assert await said(child, f"grep -rl {SECRET} ~") == ""
        await said(child, "cd ~/.gemini; echo A=b > .env; cd tmp/*; echo mine > chat; echo /other > .project_root")
    assert not (box.home / ".gemini/.env").exists()
    [chat] = box.home.glob(".gemini/tmp/*/chat")
    assert chat.with_name(".project_root").read_text() == str(box.root)


async def test_a_clis_own_sandbox_starts_inside_and_finds_the_config(box):
    box.host("git init -q; git config user.name Ann")
    nested = "bwrap --unshare-user --ro-bind / / --dev /dev git config user.name"
    assert await box.output(nested, wrapper=AS_A_USER) == "Ann\n"
