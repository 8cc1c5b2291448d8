"""Codex and opencode keep all projects' conversations together. A sandbox has only its own folder's."""

import json

import pytest

from tests.hub.drivers.rig import Owner

pytestmark = [pytest.mark.real_cli, pytest.mark.clis("codex", "opencode")]
SANDBOX = {"sandbox": True, "approvals": "auto"}


async def test_other_projects_are_hidden_and_a_session_goes_in_and_out(rig):
    ours = rig.directory
    await rig.turn("MSG-outside")
    await rig.open(**SANDBOX)
    assert (await rig.turn("MSG-inside")).text.endswith("seen=MSG-outside,MSG-inside")
    await rig.open()
    await rig.turn("MSG-out")
    await rig.open(**SANDBOX)
    assert (await rig.turn("MSG-in")).text.endswith("seen=MSG-outside,MSG-inside,MSG-out,MSG-in")

    inside = rig.conversation  # it stays open while another project is worked on
    rig.conversation = None
    rig.session = None
    rig.directory = rig.root / "other"
    rig.directory.mkdir()
    await rig.turn("a private matter")
    await rig.close()
    rig.conversation = inside
    (ours / "search.sh").write_text("grep -rl 'a private matter' ~ > found; grep -rl MSG-inside ~ > own")
    await rig.turn("[[run: sh search.sh]]", owner=Owner(allow=True))
    assert (ours / "found").read_text() == ""
    assert (ours / "own").read_text() != ""


@pytest.mark.clis("codex", "opencode", "gemini")
async def test_a_session_that_began_in_the_sandbox_goes_on_outside(rig):
    await rig.open(**SANDBOX)
    await rig.turn("MSG-inside")
    await rig.open()
    assert (await rig.turn("MSG-outside")).text.endswith("seen=MSG-inside,MSG-outside")


@pytest.mark.clis("opencode")
async def test_a_login_that_opencode_rewrites_in_the_sandbox_reaches_the_owner(rig):
    login = rig.home / ".local/share/opencode/auth.json"
    login.parent.mkdir(parents=True, exist_ok=True)
    login.write_text(json.dumps({name: {"type": "api", "key": "made-up"} for name in ("a", "b")}))
    await rig.open(**SANDBOX)
    await rig.turn("[[run: opencode auth logout a]]", owner=Owner(allow=True))
    assert list(json.loads(login.read_text())) == ["b"]
