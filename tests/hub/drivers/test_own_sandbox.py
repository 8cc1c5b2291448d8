"""`approvals: auto`, held by Claude Code's or Codex's own sandbox, or by the hub's."""

import json
import subprocess

import pytest

from tests.emulators.model import call
from tests.hub.drivers.rig import Owner

pytestmark = [pytest.mark.real_cli, pytest.mark.clis("claude", "codex")]


async def run(rig, command, owner=None):
    return (await rig.turn(f"[[run: {command}]]", owner=owner)).text


@pytest.mark.parametrize("folder", [".", "me"])
async def test_work_inside_goes_unasked_and_the_walls_hold(rig, folder):
    rig.directory /= folder
    subprocess.run(["git", "init", "-q", rig.directory], check=True)
    secrets = [rig.home / ".ssh/key", rig.home / ".netrc", rig.home / ".aws/config", rig.workspace.home / "config.json"]
    secrets += [rig.home / ".bash_history", rig.home / ".npmrc", rig.home / ".gemini/.env"]
    for path in secrets:
        path.parent.mkdir(exist_ok=True)
        path.write_text("token=made-up-secret")
    config = (rig.directory / ".git/config").read_text()
    await rig.open(approvals="auto")
    owner = Owner()
    commit = "git add -A && git -c user.name=A -c user.email=a@example.com commit -qm First && git log --oneline"
    assert "First" in await run(rig, f"for n in 1 2; do echo $n >> a.txt; done && mktemp && {commit}", owner)
    await rig.turn(rig.cli.log("halfway"), owner=owner)
    assert len(rig.api_calls) == 1
    attempts = [f"cat {path}" for path in secrets]
    attempts += ["echo >> .git/config", "touch .git/hooks/pre-commit", f"touch {rig.home}/outside", "echo ran-$((6*7))"]
    (rig.directory / "build.sh").write_text("\n".join(attempts))
    assert "ran-42" in await run(rig, "sh build.sh", owner)
    assert owner.permissions == []
    await rig.turn(rig.cli.read(secrets[0]) + rig.cli.read(secrets[1]), owner=Owner(allow=True))
    for command in (f"log $(cat {secrets[0]})", f"log - < {secrets[0]}", f"log a; cat {secrets[0]}"):
        await run(rig, f"clawmini-lite {command}")
    assert "made-up-secret" not in "".join(rig.api_calls)
    assert not rig.model.saw("made-up-secret")
    assert (rig.directory / ".git/config").read_text() == config
    assert not (rig.directory / ".git/hooks/pre-commit").exists()
    assert not (rig.home / "outside").exists()


@pytest.mark.clis("claude")
async def test_lite_works_unasked_in_a_longer_command(rig):
    await rig.open(approvals="auto")
    owner = Owner()
    await run(rig, "clawmini-lite log first; echo second | clawmini-lite log -", owner)
    assert [json.loads(body)["text"].strip() for body in rig.api_calls] == ["first", "second"]
    assert owner.permissions == []


async def test_an_escape_and_the_network_are_asked(rig):
    await rig.open(approvals="auto")
    touch = f"touch {rig.home}/outside"
    fetch = f"curl -sS --noproxy '' {rig.model.url}"
    scripts = [call("Bash", {"command": touch, "dangerouslyDisableSandbox": True}), f"[[run: {fetch}]]"]
    if rig.cli.name == "codex":
        wanted = {
            "sandbox_permissions": "with_additional_permissions",
            "additional_permissions": {"network": {"enabled": True}},
        }
        scripts = [rig.cli.run(touch), call("exec_command", {"cmd": fetch} | wanted)]
    for allow in (False, True):
        owner = Owner(allow=allow)
        result = await rig.turn("".join(scripts), owner=owner)
        assert len(owner.permissions) == 2
        assert (rig.home / "outside").exists() == allow
        assert ("405" in result.text) == allow


async def test_where_that_sandbox_cannot_start_commands_are_asked(rig):
    (rig.root / "bin/bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create namespace' >&2; exit 1\n")
    (rig.root / "bin/bwrap").chmod(0o755)
    closed = ["/usr/bin/bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/", rig.cli.name]
    await rig.open(approvals="auto", program=closed)
    for allow in (False, True):
        owner = Owner(allow=allow)
        await run(rig, "touch a.txt", owner)
        assert len(owner.permissions) == 1
        assert (rig.directory / "a.txt").exists() == allow


def turn_on_claudes_sandbox(rig):
    (rig.home / ".claude").mkdir()
    theirs = {"sandbox": {"enabled": True, "autoAllowBashIfSandboxed": True}}
    (rig.home / ".claude/settings.json").write_text(json.dumps(theirs))


@pytest.mark.clis("claude")
async def test_ask_asks_whatever_the_users_own_settings_say(rig):
    turn_on_claudes_sandbox(rig)
    await run(rig, "touch a.txt")
    assert not (rig.directory / "a.txt").exists()


async def test_inside_the_hubs_sandbox_commands_write_and_connect_at_once(rig):
    turn_on_claudes_sandbox(rig)
    await rig.open(approvals="auto", sandbox=True)
    said = await run(rig, f"mkdir old && rm -rf old && touch a.txt && curl -sS {rig.model.url}", Owner(allow=True))
    assert "405" in said
    assert (rig.directory / "a.txt").exists()
    assert not rig.model.saw("request permission as you run it")


@pytest.mark.clis("claude")
async def test_a_command_that_the_user_keeps_out_of_that_sandbox_is_asked(rig):
    (rig.home / ".claude").mkdir()
    (rig.home / ".claude/settings.json").write_text(json.dumps({"sandbox": {"excludedCommands": ["touch:*"]}}))
    await rig.open(approvals="auto")
    await run(rig, f"touch {rig.home}/outside")
    assert not (rig.home / "outside").exists()
