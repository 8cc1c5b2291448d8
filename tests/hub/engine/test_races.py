"""Orders of events that a test can only force from inside the hub's process."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from hub.chatlog.records import Message, Notice
from hub.engine.hub import LiveHub
from hub.features.commands.service import service
from tests.harness import until
from tests.hub.engine.gates import GATED, ran, release


@pytest.fixture
async def engine(hub):
    hub.agent(GATED)
    hub.configure(maxConcurrentRuns=1)
    engine = LiveHub(hub.workspace)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(engine.close)
        stack.push_async_callback(engine.drain)
        await stack.enter_async_context(service(engine))
        engine.start()
        yield engine


async def send(engine, text, chat="default"):
    return (await engine.chat(chat).submit(Message(text, key=f"test:{text}", typed=True))).id


@pytest.mark.parametrize("ticks", range(4))
async def test_stops_that_meet_each_other_and_a_starting_turn_give_one_outcome(hub, engine, ticks):
    engine.running = False
    chat = engine.chat("default")
    ids = [await send(engine, text) for text in ("slow 1", "slow 2")]
    engine.start()
    for _ in range(ticks):
        await asyncio.sleep(0)
    await asyncio.gather(chat.stop(), chat.stop(), chat.drop(ids[1:]))
    assert sorted(id_ for record in hub.records(outcome="stopped") for id_ in record["messageIds"]) == sorted(ids)


@pytest.mark.parametrize("chat", ["default", "other"], ids=["behind a turn", "in line for a slot"])
@pytest.mark.parametrize(("text", "answer"), [("mended", "mended"), ("/help", "/stop")])
async def test_an_edit_counts_until_the_agent_starts_and_can_make_a_command(hub, engine, chat, text, answer):
    await send(engine, "slow")
    await asyncio.to_thread(until, lambda: ran(hub))
    message = await send(engine, "typo", chat)
    await asyncio.to_thread(until, lambda: engine.chat(chat).turn)
    assert await engine.chat(chat).amend("test:typo", text) == "amended"
    release(hub)
    assert answer in (await asyncio.to_thread(hub.outcome, message, chat))["content"] and "typo" not in ran(hub)
    assert [await engine.chat(chat).amend("test:typo", again) for again in (text, "typo")] == ["same", "started"]


async def test_a_deletion_that_is_abandoned_still_ends_and_the_name_works_again(hub, engine):
    await send(engine, "slow", "work")
    await asyncio.to_thread(until, lambda: ran(hub))
    deleting = asyncio.create_task(engine.delete_chat("work"))
    await asyncio.sleep(0)
    deleting.cancel()
    await asyncio.to_thread(until, lambda: not (hub.home / "chats/work").exists())
    message = await send(engine, "again", "work")
    assert (await asyncio.to_thread(hub.outcome, message, "work"))["content"] == "again"


async def test_a_follower_goes_on_after_the_log_is_emptied_by_hand(engine):
    chat = engine.chat("default")
    await chat.notify(Notice("old " * 100))
    following = chat.log.follow(0)
    await anext(following)
    chat.log.path.write_bytes(b"")
    await chat.notify(Notice("new"))
    assert (await asyncio.wait_for(anext(following), 60)).record.text == "new"
