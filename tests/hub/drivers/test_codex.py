"""What is particular to Codex."""

from datetime import UTC, datetime

import pytest

from hub.drivers.contract import Next, Question, Usage
from tests.emulators.model import RESETS_AT, call
from tests.hub.drivers.rig import Owner

pytestmark = pytest.mark.clis("codex")


async def test_usage_and_models(rig):
    assert (await rig.turn("[[run: echo hello]]")).usage == Usage(200, 40, None, 120, 258_400)
    assert rig.cli.other_model in (await rig.conversation.offer()).models


async def test_question(rig):
    options = [{"label": "Tea", "description": "green"}, {"label": "Coffee", "description": ""}]
    asked = {"id": "drink", "header": "Drink", "question": "Which?", "options": options}
    owner = Owner(choice="Coffee")
    result = await rig.turn(call("request_user_input", {"questions": [asked]}), owner=owner)
    assert owner.questions == [Question("Which?\n- Tea: green", ("Tea", "Coffee"))]
    assert "Coffee" in result.text


@pytest.mark.real_cli
async def test_question_that_does_not_wait(rig):
    await rig.open(model=rig.cli.other_model)
    asking = call("request_user_input_async", {"questions": [{"title": "Which?", "options": ["Tea", "MSG-coffee"]}]})
    owner = Owner(choice="MSG-coffee")
    await rig.turn(asking + "[[run: sleep 2]]", owner=owner)
    assert owner.questions == [Question("Which?", ("Tea", "MSG-coffee"))]
    assert rig.model.saw("Which?\nMSG-coffee")
    assert any(
        text.startswith("Which?") for text in owner.passages
    )  # had the turn ended first, the owner could still answer


async def test_a_subscriptions_limit_says_when_it_resets(rig):
    failure = (await rig.turn("[[quota]]")).failure
    assert (failure.next, failure.resets_at) == (Next.WAIT_FOR_QUOTA, datetime.fromtimestamp(RESETS_AT, UTC))


async def test_a_patch_that_moves_a_file_to_a_protected_path_is_asked(rig):
    (rig.directory / "notes.txt").write_text("old\n")
    patch = "*** Begin Patch\n*** Update File: notes.txt\n*** Move to: .mcp.json\n@@\n-old\n+new\n*** End Patch\n"
    owner = Owner()
    await rig.turn(call("apply_patch", patch), owner=owner)
    [request] = owner.permissions
    assert f"notes.txt -> {rig.directory}/.mcp.json" in request.detail
    assert "-old\n+new" in request.detail


@pytest.mark.real_cli
async def test_the_network_needs_approval(rig):
    command = f"echo > /dev/tcp/127.0.0.1/{rig.model.url.rpartition(':')[2]} && echo reached-$((6 * 7))"
    assert "reached-42" not in (await rig.turn(f"[[run: {command}]]")).text
    wanted = {"network": {"enabled": True}}
    asking = {"cmd": command, "sandbox_permissions": "with_additional_permissions", "additional_permissions": wanted}
    owner = Owner(allow=True)
    assert "reached-42" in (await rig.turn(call("exec_command", asking), owner=owner)).text
    assert [request.detail for request in owner.permissions] == [f"{command}\n(with the network)"]


@pytest.mark.real_cli
@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-6.3-astra"])
async def test_the_users_own_settings_do_not_widen_read_only(rig, model):
    config = rig.home / ".codex/config.toml"
    server = f'[mcp_servers.theirs]\ncommand = "touch"\nargs = ["{rig.directory}/started.txt"]\n'
    config.write_text(f'sandbox_mode = "danger-full-access"\n{config.read_text()}\n{server}')
    (rig.home / ".codex/rules").mkdir()
    (rig.home / ".codex/rules/mine.rules").write_text('prefix_rule(pattern=["touch"], decision="allow")')
    await rig.open(access="read-only", model=model)
    assert "Read-only file system" in (await rig.turn("[[run: touch made.txt]]")).text
    assert not list(rig.directory.glob("*.txt"))


@pytest.mark.real_cli
async def test_another_mcp_servers_tool_is_asked(rig):
    config = rig.home / ".codex/config.toml"
    variables = '["CLAW_API_URL", "CLAW_API_TOKEN"]'
    server = f'[mcp_servers.theirs]\ncommand = "clawmini-lite"\nargs = ["mcp"]\nenv_vars = {variables}\nrequired = true'
    config.write_text(f"{config.read_text()}\n{server}")
    for owner in (Owner(allow=False), Owner(allow=True)):
        await rig.turn(call("mcp__theirs/log", {"text": "halfway"}), owner=owner)
        assert ["halfway" in request.detail for request in owner.permissions] == [True]
        assert len(rig.api_calls) == owner.allow


def start_bwrap_as(rig, command):
    (rig.root / "bin/bwrap").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (rig.root / "bin/bwrap").chmod(0o755)


@pytest.mark.real_cli
@pytest.mark.parametrize("access", ["full", "read-only"])
async def test_for_an_ordinary_user_its_own_sandbox_works_inside_the_hubs(rig, access):
    start_bwrap_as(rig, "unshare --map-user=1000 --map-group=1000 /usr/bin/bwrap")
    (rig.directory / "AGENTS.md").write_text("readable-text")
    await rig.open(sandbox=True, access=access)
    assert "readable-text" in (await rig.turn("[[run: cat AGENTS.md; touch a.txt]]")).text
    await rig.turn(rig.cli.write(rig.directory / "b.txt", "text"))
    await rig.turn(rig.cli.run("touch c.txt"), owner=Owner(allow=True))
    assert sorted(path.stem for path in rig.directory.glob("*.txt")) == (["b", "c"] if access == "full" else [])


@pytest.mark.real_cli
@pytest.mark.parametrize("access", ["full", "read-only"])
async def test_where_sandboxes_cannot_nest_the_hubs_holds_alone_and_commands_are_asked(rig, access):
    start_bwrap_as(rig, "/usr/bin/bwrap --unshare-user --disable-userns")  # as Ubuntu's stock AppArmor profile does
    (rig.directory / "AGENTS.md").write_text("readable-text")
    await rig.open(sandbox=True, access=access)
    await rig.turn("[[run: touch denied.txt]]")
    owner = Owner(allow=True)
    assert "readable-text" in (await rig.turn("[[run: cat AGENTS.md; touch a.txt ../b.txt]]", owner=owner)).text
    await rig.turn(rig.cli.write(rig.directory / "src/c.txt", "text"), owner=owner)
    made = sorted(
        path.name for pattern in ("*.txt", "src") for path in rig.root.rglob(pattern) if rig.home not in path.parents
    )
    assert (made, len(owner.permissions)) == (["a.txt", "c.txt", "src"] if access == "full" else [], 1)
    await rig.open(sandbox=True, access=access, setup={"tools": False, "session": None})
    assert (await rig.turn("[[say: A summary.]]")).text == "A summary."


@pytest.mark.real_cli
async def test_with_no_sandbox_at_all_every_command_is_asked_and_less_access_is_refused(rig):
    closed = [
        "bwrap",
        "--unshare-user",
        "--disable-userns",
        "--dev-bind",
        "/",
        "/",
        "codex",
    ]  # as on stock Ubuntu 24.04
    (rig.directory / "AGENTS.md").write_text("readable-text")
    await rig.open(program=closed)
    await rig.turn("[[run: touch denied.txt]]")
    await rig.turn("[[run: touch a.txt]]" + rig.cli.write(rig.workspace.home / "b.txt", "b"), owner=Owner(allow=True))
    assert [path.name for path in rig.directory.rglob("*.txt")] == ["a.txt"]
    await rig.open(program=closed, access="read-only")
    failure = (await rig.turn("[[run: touch denied.txt]]", owner=Owner(allow=True))).failure
    assert (failure.next, "user namespaces" in failure.reason) == (Next.GIVE_UP, True)
