"""A message that joins a running turn is answered once, or is reported as never run."""

import asyncio
import os
import signal

import pytest

from hub.drivers.contract import Part, Prompt
from tests.emulators.events import until
from tests.emulators.model import HELLO
from tests.hub.drivers.rig import Owner

pytestmark = [pytest.mark.real_cli, pytest.mark.clis("claude", "codex", "pi", "opencode")]
WAIT = "touch began; until test -e go; do sleep 0.05; done"


def steer(rig, text):
    return asyncio.create_task(rig.conversation.steer(Prompt((Part(text, typed=True),))))


async def start_waiting_tool(rig, owner):
    running = asyncio.create_task(rig.turn(f"MSG-one {rig.cli.run(WAIT)}", owner=owner))
    await until((rig.directory / "began").exists, timeout=60)
    return running


def times_seen(rig, text):
    return sum(said.count(text) for kind, said in rig.model.requests[-1].conversation if kind != "assistant")


async def test_messages_join_a_tool_in_order(rig):
    owner = Owner(allow=True)
    running = await start_waiting_tool(rig, owner)
    steers = [steer(rig, "MSG-two [[say: Changed.]]"), steer(rig, "MSG-three [[say: Changed again.]]")]
    await asyncio.sleep(0.5)
    (rig.directory / "go").touch()
    result = await running
    assert [one.result() for one in steers] == [True, True]
    assert result.text == "Changed again."
    assert times_seen(rig, "MSG-two") == 1
    assert rig.model.requests[-1].text.index("MSG-two") < rig.model.requests[-1].text.index("MSG-three")
    assert not rig.conversation.has_own_turn


async def test_a_message_during_the_last_text_is_answered_in_the_same_call(rig, monkeypatch):
    monkeypatch.setattr("tests.emulators.model.dialects.TICKS", 3)
    owner = Owner()
    running = asyncio.create_task(rig.turn("MSG-one [[slow]]", owner=owner))
    await owner.sees_text()
    steering = steer(rig, "[[say: Changed.]]")
    result = await running
    assert steering.result()
    assert owner.passages[-1] == result.text == "Changed."
    assert len(owner.passages) == (1 if rig.cli.name == "codex" else 2)  # Codex drops the text that it cuts off
    assert result.usage.output_tokens == (20 if rig.cli.name == "codex" else 40)


async def test_a_message_sent_while_the_cli_starts_follows_the_prompt(rig):
    await rig.open()
    running = asyncio.create_task(rig.turn("MSG-one [[run: sleep 1]]", owner=Owner(allow=True)))
    steering = steer(rig, "MSG-two [[say: Changed.]]")
    assert (await running).text == "Changed."
    assert steering.result()


@pytest.mark.parametrize("ending", ["interrupt", "crash"])
async def test_the_outcome_is_true_to_the_history_if_the_turn_is_cut_short(rig, ending):
    await rig.turn("MSG-zero")
    running = await start_waiting_tool(rig, Owner(allow=True))
    steering = steer(rig, "MSG-two")
    await asyncio.sleep(0.5)
    if ending == "interrupt":
        await rig.conversation.interrupt()
    else:
        os.killpg(rig.conversation.pid, signal.SIGKILL)
    await running
    was_taken = steering.result()
    (rig.directory / "go").touch()
    if ending == "crash":
        await rig.open()
    assert (await rig.turn("[[say: Next.]]")).text == "Next."
    assert times_seen(rig, "MSG-two") == was_taken
    assert not rig.conversation.has_own_turn


async def test_a_message_that_races_the_end_of_the_turn_runs_once_or_not_at_all(rig):
    await rig.turn("MSG-zero")
    for number in range(12):
        owner = Owner()
        running = asyncio.create_task(rig.turn("[[say: First.]]", owner=owner))
        while not owner.text:
            await asyncio.sleep(0)
        await asyncio.sleep(number**2 / 4000)
        was_taken = await steer(rig, f"MSG-{number}x [[say: Second.]]")
        assert (await running).text == ("Second." if was_taken else "First.")
        assert (await rig.turn("[[say]]")).text.startswith(HELLO)
        assert times_seen(rig, f"MSG-{number}x") == was_taken


@pytest.mark.clis("claude")
async def test_a_command_is_left_for_its_own_turn_and_nothing_overtakes_it(rig):
    running = await start_waiting_tool(rig, Owner(allow=True))
    assert not await steer(rig, "/clear")
    assert not await steer(rig, "MSG-two")
    (rig.directory / "go").touch()
    await running
    assert not await steer(rig, "MSG-late")
