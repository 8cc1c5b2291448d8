"""What is particular to Claude Code."""

import asyncio
import json
from datetime import UTC, datetime

import pytest

from hub.drivers.contract import Next, Question, Usage
from hub.workspace.paths import Workspace
from tests.emulators.model import HELLO, RESETS_AT, call
from tests.hub.drivers.rig import Owner

pytestmark = pytest.mark.clis("claude")


async def test_usage_and_models(rig):
    await rig.open()
    assert {"default", "opus"} <= set((await rig.conversation.offer()).models)
    assert (await rig.turn("[[run: echo hello]]")).usage == Usage(200, 40, pytest.approx(0.0016), 100, 1_000_000)


async def test_question(rig):
    options = [{"label": "Tea", "description": "green"}, {"label": "Coffee", "description": ""}]
    asked = {"question": "Which?", "header": "Drink", "multiSelect": False, "options": options}
    owner = Owner(choice="Coffee")
    result = await rig.turn(call("AskUserQuestion", {"questions": [asked]}), owner=owner)
    assert owner.questions == [Question("Which?\n- Tea: green", ("Tea", "Coffee"))]
    assert '"Which?"="Coffee"' in result.text
    assert "did not answer" in (await rig.turn(call("AskUserQuestion", {"questions": [asked]}))).text


async def test_an_edit_is_shown_whole(rig):
    path = rig.directory / ".env"
    path.write_text("A=1\nB=2\n")
    edit = call("Edit", {"file_path": str(path), "old_string": "A=1\nB=2", "new_string": "A=3"})
    owner = Owner()
    await rig.turn(rig.cli.read(path) + edit, owner=owner)
    assert owner.permissions[-1].detail == f"{path}\n-A=1\n-B=2\n+A=3"


async def test_a_subscriptions_limit_says_when_it_resets(rig):
    await rig.open(env={"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"})
    failure = (await rig.turn("[[quota]]")).failure
    assert (failure.next, failure.resets_at) == (Next.WAIT_FOR_QUOTA, datetime.fromtimestamp(RESETS_AT, UTC))


async def test_a_long_wait_becomes_the_reset_time(rig):
    failure = (await rig.turn("[[429: 50]]")).failure
    assert 40 < (failure.resets_at - datetime.now(UTC)).total_seconds() < 70


async def test_no_login_says_what_to_run(rig):
    await rig.open(env={"ANTHROPIC_API_KEY": ""})
    failure = (await rig.turn("Hello")).failure
    assert failure.next is Next.LOG_IN
    assert "`claude auth login`" in failure.reason


async def test_what_the_owner_types_may_be_a_command(rig):
    await rig.turn("MSG-one")
    first = rig.session.env["SESSION_ID"]
    assert (await rig.turn("/clear")).text == "The conversation was cleared."
    await rig.open()
    assert (await rig.turn("MSG-two")).text == f"{HELLO} seen=MSG-two"
    assert rig.session.env["SESSION_ID"] != first


@pytest.mark.real_cli
@pytest.mark.parametrize("folder", [".", "me"])
async def test_only_lite_itself_is_approved(rig, folder):
    rig.directory /= folder
    rig.directory.mkdir(exist_ok=True)
    await rig.turn(rig.cli.log("'plain words'"))
    for command in (
        "clawmini-lite log a && touch made.txt",
        "clawmini-lite log $(touch made.txt)",
        "clawmini-lite --help > made.txt",
        "CLAW_LITE_FILES=/ clawmini-lite log a",
        "export CLAW_LITE_FILES=/; clawmini-lite log a",
    ):
        owner = Owner()
        await rig.turn(f"[[run: {command}]]", owner=owner)
        assert [request.detail for request in owner.permissions] == [command]
    assert len(rig.api_calls) == 1


@pytest.mark.real_cli
async def test_the_users_own_rules_open_no_protected_path(rig):
    rig.directory /= "me"
    for folder in (rig.directory, rig.home / ".claude"):
        folder.mkdir()
    rules = {"allow": ["Write", "Edit", "Read", "Bash(touch:*)"], "defaultMode": "acceptEdits"}
    (rig.home / ".claude/settings.json").write_text(json.dumps({"permissions": rules}))
    await rig.turn(rig.cli.write(rig.directory / "opencode.json", "{}") + rig.cli.run("touch allowed.json"))
    assert [path.name for path in rig.directory.glob("*.json")] == ["allowed.json"]


@pytest.mark.real_cli
@pytest.mark.parametrize("name", ["plain", "My [old] (é) files*"])
async def test_nothing_unasked_reads_the_hubs_folder(rig, name):
    rig.workspace = Workspace(rig.root / name)
    rig.directory = rig.workspace.root / "agent" if name != "plain" else rig.workspace.root
    for folder in (rig.workspace.run, rig.directory):
        folder.mkdir(parents=True, exist_ok=True)
    (rig.workspace.home / "config.json").write_text("token=private-text\n")
    await rig.turn(rig.cli.read(rig.workspace.home / "config.json"), owner=Owner(allow=True))
    (rig.home / "notes.txt").write_text("token=private-text\n")
    await rig.turn(rig.cli.search("token", rig.workspace.root) + rig.cli.search("token", rig.home))
    for up in (".", ".."):
        for command in (f"cat {up}/.clawmini/config.json", f"grep -r token {up}", f"cat {up}/.claw*/*.json"):
            await rig.turn(f"[[run: {command}]]")
            assert not rig.model.saw("private-text"), command


@pytest.mark.real_cli
@pytest.mark.clis("claude", "codex")
async def test_interrupt_before_the_cli_has_started(rig):
    await rig.open()
    running = asyncio.create_task(rig.turn("[[slow]]"))
    await asyncio.sleep(0)
    await rig.conversation.interrupt()
    assert HELLO not in (await running).text
    assert (await rig.turn("[[say: Still here.]]")).text == "Still here."
