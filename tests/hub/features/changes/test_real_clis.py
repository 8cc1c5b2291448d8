"""Claude Code's work, as the phone shows it."""

import asyncio
from pathlib import Path

import pytest

from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.hub.drivers.test_end_to_end import CLIS, add, model  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.real_cli


async def test_review_and_undo_from_telegram(hub, add, model):
    claude = CLIS["claude"]
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        add("me", claude, sandbox=True, approvals="auto")
        hub.configure(snapshots=True, chats={"defaultAgent": "me"})
        calc = Path(hub.root, "me/calc.py")
        calc.write_text("def add(a, b):\n    return a - b\n")
        await bot.start()
        bot.dm(claude.run("sed -i s/-/+/ calc.py; echo Adds. > README"))
        answer = await bot.heard("2 files, +2 −1")
        bot.press(answer, "Diff")
        await bot.heard("-    return a - b\n+    return a + b")
        bot.press(answer, "Undo")
        await bot.heard("Undone: README, calc.py")
        assert "a - b" in calc.read_text()
        await bot.ask("/sh cat calc.py", "return a - b")
        await bot.ask("/file", "calc.py")

        class OwnerEditsMeanwhile(list):
            def append(self, request):
                calc.write_text("the owner's\n")
                super().append(request)

        model.requests = OwnerEditsMeanwhile()
        with_no_tool = await bot.ask("MSG-idle", "seen=MSG-idle")
        assert not with_no_tool.buttons
        assert "took back" in model.requests[-1].text
        await asyncio.to_thread(hub.close)


def test_a_search_only_agent_sends_no_picture(hub, add, model):
    add("me", CLIS["claude"])
    Path(hub.root, "me/chart.png").write_text("picture")
    hub.configure(chats={"defaultAgent": "me"})
    model.default_script = "[[say: ![Sales](chart.png)]]"
    assert hub.start().send("Show it")["files"][0]["name"] == "chart.png"
    hub.configure("agents/me/settings.json", access="search-only")
    answer = hub.send("Show it")
    assert "chart.png" in answer["content"]
    assert "files" not in answer
