"""Claude Code's work, as the phone shows it."""

import asyncio
import time
from pathlib import Path

import pytest

from hub.features.changes.authors import REPORTED_WITHIN
from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.harness import until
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


@pytest.fixture(params=["claude", "codex"])
def cli(request, hub, add):
    add("me", CLIS[request.param], sandbox=True, approvals="auto")
    hub.configure(snapshots=True, chats={"defaultAgent": "me"})
    return CLIS[request.param]


def test_undo_asks_about_what_the_owner_wrote_while_the_model_thought(hub, model, cli):
    mine = hub.root / "me/mine"

    class OwnerEditsMeanwhile(list):
        def append(self, request):
            if request.tools and not mine.exists():
                mine.write_text("the owner's\n")
                time.sleep(REPORTED_WITHIN + 0.1)
            super().append(request)

    model.requests = OwnerEditsMeanwhile()
    hub.start().send("[[run: touch agents]]")
    question = hub.send("/undo")
    assert "perhaps by you: `mine`\n" in question["content"]
    hub.send(question["buttons"][0]["command"])
    assert mine.exists()
    assert not (hub.root / "me/agents").exists()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_answer_after_a_restart_covers_what_came_before_it(hub, model, cli, end):
    hub.start().send("MSG-one")
    first = hub.post("[[run: test -e before && touch after; touch before]][[slow]]")
    until(lambda: (hub.root / "me/before").exists() and list(hub.home.glob("state/snapshots/*/start-*")))
    getattr(hub, end)()
    model.hurried = True
    assert hub.start().outcome(first)["footer"] == "1 file"
    answer = hub.outcome(hub.wait_for(continues=first)["id"])
    assert answer["footer"] == "2 files"
    undone = hub.send("/undo")
    if end == "kill":  # nobody knows who wrote what while no hub ran
        undone = hub.send(undone["buttons"][0]["command"])
    assert undone["content"].startswith("Undone: `after`, `before`")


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
