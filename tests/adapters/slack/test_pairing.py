import asyncio
import json
import sys
from urllib.parse import unquote

import pytest

from adapters.slack import service
from hub.api import ClawError
from tests.adapters.rig import OWNER, STRANGER
from tests.terminal import Terminal

CONFIG = "adapters/slack/config.json"


@pytest.fixture
def hub(hub, app):
    hub.write(CONFIG, {"apiBaseUrl": f"{app.url}/api", "debounceMs": 0})
    return hub


async def test_the_manifest_is_enough_and_whoever_sends_the_code_is_the_owner(hub, app):
    with Terminal(hub, "pair", "slack") as terminal:
        manifest = json.loads(unquote((await terminal.expect(r"manifest_json=(\S+)\s"))[1]))
        app.scopes = manifest["oauth_config"]["scopes"]["bot"]
        await terminal.answer(r"Bot token \(.*\): ", f"{app.token}\n")
        await terminal.answer(r"App-level token \(.*\): ", "xapp-mistyped\n")
        await terminal.expect("rejected the app-level token")
        await terminal.answer(r"App-level token \(.*\): ", f"{app.app_token}\n")
        code = (await terminal.expect(r"(pair-\w+)\s"))[1]
        app.dm(STRANGER, code[:-1])
        app.in_group(STRANGER, code)
        app.dm(OWNER, code)
        assert await terminal.exit_code() == 0
        assert "made-up" not in terminal.screen
    assert hub.read(CONFIG).items() >= app.config(OWNER).items()
    assert (await app.said("Try !help")).user_id == OWNER

    app.dm(OWNER, "hello already")
    await asyncio.to_thread(hub.start)
    await app.said("hello already")
    assert [record["content"] for record in hub.records(role="user")] == ["hello already"]


async def test_a_script_gives_both_tokens_and_saves_nothing_without_the_second(hub, app):
    def pair(tokens, code):
        return hub.cli("pair", "slack", "--token", "-", "--owner", f"U{OWNER}", stdin=tokens, code=code)

    before = hub.read(CONFIG)
    assert "no app-level token" in (await asyncio.to_thread(pair, app.token, 1)).stderr
    assert hub.read(CONFIG) == before
    await asyncio.to_thread(pair, f"{app.app_token} {app.token}\n", 0)
    assert hub.read(CONFIG).items() >= app.config(OWNER).items()


def test_without_the_extra_pairing_says_how_to_get_it(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "slack_sdk", None)
    with pytest.raises(ClawError, match=r"pip install '\.\[slack\]'"):
        service.pair(hub.workspace)


async def test_setup_pairs_and_doctor_agrees(bare_hub, app):
    bare_hub.env["CLAWMINI_SLACK_API_BASE_URL"] = f"{app.url}/api"
    flags = ("--yes", "--agent", "echo", "--bot", "slack", "--token", "-", "--owner", f"U{OWNER}")
    done = await asyncio.to_thread(bare_hub.cli, "setup", *flags, stdin=f"{app.token} {app.app_token}\n")
    assert "The hub is connected to slack." in done.stdout + done.stderr
    app.dm(OWNER, "hello there")
    await app.said("hello there")

    assert "slack: The token works" in (await asyncio.to_thread(bare_hub.cli, "doctor")).stdout
