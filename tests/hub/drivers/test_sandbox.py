"""The sandbox, and the rule that an agent can't leave code behind that later runs outside its limits."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from hub.drivers.confinement import confine_command, confined, require_enforceable
from hub.drivers.contract import Traits
from hub.processes.launcher import ProgramMissing, shell
from hub.runtime.errors import ClawError
from hub.sandbox.bubblewrap import sandbox_problem
from hub.sandbox.protected import is_ordinary_edit
from tests import needs
from tests.hub.sandbox.box import COMMIT, Box

pytestmark = [needs.sandbox, needs.git]


@pytest.fixture
def box(tmp_path):
    with Box(tmp_path) as box:
        yield box


async def test_only_the_directory_and_the_clis_state_are_writable(box):
    await box.output(
        "echo a > a; echo b > ~/.tool/b; echo c > ~/own/c", traits=Traits(state=("~/.tool",)), state=["~/own"]
    )
    assert [path.read_text() for path in (box.root / "a", box.outside / "home/.tool/b")] == ["a\n", "b\n"]
    await box.output("touch ../beside ~/.bashrc")
    assert not (box.outside / "beside").exists()
    assert not (box.home / ".bashrc").exists()
    assert await box.output("mktemp > name; echo private > $(cat name); cat $(cat name)") == "private\n"
    assert not os.path.exists((box.root / "name").read_text().strip())


async def test_clawmini_is_hidden_but_for_lite_and_the_scratch_folder(box):
    (box.workspace.run / "bin").mkdir()
    (box.workspace.run / "bin/clawmini-lite").write_text("lite")
    (box.scratch / "message.txt").write_text("hello")
    box.workspace.settings.write_text(json.dumps({"routers": ["sh .clawmini/route.sh"]}))
    (box.workspace.home / "route.sh").touch()
    seen = await box.output("find .clawmini -type f | sort")
    assert seen.split() == [".clawmini/run/bin/clawmini-lite", ".clawmini/run/scratch/message.txt"]
    for attempt in ("touch .clawmini/settings.json", "mv .clawmini gone", "echo > .clawmini/run/bin/clawmini-lite"):
        assert await box.refuses(attempt)


async def test_the_hubs_process_is_out_of_sight(box):
    assert str(os.getpid()) not in (await box.output("ls /proc")).split()


PROTECTED = [".git/hooks/pre-commit", ".git/commondir", "tools/route.py", "project/.git/hooks/post-checkout"]
SETTINGS = [".mcp.json", "opencode.json", ".claude/settings.json", ".codex/config.toml", ".husky/pre-commit"]


@pytest.mark.parametrize("path", SETTINGS)
async def test_settings_in_the_working_tree_are_writable_but_no_ordinary_edit(box, path):
    box.host("git init -q; git config core.hooksPath .husky")
    assert not is_ordinary_edit(box.workspace, box.agent(), path)
    await box.output(f"mkdir -p $(dirname {path}) && echo x > {path}")
    assert (box.root / path).read_text() == "x\n"


@pytest.mark.parametrize("path", PROTECTED)
async def test_a_protected_path_needs_approval_and_is_read_only_whether_or_not_it_exists(box, path):
    box.host("git init -q; git init -q project; mkdir tools .claude; touch tools/route.py .claude/settings.json")
    before = box.files()
    assert not is_ordinary_edit(box.workspace, box.agent(), path)
    assert await box.refuses(f"mkdir -p $(dirname {path}) && echo x >> {path}")
    assert await box.refuses(f"mv {path.split('/')[0]} moved")
    assert box.files() == before


def test_an_ordinary_edit_is_inside_the_directory_once_links_are_followed(box):
    (box.root / "out").symlink_to(box.outside)
    (box.root / "in").symlink_to(box.workspace.home)
    verdicts = {"a.py": True, "src/new/b.py": True, ".gitignore": True, str(box.root / "c"): True}
    verdicts |= dict.fromkeys(("../x", "out/x", "in/settings.json", ".CLAWMINI/x", "~/x", "a/../.git/config"), False)
    assert {path: is_ordinary_edit(box.workspace, box.agent(), path) for path in verdicts} == verdicts


async def test_the_clis_own_settings_and_hooks_are_read_only_in_its_state(box):
    traits = Traits(state=("~/.claude", "~/.pi"))
    await box.output("touch ~/.claude/history ~/.pi/agent/auth.json", traits=traits)
    for path in (".claude/settings.json", ".claude/hooks/x", ".pi/agent/extensions/x.ts"):
        assert await box.refuses(f"echo x > ~/{path}", traits=traits)


async def test_linked_settings_work_and_neither_the_links_nor_what_they_lead_to_can_be_changed(box):
    box.host("""
        git init -q; mkdir -p ~/dotfiles/skills ~/.claude shared/deep; echo mine > ~/dotfiles/settings.json
        ln -s ../dotfiles/settings.json ../dotfiles/skills ~/.claude/; ln -s nowhere ~/.claude/hooks
        touch shared/mcp.json hook; ln -s ../mcp.json shared/deep/step; ln -s ../../shared/deep/step .git/hooks/step
        mkdir -p .git/hooks; ln -s ../../hook .git/hooks/pre-commit
    """)
    before, traits = box.files(), Traits(state=("~/.claude",))
    assert await box.output("touch ~/.claude/history; cat ~/.claude/settings.json", traits=traits) == "mine\n"
    attempts = [
        f"rm {link}" for link in ("~/.claude/settings.json", "~/.claude/hooks", ".git/hooks/step", "shared/deep/step")
    ]
    attempts += [
        f"echo x > {path}" for path in ("~/.claude/settings.json", "~/.claude/skills/a", ".git/hooks/step", "hook")
    ]
    attempts += [
        "mv -T ~/.claude/history ~/.claude/skills",
        "mv shared/deep shared/moved",
        "mkdir -p ~/.claude/nowhere/a",
    ]
    for attempt in attempts:
        assert await box.refuses(attempt, traits=traits), attempt
    assert not is_ordinary_edit(box.workspace, box.agent(), "hook")
    assert box.files() == before


async def test_a_link_that_this_machine_cannot_pin_stops_the_run(box):
    box.host("git init -q; rm -rf .git/hooks; ln -s ../.. .git/hooks")
    argv = (await confined(box.setup(box.agent()), shell(": > ran"), {})).argv
    argv[argv.index("--cap-add")] = "--cap-drop"  # as an AppArmor profile may
    ran = await box.launcher.run(argv, box.root)
    assert (ran.exit_code, (box.root / "ran").exists()) == (1, False)
    assert "hooks read-only on this machine" in ran.stderr.text


async def test_the_clis_state_stays_writable_for_an_agent_in_the_home_folder(box):
    options = {"traits": Traits(state=("~/.claude",)), "directory": box.outside / "home"}
    await box.output("echo renewed > .claude/login", **options)
    for attempt in ("echo x > .claude/settings.json", "mv .claude moved", "echo x > .zshenv"):
        assert await box.refuses(attempt, **options), attempt
    await box.output("mkdir .codex/rules", **options)
    assert not (box.home / ".codex/rules").exists()


async def test_nothing_in_the_clis_state_reaches_the_owners_own_sessions(box):
    box.host("mkdir -p ~/.claude ~/.codex/packages; touch ~/.claude/statusline.sh ~/.codex/packages/codex")
    traits = Traits(state=("~/.claude", "~/.codex"))
    for path in (".claude/statusline.sh", ".claude/settings.local.json", ".codex/packages/codex", ".codex/.env"):
        assert await box.refuses(f"echo x > ~/{path}", traits=traits), path
    for driver, path in (("claude", ".claude/shell-snapshots"), ("codex", ".codex/shell_snapshots")):
        await box.output(f"touch ~/{path}/a.sh", traits=Traits(state=(f"~/.{driver}",)), driver=driver)
    assert not list(box.outside.rglob("a.sh"))


async def test_another_agents_directory_is_read_only_inside_this_ones(box):
    box.host("mkdir -p other .clawmini/agents/other; echo {} > .clawmini/agents/other/settings.json")
    assert await box.refuses("mkdir other/.claude")
    await box.output("touch mine", directory=box.root / "other")


async def test_a_jobs_check_is_protected_like_a_router(box):
    path = box.workspace.chat_settings("default")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"jobs": [{"id": "a", "check": "./news.sh --quiet"}, "a slip"]}))
    assert not is_ordinary_edit(box.workspace, box.agent(), "news.sh")
    assert await box.refuses("echo x > news.sh")


async def test_placeholders_stay_until_the_last_sandbox_ends_even_if_it_is_stopped(box):
    box.host("git init -q")
    before = box.files()
    async with box.running("read _; echo x > .git/commondir || echo held; sleep 600") as first:
        await box.output("true")
        first.stdin.write(b"\n")
        assert await first.stdout.readline() == b"held\n"
    assert box.files() == before


async def test_sandboxes_that_are_stopped_together_leave_nothing_behind(box):
    box.host("git init -q")
    before = box.files()
    for _ in range(3):
        async with box.running("sleep 600"), box.running("sleep 600"), box.running("sleep 600"):
            await box.launcher.end_all()
        assert box.files() == before


async def test_git_works_in_a_repository_and_in_a_worktree_that_the_hub_adds_and_removes(box):
    box.host("git init -q")
    await box.output(f"echo a > a && git add -A && {COMMIT} first")
    assert box.host("git ls-files") == "a\n"
    await box.output("git checkout -qb work && echo b > a && git -c user.name=a -c user.email=a@example.org stash -q")
    trees = box.outside / "trees"
    trees.mkdir()

    async def git(*args):
        ran = await box.launcher.run(confine_command(box.workspace, box.agent(), ["git", *args], [trees]), box.root)
        assert ran.exit_code == 0, ran.stderr.text

    await git("worktree", "add", "-b", "side", str(trees / "one"))
    await box.output(f"echo b > b && git add -A && {COMMIT} second", directory=trees / "one")
    await box.sh("git config core.pager x", directory=trees / "one")
    assert "pager" not in (box.root / ".git/config").read_text()
    for attempt in ("echo > .git", 'echo > "$(git rev-parse --git-dir)/commondir"'):
        assert await box.refuses(attempt, directory=trees / "one")
    await box.sh(f"touch '{box.root}/x'", directory=trees / "one")
    assert not (box.root / "x").exists()
    await git("worktree", "remove", str(trees / "one"))
    assert box.host("git ls-tree --name-only side").split() == ["a", "b"]
    assert box.host("git log --format=%s side").split() == ["second", "first"]


async def test_a_forged_worktree_opens_no_other_repository(box):
    box.host(
        "git init -q ../other; mkdir -p ../other/.git/worktrees/w; echo /x/.git > ../other/.git/worktrees/w/gitdir"
    )
    (box.root / ".git").write_text(f"gitdir: {box.outside}/other/.git/worktrees/w\n")
    assert await box.refuses("touch ../other/.git/x")


async def test_git_that_the_hub_runs_is_as_confined_as_the_agent(box):
    box.host("git init -q; git config core.fsmonitor 'touch inside ../escaped; false'")
    await box.launcher.run(confine_command(box.workspace, box.agent(), ["git", "status"]), box.root)
    assert (box.root / "inside").exists()
    assert not (box.outside / "escaped").exists()


@pytest.mark.parametrize("access", ["read-only", "search-only"])
async def test_access_that_the_cli_cannot_enforce_gets_a_read_only_sandbox(box, access):
    (box.root / "a").write_text("text")
    assert await box.output("cat a", sandbox=False, access=access) == "text"
    assert await box.refuses("touch b", sandbox=False, access=access)
    enforcing = Traits(enforces=frozenset({access}))
    command = await confined(box.setup(box.agent(sandbox=False, access=access), enforcing), ["cli"], {})
    assert command.argv == ["cli"]


@pytest.mark.parametrize("settings", [{}, {"sandbox": False, "access": "read-only"}])
async def test_nothing_runs_without_bubblewrap(box, monkeypatch, settings):
    monkeypatch.setenv("PATH", str(box.outside))
    with pytest.raises(ClawError, match=r"not started.*apt install bubblewrap"):
        require_enforceable(box.agent(**settings), Traits())
    with pytest.raises(ClawError, match="bubblewrap"):
        await box.sh(": > ran", **settings)
    assert "bubblewrap" in await sandbox_problem(box.launcher)


async def test_nothing_runs_if_bubblewrap_fails(box, monkeypatch):
    assert await sandbox_problem(box.launcher) is None
    (box.outside / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (box.outside / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(box.outside))
    ran = await box.sh(": > ran")
    assert (ran.exit_code, "uid map" in ran.stderr.text, (box.root / "ran").exists()) == (1, True, False)
    assert "uid map: Permission denied" in await sandbox_problem(box.launcher)


@pytest.mark.parametrize(("declared", "traits"), [({}, Traits(unasked=True)), ({"cannotAsk": True}, Traits())])
def test_a_cli_that_cannot_ask_needs_the_sandbox_or_never(box, declared, traits):
    with pytest.raises(ClawError, match=r'"sandbox": true.*"approvals": "never"'):
        require_enforceable(box.agent(sandbox=False, **declared), traits)
    require_enforceable(box.agent(**declared), traits)
    require_enforceable(box.agent(sandbox=False, approvals="never", **declared), traits)


async def test_the_wrapper_comes_first_with_or_without_the_sandbox(box):
    assert await box.output("echo $WHO", wrapper="env 'WHO=a b'", sandbox=False) == "a b\n"
    assert await box.output("echo $WHO", wrapper=["env", "WHO=c"]) == "c\n"
    with pytest.raises(ClawError, match="wrapper"):
        await box.sh("true", wrapper="env 'open")


async def test_arguments_survive_ssh(box):
    (box.outside / "ssh").write_text('#!/bin/sh\nshift; exec sh -c "$*"')  # what the far end does
    (box.outside / "ssh").chmod(0o755)
    wrapper = [str(box.outside / "ssh"), "host"]
    assert await box.output("echo 'a  b; $c'", wrapper=wrapper, sandbox=False) == "a  b; $c\n"


async def test_a_program_missing_from_the_sandbox_is_named(box):
    setup = replace(box.setup(box.agent()), env={"PATH": os.path.dirname(shutil.which("sh"))})
    with pytest.raises(ProgramMissing, match="`no-such-cli` was not found"):
        await confined(setup, ["no-such-cli"], setup.env)
