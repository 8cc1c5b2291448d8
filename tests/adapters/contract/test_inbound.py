"""Who is heard, and how what they send becomes turns."""

import asyncio
import shutil

import pytest

from tests.adapters.rig import OWNER, STRANGER
from tests.emulators.events import until


async def test_the_owner_is_answered_and_nobody_else(bot):
    bot.dm("from before the first start")
    await bot.start()
    for number in range(60):
        bot.app.dm(STRANGER + number % 20, "let me in")
    message_id = bot.dm("héllo 世界 🦀")

    answer = await bot.heard("got héllo 世界 🦀")
    await bot.app.wait_for(lambda event: event.kind == "reaction" and event.message_id == message_id)
    assert (answer.user_id, answer.silent) == (OWNER, False)
    await bot.quiet()
    assert bot.runs == ["héllo 世界 🦀"] and bot.texts == ["got héllo 世界 🦀"]
    assert {event.user_id for event in bot.app.of_kind("send", "reaction", "typing")} == {OWNER}
    assert not [path for path in bot.hub.home.rglob("*") if path.is_file() and b"let me in" in path.read_bytes()]
    assert 1 <= bot.hub.log.count("not authorizedUserId") <= 5


async def test_a_repeated_delivery_has_one_effect_and_a_repeated_word_two(bot):
    await bot.start()
    sent = [bot.dm("yes"), bot.dm("yes"), bot.dm("/help")]
    bot.app.redeliver(sent[0])
    await bot.quiet()
    await bot.stop()
    await bot.start()
    for message_id in sent:
        bot.app.redeliver(message_id)
    await bot.quiet()

    assert bot.runs == ["yes", "yes"]
    assert (bot.count("got yes"), bot.count(getattr(bot.app, "prefix", "/") + "status")) == (2, 1)


async def test_a_burst_is_one_turn_and_a_command_is_not_held(bot):
    bot.configure(debounceMs=2500)
    await bot.start()
    for text in ("one", "two", "/status", "three"):
        bot.dm(text)

    await bot.heard("got one\ntwo\nthree")
    assert len(bot.texts) == 2 and "Waiting" in bot.texts[0]


@pytest.mark.needs("splits_pastes")
async def test_the_parts_of_a_split_paste_are_waited_for(bot):
    bot.configure(debounceMs=100)
    bot.hub.agent('wc -l < "$CLAW_MESSAGE_FILE"; cut -c1-4 "$CLAW_MESSAGE_FILE" >> runs')
    await bot.start()
    for part in ("/help " + "x" * 1994, "two " + "🚀" * 1250):  # the second is long only in UTF-16
        bot.dm(part)
        await asyncio.sleep(0.6)
    bot.dm("last")

    await bot.heard("2")
    assert bot.runs == ["/hel", "two ", "last"] and len(bot.texts) == 1


@pytest.mark.needs("edit")
async def test_an_edit_changes_a_waiting_message_and_never_reruns_one_unasked(bot):
    await bot.start()
    first = bot.dm("wait a")
    await bot.running("wait a")
    second = bot.dm("half a sen")
    bot.app.edit(OWNER, second, "half a sentence")
    bot.app.edit(OWNER, first, "corrected")
    notice = await bot.heard("your edit was not run")
    bot.release()
    await bot.quiet()
    assert bot.runs == ["wait a", "half a sentence"]

    bot.press(notice, "Run the new text")
    await bot.heard("got corrected")


@pytest.mark.needs("edit")
async def test_an_edit_in_an_outage_counts_and_is_reported_once(bot):
    await bot.start()
    first = bot.dm("wait a")
    await bot.running("wait a")
    second = bot.dm("delete everything")
    await bot.stored("delete everything")
    await bot.stop()
    bot.app.edit(OWNER, first, "corrected")
    bot.app.edit(OWNER, second, "delete nothing")
    await bot.start()
    await bot.heard("got delete nothing")
    await bot.stop()
    await bot.start()
    await bot.quiet()

    assert bot.runs == ["wait a", "delete nothing"]
    assert bot.count("your edit was not run") == 1


@pytest.mark.needs("reply", "forward")
async def test_quotes_and_forwards_are_told_apart_from_what_was_typed(bot):
    await bot.start()
    answer = await bot.ask("alpha")
    bot.app.reply(OWNER, answer.message_id, "why?")
    bot.app.forward(OWNER, "/chat stolen")
    await bot.quiet()

    assert bot.runs[1:5] == ["In reply to:", "> got alpha", "", "why?"]
    assert bot.runs[5].startswith("Forwarded from") and bot.runs[6:] == ["> /chat stolen"]
    assert not (bot.hub.home / "chats/stolen").exists()


@pytest.mark.needs("sticker")
async def test_what_the_agent_cannot_be_given_is_reported(bot):
    await bot.start()
    bot.app.sticker(OWNER)
    await bot.quiet()
    assert bot.count("a sticker") == 1


@pytest.mark.needs("reply", "photo", "sticker")
async def test_a_reply_brings_the_very_thing_that_was_replied_to(bot):
    await bot.start()
    photo = bot.app.photo(OWNER, b"the picture", text="last year's")
    sticker = bot.app.sticker(OWNER)
    await bot.quiet()
    shutil.rmtree(bot.hub.root / "clawmini-files")
    shutil.rmtree(bot.hub.home / "chats/default/files")

    bot.app.reply(OWNER, photo, "what is it?")
    bot.app.reply(OWNER, sticker, "and this?")
    await bot.quiet()
    assert [path.read_bytes() for path in (bot.hub.root / "clawmini-files").glob("*.jpg")] == [b"the picture"]
    quotes = [line for line in bot.runs if line.startswith(">")]
    assert quotes[0].endswith(".jpg] last year's")
    assert quotes[1].startswith("> [a sticker] ")


async def test_a_long_turn_shows_typing_and_one_silent_message_whose_stop_works(bot):
    bot.hurry(MESSAGE_AFTER=0.5)
    await bot.start()
    bot.dm("wait a")
    progress = await bot.app.wait_for(lambda event: "Stop" in event.buttons)
    assert progress.silent or bot.lacks("silence")
    assert bot.lacks("typing") or await until(lambda: bot.app.of_kind("typing"))
    if hasattr(bot.app, "menu"):
        assert {"stop", "status", "chat"} <= set(await until(bot.app.menu))

    bot.press(progress, "Stop", user=STRANGER)
    await bot.ask("/status", "Running: ")
    assert not bot.hub.records(outcome="stopped")
    bot.press(progress, "Stop")
    await bot.app.wait_for(lambda event: event.kind == "delete" and event.message_id == progress.message_id)
    await until(lambda: bot.hub.records(outcome="stopped"))
    await bot.quiet()
    assert sum("Stop" in event.buttons for event in bot.app.of_kind("send")) == 1
