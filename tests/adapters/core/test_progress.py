"""What the progress message says, and the mark on a message that joins a turn."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

from adapters.core.config import AdapterConfig
from adapters.core.connection import Connection
from adapters.core.conversations import Conversations
from adapters.core.link import Link
from adapters.core.outgoing.progress import Progress, described
from adapters.core.reactions import Reactions
from adapters.core.receipts import Receipts
from adapters.core.state import Store
from adapters.markdown import render
from adapters.markdown.telegram import TELEGRAM
from adapters.telegram.platform import Telegram
from hub.api import Health, Message, Phase, Signal, Supervisor, TurnView, cancel, parse
from hub.api.values import Step
from tests.adapters.rig import OWNER
from tests.emulators.telegram import FakeTelegram

VIEW = TurnView(1, "first", "telegram:dm", (), Phase.RUNNING, ending=False, began=0, plan=None, tool="pytest", text="")


def lines(view):
    return render(described(view), TELEGRAM).pieces[0].plain.splitlines()


def test_it_shows_the_checklist_and_the_last_actions_as_they_are():
    steps = (Step("Read __init__", "done"), Step("Fix [a](b)", "doing"), Step("Test", "todo"))
    view = replace(VIEW, checklist=steps, actions=("ls", "cat a", "pytest"))
    assert lines(view) == ["pytest", "", "✓ Read __init__", "▸ Fix [a](b)", "☐ Test", "", "↳ ls", "↳ cat a"]


def test_a_long_checklist_shows_the_current_step():
    steps = tuple(Step(f"step {number}", "done" if number < 20 else "todo") for number in range(40))
    shown = lines(replace(VIEW, checklist=steps))
    assert "☐ step 20" in shown
    assert shown[-1] == "20 of 40 steps done"


async def test_a_message_that_joins_the_turn_gets_another_reaction(tmp_path):
    async with FakeTelegram() as app:
        config = parse(AdapterConfig, app.config(OWNER), tmp_path)
        hub = SimpleNamespace(supervisor=Supervisor())
        store = Store(tmp_path / "state.json")
        async with (platform := Telegram(config)).connect():
            connection = Connection(lambda: platform, Health("telegram"))
            connection._platform = platform
            conversations = Conversations(hub, "telegram", store)
            link = Link(hub, "telegram", config, store, connection, conversations, Receipts("t"), Reactions(connection))
            ids = [app.dm(OWNER, text) for text in ("first", "no, wait")]
            messages = tuple(Message(key=link.key_of("dm", each), reply_to="telegram:dm") for each in ids)
            chat = SimpleNamespace(id="default", changed=Signal(), turn=replace(VIEW, messages=messages[:1]))
            watching = asyncio.create_task(Progress(link, Health("delivery")).watch(chat))
            await asyncio.sleep(0)
            chat.turn = replace(VIEW, messages=messages)
            chat.changed.fire()
            await app.wait_for(lambda event: event.kind == "reaction")
            await cancel(watching)
            await hub.supervisor.close()
    assert [(event.message_id, event.text) for event in app.of_kind("reaction")] == [(ids[1], "👌")]
