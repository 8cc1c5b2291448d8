import asyncio
import json
from pathlib import Path

from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.hub.setup import standins


def faults(hub):
    return {
        each["subject"]: each["text"]
        for each in json.loads(hub.cli("doctor", "--json", code=1).stdout)
        if each["fault"]
    }


def test_a_new_workspace_has_no_fault_and_is_left_as_it_was(hub):
    before = sorted(hub.root.rglob("*"))

    assert "ok    agent default: It only echoes" in hub.cli("doctor").stdout
    assert sorted(hub.root.rglob("*")) == before


def test_each_fault_is_named_with_its_fix_and_no_agent_is_run(hub):
    (hub.bin / "bwrap").unlink(missing_ok=True)
    standins.install(hub.bin, "codex", "", "/usr/bin/env node")
    hub.agent("if true; then touch ran; fi", "fine")
    hub.agent("", "no-cli", driver="claude")
    hub.agent("", "no-node", driver="codex")
    hub.agent("cat", "moved", directory="gone")
    hub.agent("cat", "boxed", sandbox=True)
    hub.write("agents/broken/settings.json", '{"env": {},\n}')
    hub.write("chats/old/settings.json", {"defaultAgent": "deleted", "jobs": [{"id": "j", "schedule": {"cron": "x"}}]})
    hub.configure(voice={"speech": "festival"})
    hub.home.chmod(0o755)

    found = faults(hub)

    expected = {
        "agent no-cli": f"not on PATH ({hub.env['PATH']}). Install it with `npm install -g @anthropic-ai/claude-code`",
        "agent no-node": "needs `node`",
        "agent moved": f"{hub.root}/gone, is gone",
        "agent boxed": "bubblewrap",
        "agent broken": "line 2: JSON allows no trailing comma",
        "sandbox": "It confines: boxed",
        "chat old": '"deleted", which is gone',
        "jobs of old": 'Job "j"',
        "voice": "voice.speech.engine",
        "permissions": "chmod 700",
    }
    assert found.keys() == expected.keys()
    for subject, part in expected.items():
        assert part in found[subject]
    assert not list(hub.root.rglob("ran"))


def test_a_broken_settings_file_is_one_fault(hub):
    hub.write("settings.json", "{ // mine\n}")

    [text] = faults(hub).values()

    assert "settings.json, line 1: JSON allows no comment" in text


async def test_a_token_and_a_live_connection_are_checked(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        app.conflict = True
        await bot.start(connected=False)
        await bot.problem(of="telegram")
        found = await asyncio.to_thread(faults, hub)
        assert found.keys() == {"permissions", "hub, telegram"}
        assert "chmod 600" in found["permissions"]
        await bot.stop()

        bot.configure(botToken="123:a-revoked-dummy-token")
        found = await asyncio.to_thread(faults, hub)
        assert "token" in found["telegram"] and "revoked-dummy" not in str(found)


def test_a_personal_google_login_is_told_to_use_a_key(hub):
    standins.install(hub.bin, "gemini", "")
    hub.agent("", "g", driver="acp", program=["gemini", "--acp"])
    folder = Path(hub.env["HOME"]) / ".gemini"
    folder.mkdir()
    (folder / "settings.json").write_text('{"security": {"auth": {"selectedType": "oauth-personal"}}}')
    assert "GEMINI_API_KEY" in faults(hub)["login of g"]

    (folder / "settings.json").unlink()
    (folder / ".env").write_text("GEMINI_API_KEY=made-up\n")
    hub.cli("doctor")
