"""Requests: they are edited in place, and typed text answers only one that it followed."""

import asyncio

import pytest

from tests.adapters.rig import OWNER, paragraphs
from tests.emulators.events import until
from tests.hub.engine.warm import make_warm


@pytest.fixture
def bot(bot):
    make_warm(bot.hub)
    return bot


async def edited(bot, request, part):
    return await bot.app.wait_for(lambda e: e.kind == "edit" and e.message_id == request.message_id and part in e.text)


async def noted(bot, request):
    """Wait until the hub knows that it has arrived, which takes less time than a person needs to read it."""

    def shown():
        return [each["messageId"] for each in bot.hub.read(bot.state).get("requests", {}).values()]

    await until(lambda: str(request.message_id) in shown())
    return request


async def asked(bot, question):
    """A question that takes several answers."""
    (bot.hub.root / "question").write_text(question)
    await bot.start()
    bot.dm("think")
    await until((bot.hub.root / "prompts.jsonl").exists)
    bot.dm("/ask")
    return await noted(bot, await bot.app.wait_for(lambda event: "tea" in event.buttons))


async def test_a_tap_edits_the_request_and_causes_no_notification(bot):
    await bot.start()
    request = await bot.ask("run make", "make")
    bot.press(request, "Allow")
    closed = await edited(bot, request, "Allowed")
    await bot.quiet()
    assert closed.text.startswith(request.text)
    assert not closed.buttons
    assert bot.texts == [request.text, "allow"]

    bot.press(request, "Allow")
    assert (await bot.heard("no longer open")).silent or bot.lacks("silence")


async def test_a_request_that_lapses_is_only_edited(bot):
    bot.hub.configure(approvalTimeoutMs=500)
    await bot.start()
    request = await bot.ask("run make", "make")
    assert not (await edited(bot, request, "There was no answer")).buttons
    await bot.quiet()
    assert bot.texts == [request.text, "deny"]


async def test_a_request_that_a_crash_ended_loses_its_buttons(bot):
    await bot.start()
    request = await noted(bot, await bot.ask("run make", "make"))
    bot.hub.kill()
    await bot.start()
    assert not (await edited(bot, request, "ended when the hub stopped")).buttons


async def test_choices_are_ticked_in_place(probed):
    bot = probed
    request = await asked(bot, "asks what you take")
    bot.press(request, "tea")
    bot.press(request, "sugar")
    ticked = await bot.app.wait_for(lambda event: "✓ sugar" in event.buttons)
    assert list(ticked.buttons) == ["✓ tea", "milk", "✓ sugar", "Done"]

    bot.press(ticked, "Done")
    await edited(bot, request, "You chose: tea, sugar")
    await bot.ask("/chat", "(this one)")
    assert bot.texts[:-1] == [request.text]


@pytest.mark.parametrize("parts", [4, 40])
async def test_a_long_request_is_readable_whole_and_ends_with_its_buttons(probed, parts):
    bot = probed
    request = await asked(bot, paragraphs(parts, 1500))
    readable = " ".join([*bot.texts, *(data.decode() for each in bot.messages for data in each.files.values())])
    assert all(f"part{number} " in readable for number in range(parts))
    assert bot.messages[-1] == request
    can_be_silent = [each for each in bot.messages if not (each.files and bot.lacks("silent files"))]
    assert sum(not each.silent for each in can_be_silent) == 1 or bot.lacks("silence")

    bot.dm("none of those")
    assert (await edited(bot, request, "none of those")).text.startswith(request.text)


@pytest.mark.needs("reply")
async def test_a_reply_to_the_file_of_a_request_answers_it(probed):
    bot = probed
    request = await asked(bot, paragraphs(40, 1500))
    [file] = [each for each in bot.messages if each.files]
    bot.app.reply(OWNER, file.message_id, "none of those")
    assert not (await edited(bot, request, "none of those")).buttons


async def test_typed_words_answer_the_request_on_screen(bot):
    await bot.start()
    await noted(bot, await bot.ask("run make", "make"))
    await bot.ask("/approve", "allow")
    request = await noted(bot, await bot.ask("run rm", "rm"))
    bot.dm("use the bin")
    await edited(bot, request, "use the bin")
    await bot.heard("deny")


async def test_an_approval_that_an_outage_held_up_allows_no_later_request(bot):
    await bot.start()
    bot.app.offline = True
    if hasattr(bot.app, "drop_gateway"):
        await bot.app.drop_gateway()
    else:
        bot.dm("/help")  # a poll that is waiting may still get this; other text would join the turn
    await bot.problem()
    bot.dm("/approve")
    await asyncio.to_thread(bot.hub.post, "run rm -rf data")
    await until(lambda: bot.hub.records(source="approval"))
    bot.app.offline = False

    await bot.heard("before the open request had reached you")
    assert not bot.hub.records(content="allow")


@pytest.mark.needs("redeliver", "edit")
async def test_the_services_order_decides_even_if_the_request_is_delivered_first(bot, monkeypatch):
    await bot.start()
    with monkeypatch.context() as patch:
        patch.setattr(bot.app, "push" if bot.app.name == "telegram" else "_dispatch_message", lambda *_: None)
        held_up = bot.dm("/approve")
    await noted(bot, await bot.ask("run rm -rf data", "rm -rf"))
    bot.app.redeliver(held_up)
    await bot.heard("before the open request had reached you")


async def test_a_yes_for_one_chat_does_not_answer_another_chats_request(bot):
    await bot.start()
    await noted(bot, await bot.ask("run make", "make"))
    await bot.ask("/chat other", "Created")
    await bot.ask("yes")
    assert "waiting for you" in (await bot.ask("/chat", "(this one)")).text
