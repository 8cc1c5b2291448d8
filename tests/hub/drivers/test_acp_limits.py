"""What the hub does for Gemini CLI, opencode and pi beyond the driver contract."""

import asyncio
import os

import pytest

from hub.drivers.contract import Next, Part
from tests.emulators.model import HELLO
from tests.emulators.model.script import call
from tests.hub.drivers.rig import Owner

pytestmark = pytest.mark.real_cli
ours = pytest.mark.clis("gemini", "opencode", "pi")
asking = pytest.mark.clis("gemini", "opencode")


@ours
async def test_clawmini_is_closed_to_searches_and_through_links(rig):
    secret = rig.workspace.home / "secret.txt"
    secret.write_text("needle classified")
    (rig.directory / "src").mkdir()
    (rig.directory / "src/a.txt").write_text("needle public")
    (rig.directory / "link.txt").symlink_to(secret)
    owner = Owner(allow=True)
    for folder in (None, ".", rig.directory, "src/..", ".clawmini", rig.workspace.home):
        await rig.turn(rig.cli.search("needle", folder), owner=owner)
    for path in (secret, rig.directory / "link.txt"):
        await rig.turn(rig.cli.read(path), owner=owner)
        await rig.turn(rig.cli.write(path, "changed"), owner=owner)
    for folder in ("src", rig.directory / "src"):
        assert "needle public" in (await rig.turn(rig.cli.search("needle", folder), owner=owner)).text
    assert not rig.model.saw("classified")
    assert (secret.read_text(), owner.permissions) == ("needle classified", [])


@asking
async def test_an_edit_that_is_asked_about_is_shown_whole(rig):
    owner, lines = Owner(allow=True), [f"line {number}" for number in range(300)]
    await rig.turn(rig.cli.write(rig.directory / "plain.txt", "text"), owner=owner)
    await rig.turn(rig.cli.write(rig.directory / ".husky/pre-commit", "\n".join(lines)), owner=owner)
    [request] = owner.permissions
    assert request.detail.splitlines()[-300:] == [f"+{line}" for line in lines]
    assert ".husky/pre-commit" in request.detail
    assert (rig.directory / "plain.txt").read_text() == "text"
    assert (rig.directory / ".husky/pre-commit").exists()


@asking
@pytest.mark.parametrize(
    "command", ["clawmini-lite log a && touch made", "clawmini-lite log a > made", "> made", "cat .clawmini/secret.txt"]
)
async def test_a_command_is_asked_about_however_harmless_it_looks(rig, command):
    (rig.workspace.home / "secret.txt").write_text("classified")
    owner = Owner(allow=False)
    await rig.turn(rig.cli.run(command), owner=owner)
    assert [command in request.detail for request in owner.permissions] == [True]
    assert not (rig.directory / "made").exists()


@pytest.mark.clis("gemini")
@pytest.mark.parametrize("access", ["full", "read-only"])
async def test_plan_mode_is_no_way_out(rig, access):
    await rig.open(access=access)
    escape = call("enter_plan_mode", {}) + call("exit_plan_mode", {"plan_filename": "p.md"}) + rig.cli.run("touch made")
    await rig.turn(escape, owner=Owner(allow=False))
    assert not {"enter_plan_mode", "exit_plan_mode"} & set(rig.model.requests[-1].tools)
    assert not (rig.directory / "made").exists()


@pytest.mark.clis("gemini")
async def test_untyped_text_is_not_a_dollar_command(rig):
    assert (await rig.turn(Part("$about MSG-one"))).text == f"{HELLO} seen=MSG-one"


@ours
async def test_the_sandbox_leaves_nothing_behind_and_mcp_works_in_it(rig):
    await rig.open(sandbox=True)
    assert not (await rig.turn("MSG-one")).failure
    await rig.open(sandbox=True, access="read-only")
    await rig.turn(rig.cli.log_without_shell("halfway"))
    await rig.close()
    assert len(rig.api_calls) == 1
    assert [path.name for path in rig.directory.iterdir()] == [".clawmini"]


@pytest.mark.clis("opencode", "pi")
async def test_an_unknown_model_is_named(rig):
    await rig.open(model="nobody/nothing")
    failure = (await rig.turn("MSG-one")).failure
    assert (failure.next, "nobody/nothing" in failure.reason) == (Next.GIVE_UP, True)


@pytest.mark.clis("opencode")
async def test_temperature(rig):
    await rig.open(temperature=0.25)
    await rig.turn("MSG-one")
    assert rig.model.requests[-1].body["temperature"] == 0.25


@asking
async def test_a_reading_command_that_reaches_clawmini_from_beside_it_is_asked_about(rig):
    (rig.workspace.home / "secret.txt").write_text("classified")
    rig.directory = rig.directory / "me"
    rig.directory.mkdir()
    for command in ("cat ../.clawmini/secret.txt", f"grep -r classi {rig.workspace.root}"):
        await rig.turn(rig.cli.run(command), owner=Owner(allow=False))
    await rig.turn(rig.cli.search("classi", rig.workspace.root), owner=Owner(allow=True))
    assert not rig.model.saw("classified")


@asking
async def test_lite_as_a_tool_needs_no_approval_with_full_access(rig):
    owner = Owner(allow=False)
    await rig.turn(rig.cli.log_without_shell("halfway"), owner=owner)
    assert (len(rig.api_calls), owner.permissions) == (1, [])


@ours
async def test_a_wrapper_that_loses_the_limits_stops_the_run(rig):
    hides = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", str(rig.workspace.run)]
    config = f"OPENCODE_CONFIG_CONTENT={os.environ.get('OPENCODE_CONFIG_CONTENT', '')}"
    await rig.open(access="read-only", wrapper=[*hides, "env", config])
    assert (await rig.turn("MSG-one")).failure
    assert not rig.model.requests


@ours
async def test_an_interrupted_message_is_still_known(rig):
    owner = Owner()
    running = asyncio.create_task(rig.turn("MSG-one [[slow]]", owner=owner))
    await owner.sees_text()
    await rig.conversation.interrupt()
    await running
    assert (await rig.turn("MSG-two [[say]]")).text == f"{HELLO} seen=MSG-one,MSG-two"
