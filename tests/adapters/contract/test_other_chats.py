"""News from chats that are not on screen, and the ways between chats."""

import asyncio
from dataclasses import replace

import httpx
import pytest

from tests.adapters.rig import OWNER
from tests.emulators.events import until


async def test_news_of_a_chat_that_was_never_shown_reaches_the_dm_but_a_terminals_answer_does_not(bot):
    await bot.start()
    await asyncio.to_thread(bot.hub.cli, "chats", "add", "desk")
    await asyncio.to_thread(bot.hub.send, "at the desk", chat="desk")
    await bot.call("notify", text="the build is red", chat="desk")
    await bot.heard("the build is red")
    assert bot.texts == ["In desk:\n\nthe build is red"]
    assert "desk · unread" in (await bot.ask("/chat", "(this one)")).text

    await bot.ask("/chat desk", "Switched")
    assert "unread" not in (await bot.ask("/chat", "(this one)")).text


async def test_a_sub_agents_chat_is_not_heard(bot):
    bot.hub.write("chats/child/settings.json", {"parent": "default"})
    await bot.start()
    await bot.call("notify", text="from below", chat="child")
    await bot.quiet()
    assert bot.texts == []


@pytest.mark.needs("reply")
async def test_a_reply_goes_to_the_chat_that_the_message_came_from(bot):
    await bot.start()
    answer = await bot.ask("in default")
    switched = await bot.ask("/chat work", "Created")
    await bot.stop()
    await bot.start()
    bot.app.reply(OWNER, answer.message_id, "commit it")
    await bot.stored("commit it")
    assert (await bot.heard("commit it")).text.startswith("In default:")
    bot.app.reply(OWNER, switched.message_id, "thanks")
    await bot.stored("thanks", chat="work")


async def test_chats_are_marked_renamed_and_deleted(bot):
    await bot.start()
    await bot.ask("/chat work", "Created")
    await bot.ask("/chat rename Big Job", "now called Big Job")
    bot.dm("wait a")
    await bot.running("wait a")
    await bot.ask("/chat default", "Switched")
    assert "Big Job · working" in (await bot.ask("/chat", "(this one)")).text
    bot.release()
    assert (await bot.heard("got wait a")).text.startswith("In Big Job:")

    question = await bot.ask("/chat delete big job", "can't be undone")
    assert bot.hub.workspace.chat("work").exists()
    bot.press(question, "Delete it")
    await bot.heard("Deleted the chat Big Job")
    assert not bot.hub.workspace.chat("work").exists()


@pytest.mark.parametrize("name", ["work", "default"])
async def test_the_chat_on_screen_can_be_deleted(bot, name):
    await bot.start()
    await bot.ask(f"/chat {name}", "the chat")
    await bot.ask("old")
    bot.press(await bot.ask("/chat delete", "can't be undone"), "Delete it")
    await bot.ask("afterwards")
    await bot.heard("Deleted the chat")
    assert bot.hub.records(content="afterwards")
    assert not bot.hub.records(name, content="old")


@pytest.mark.needs("paste")  # Telegram, whose app may open a topic for each message
async def test_a_lone_command_in_a_new_topic_makes_no_chat_and_stop_finds_the_run(bot):
    await bot.start()
    bot.dm("wait a", thread=bot.app.open_thread(OWNER, "First"))
    await bot.running("wait a")
    await bot.ask("/status", "In default:", thread=bot.app.open_thread(OWNER, "Second"))
    await bot.ask("/stop", "Stopped", thread=bot.app.open_thread(OWNER, "Third"))
    assert bot.hub.records("first", outcome="stopped")
    assert sorted(path.name for path in bot.hub.workspace.chats.iterdir()) == ["default", "first"]


async def test_a_feature_switches_the_conversation_before_the_next_message(probed):
    bot = probed
    await bot.start()
    bot.dm("/show app")
    await bot.ask("right behind")
    assert bot.hub.records("app", content="right behind")
    assert (await asyncio.to_thread(bot.hub.send, "/show other"))["content"] == "shown: False"


@pytest.mark.needs("open_thread")
async def test_a_feature_gives_a_chat_a_topic(probed):
    bot = probed
    await bot.start()
    place = 0
    if bot.app.name == "discord":
        await bot.ask("/topic app", "no topics here")
        place = bot.app.open_thread(OWNER, "Plans")
        await bot.ask("/chat", "is now the chat", thread=place)
    await bot.ask("/show app", "shown: True", thread=place)
    await bot.ask("/topic app", "topic made", thread=place)
    if bot.app.name == "slack":  # where a thread is what stands under a message
        first = await bot.heard("App")
        topic = replace(first, thread=first.message_id, text=first.text.splitlines()[0])
    else:
        [topic] = bot.app.of_kind("topic")
    assert topic.text == "App"
    assert (await bot.ask("in there", thread=topic.thread)).thread == topic.thread
    assert bot.hub.records("app", content="in there")
    await bot.ask("in the dm")
    assert bot.hub.records(content="in the dm")


@pytest.mark.needs("menu")
async def test_the_menu_has_only_everyday_commands(probed):
    await probed.start()
    assert "narrate" not in await until(probed.app.menu)
    assert "show" in probed.app.menu()


@pytest.mark.parametrize("instruction", ["", "Find out why."])
async def test_a_webhook_of_a_chat_that_no_bot_shows_reaches_the_dm(bot, instruction):
    await bot.start()
    await asyncio.to_thread(bot.hub.cli, "chats", "add", "desk")
    added = await asyncio.to_thread(bot.hub.cli, "hooks", "add", "ci", "-c", "desk", "-m", instruction)
    await asyncio.to_thread(httpx.post, added.stdout.strip(), content="the build is red", trust_env=False)

    news = await bot.heard("the build is red")
    assert news.text.startswith(f"In desk:\n\n{'got Find out why.' if instruction else 'Webhook ci'}")
    assert not news.silent
