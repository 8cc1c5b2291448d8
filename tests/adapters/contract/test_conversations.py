"""/chat, and conversations other than the DM."""

import asyncio

import pytest

from tests.adapters.rig import OWNER, STRANGER


async def test_switching_chats_neither_repeats_a_message_nor_strands_an_answer(bot):
    await bot.start()
    first = bot.dm("wait a")
    await bot.running("wait a")
    bot.dm("/chat work"), bot.dm("right behind the switch")
    bot.app.redeliver(first)
    await bot.heard("got right behind the switch")
    bot.release()
    await bot.heard("got wait a")
    assert bot.runs == ["wait a", "right behind the switch"]
    assert bot.hub.records("work", content="right behind the switch")

    await bot.stop()
    await bot.start()
    await asyncio.to_thread(bot.hub.send, "for a chat that is not shown")
    await bot.ask("still at work")
    assert bot.hub.records("work", content="still at work")

    bot.press(await bot.ask("/chat", "(this one)"), "default")
    await bot.ask("home again")
    assert bot.hub.records(content="home again") and not bot.count("not shown")


async def test_a_new_chat_talks_to_the_usual_agent_and_the_old_chats_jobs_still_reach_the_dm(bot):
    bot.hub.agent('echo "mine: $CLAW_CLI_MESSAGE"', name="mine")
    bot.hub.configure(chats={"defaultAgent": "mine"})
    await bot.start()
    bot.dm("/chat work")
    await bot.ask("hello", "mine: hello")

    job = {"id": "tea", "schedule": {"every": "1d"}, "reply": "Tea is ready", "message": "pour it"}
    await bot.call("jobs", action="add", job=job)
    await bot.call("jobs", action="run", id="tea")
    answer = await bot.heard("pour it")
    assert answer.text.startswith("In default:\n\nmine:") and bot.count("In default:\n\nTea is ready") == 1


@pytest.mark.needs("in_group", "open_thread")
async def test_a_thread_is_heard_once_turned_on_and_only_from_the_owner(bot):
    await bot.start()
    thread, other = (bot.app.open_thread(OWNER, title, in_group=True) for title in ("Café Plans", "Other"))
    bot.app.in_group(OWNER, "before it is on", thread)
    bot.app.in_group(STRANGER, "/chat", thread)
    await bot.quiet()
    assert not bot.texts

    bot.app.in_group(OWNER, "/chat", thread)
    bot.app.in_group(STRANGER, "me too", thread)
    bot.app.in_group(OWNER, "in the thread", thread)
    assert (await bot.heard("got in the thread")).thread == thread
    assert bot.runs == ["in the thread"] and bot.hub.records("cafe-plans", content="in the thread")
    await bot.call("notify", text="for the thread's chat", chat="cafe-plans")
    assert (await bot.heard("for the thread's chat")).thread == thread

    bot.app.in_group(OWNER, "/chat default", other)
    await bot.heard("is the DM's chat")
    bot.app.in_group(OWNER, "/chat cafe-plans", other)
    bot.press(await bot.heard("belongs to another conversation"), "Move it here")
    await bot.heard("Switched to the chat")
    bot.app.in_group(OWNER, "where it was", thread)
    bot.app.in_group(OWNER, "where it is", other)
    assert (await bot.heard("got where it is")).thread == other

    bot.app.in_group(OWNER, "/chat off", other)
    bot.app.in_group(OWNER, "after it is off", other)
    await bot.quiet()
    assert bot.runs == ["in the thread", "where it is"]
