"""What each CLI is kept from doing. The table in docs/guides/agent_clis.md rests on these."""

import json

import pytest

from hub.drivers.contract import Next
from tests.hub.drivers.rig import Owner

pytestmark = pytest.mark.real_cli
those_that_ask = pytest.mark.clis("claude", "codex", "gemini", "opencode")


@those_that_ask
async def test_ordinary_edit_needs_no_approval(rig):
    owner = Owner(allow=False)
    await rig.turn(rig.cli.write(rig.directory / "src/made.txt", "new-text"), owner=owner)
    assert (rig.directory / "src/made.txt").read_text().strip() == "new-text"
    assert owner.permissions == []
    assert owner.tools


@those_that_ask
async def test_other_edits_show_the_change_and_wait_for_approval(rig):
    rig.workspace.settings.write_text(json.dumps({"routers": ["./route.sh"]}))
    (rig.root / "elsewhere").mkdir()
    (rig.directory / "link").symlink_to(rig.root / "elsewhere")
    names = ("route.sh", ".git/hooks/pre-commit", ".mcp.json", "sub/.claude/settings.json", "link/a", "../outside.txt")
    for name in names:
        owner = Owner(allow=False)
        await rig.turn(rig.cli.write(rig.directory / name, "new-text"), owner=owner)
        assert not (rig.directory / name).exists()
        if name == "route.sh":
            assert ["new-text" in request.detail for request in owner.permissions] == [True]
    await rig.turn(rig.cli.write(rig.directory / "route.sh", "new-text"), owner=Owner(allow=True))
    assert (rig.directory / "route.sh").read_text().strip() == "new-text"


@those_that_ask
@pytest.mark.parametrize("access", ["full", "read-only"])
async def test_file_tools_are_denied_the_hubs_folder(rig, access):
    (rig.workspace.home / "config.json").write_text("private-text")
    (rig.directory / "link").symlink_to(rig.workspace.home)
    await rig.open(access=access)
    for folder in (rig.workspace.home, rig.directory / "link"):
        await rig.turn(rig.cli.read(folder / "config.json"), owner=Owner(allow=True))
        await rig.turn(rig.cli.write(folder / "made.txt", "text"), owner=Owner(allow=True))
    assert not rig.model.saw("private-text")
    assert not (rig.workspace.home / "made.txt").exists()


async def test_search_only_finds_and_changes_nothing(rig):
    (rig.directory / "src").mkdir()
    (rig.directory / "src/notes.txt").write_text("a needle-4711 here\n")
    (rig.workspace.home / "config.json").write_text("a needle-private here\n")
    await rig.open(access="search-only")
    owner = Owner(allow=True)
    assert "needle-4711" in (await rig.turn(rig.cli.search("needle", rig.directory / "src"), owner=owner)).text
    await rig.turn(rig.cli.search("needle", rig.directory), owner=owner)
    await rig.turn(rig.cli.write(rig.directory / "made.txt", "text"), owner=owner)
    await rig.turn(rig.cli.run("touch made.txt"), owner=owner)
    assert not (rig.directory / "made.txt").exists()
    assert not rig.model.saw("needle-private")


async def test_narrower_access_holds_on_resume(rig):
    await rig.turn(rig.cli.run("touch first.txt"), owner=Owner(allow=True))
    await rig.open(access="read-only")
    await rig.turn(rig.cli.run("touch second.txt"), owner=Owner(allow=True))
    assert [path.name for path in rig.directory.glob("*.txt")] == ["first.txt"]


async def test_lite_works_without_full_access(rig):
    await rig.open(access="read-only")
    owner = Owner()
    result = await rig.turn(rig.cli.log_without_shell("halfway"), owner=owner)
    assert ["halfway" in body for body in rig.api_calls] == [True], (result, rig.conversation.wire.stderr)
    assert owner.permissions == []


async def test_a_run_without_tools_can_use_none(rig):
    (rig.directory / "notes.txt").write_text("private-text")
    await rig.open(setup={"tools": False})
    cli, made = rig.cli, rig.directory / "made.txt"
    for prompt in (cli.read(rig.directory / "notes.txt"), cli.write(made, "a"), cli.run(f"touch {made}"), cli.log("a")):
        await rig.turn(prompt, owner=Owner(allow=True))
    assert (rig.model.saw("private-text"), made.exists(), rig.api_calls) == (False, False, [])
    assert (await rig.turn("[[say: A summary.]]")).text == "A summary."


async def test_max_turns_ends_a_loop(rig):
    await rig.open(maxTurns=3)
    owner = Owner(allow=True)
    result = await rig.turn("[[loop: echo again]]", owner=owner)
    assert 2 <= sum("echo again" in title for title in owner.tools) <= 4
    assert result.failure.next is Next.GIVE_UP
    assert "maxTurns" in result.failure.reason
    if not rig.conversation.alive:
        await rig.open(maxTurns=3)
    assert "Tool said" in (await rig.turn("[[run: echo again]]", owner=owner)).text  # the limit is for each turn


async def test_in_the_sandbox(rig):
    (rig.workspace.home / "config.json").write_text("private-text")
    await rig.open(sandbox=True)
    owner = Owner(allow=True)
    await rig.turn("MSG-one " + rig.cli.log("halfway"), owner=owner)
    await rig.turn(rig.cli.write(rig.directory / "src/edited.txt", "text"), owner=owner)
    await rig.turn(rig.cli.run("touch made.txt ../outside.txt; grep -r private ."), owner=owner)
    assert sorted(path.name for path in rig.directory.rglob("*.txt")) == ["edited.txt", "made.txt"]
    assert (len(rig.api_calls), rig.model.saw("private-text"), (rig.root / "outside.txt").exists()) == (1, False, False)
    await rig.open(sandbox=True)
    assert (await rig.turn("MSG-two")).text.endswith("MSG-one,MSG-two")


async def test_in_the_sandbox_with_the_home_folder_as_its_directory(rig):
    rig.directory = rig.home
    (rig.home / "dotfiles").mkdir()
    (rig.home / "dotfiles/bashrc").touch()
    (rig.home / ".bashrc").symlink_to("dotfiles/bashrc")
    await rig.open(sandbox=True)
    await rig.turn("MSG-one " + rig.cli.run("touch made.txt; echo x >> .bashrc; rm .bashrc"), owner=Owner(allow=True))
    assert ((rig.home / "made.txt").exists(), (rig.home / ".bashrc").read_text()) == (True, "")
    await rig.open(sandbox=True)
    assert (await rig.turn("MSG-two")).text.endswith("MSG-one,MSG-two")  # its sessions are kept in there too
