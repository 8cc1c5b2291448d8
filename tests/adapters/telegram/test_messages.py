"""What only Telegram's apps send."""

import asyncio
from pathlib import Path

from tests.adapters.rig import OWNER, STRANGER
from tests.emulators.events import until


async def test_an_album_across_two_polls_with_slow_downloads_is_one_turn(telegram):
    app = telegram.app
    await telegram.start()
    app.downloads_held = True
    for number in range(4):
        app.photo(OWNER, b"photo %d" % number, text="which is best?" if number == 1 else "", album="7")
        if number == 1:
            await until(lambda: not app.pending)
    await until(lambda: not app.pending)
    app.downloads_held = False
    await telegram.heard("got which is best?")

    paths = [Path(line.removeprefix("Attached file: ")) for line in telegram.runs if line.startswith("Attached")]
    assert [path.read_bytes() for path in paths] == [b"photo %d" % number for number in range(4)]
    assert len(telegram.hub.records(outcome="answered")) == 1


async def test_a_file_past_the_limit_is_reported_and_its_caption_kept(telegram):
    await telegram.start()
    telegram.app.document(OWNER, "big.zip", bytes((20 << 20) + 1), text="unpack this")
    telegram.app.document(OWNER, "bare.zip", bytes((20 << 20) + 1))
    telegram.app.document(OWNER, "fits.zip", bytes(20 << 20))
    await telegram.quiet()

    assert telegram.count("20 MB") == 2
    assert telegram.runs[:3] == ["unpack this", "", "[The attached big.zip did not arrive.]"]
    (only,) = telegram.runs[3:]
    assert Path(only.removeprefix("Attached file: ")).stat().st_size == 20 << 20


async def test_what_the_app_adds_or_takes_out_is_undone(telegram):
    await telegram.start()
    link = {"type": "text_link", "offset": 7, "length": 4, "url": "https://example.com/a"}
    telegram.dm("🚀 see this and ls", entities=[link, {"type": "code", "offset": 16, "length": 2}])
    styles = [("italic", 4, 4), ("spoiler", 13, 3), ("bold", 18, 3), ("italic", 18, 1)]
    telegram.dm("def init(): a b c xyz", entities=[{"type": t, "offset": at, "length": n} for t, at, n in styles])
    telegram.app.dm(OWNER, location={"latitude": 48.1, "longitude": 11.5})
    await telegram.ask("/status@fake_hub_bot", "Waiting")
    await telegram.ask("/start", "Anything else goes to the agent")
    await telegram.quiet()

    assert telegram.runs == [
        "🚀 see [this](https://example.com/a) and `ls`",
        "def __init__(): a|| b ||c **__x__yz**",
        "[Location] 48.1, 11.5",
    ]


async def test_a_formatted_paste_arrives_as_markdown_with_its_pictures(telegram):
    def paragraph(*text):
        return {"type": "paragraph", "text": list(text)}

    link = {"type": "url", "text": {"type": "code", "text": "ls"}, "url": "https://example.com"}
    inner = {"type": "list", "items": [{"label": "-", "blocks": [paragraph("b")], "has_checkbox": True}]}
    blocks = [
        {"type": "heading", "text": "Title", "size": 2},
        paragraph("See ", link, " ", {"type": "custom_emoji", "alternative_text": "🎉"}),
        {"type": "list", "items": [{"label": "1.", "type": "1", "blocks": [paragraph("a"), inner]}]},
        {"type": "divider"},
        {"type": "pre", "text": "if x:\n    y", "language": "py"},
        {"type": "table", "cells": [[{"text": "k"}, {"text": "v"}], [{}, {"text": "2"}]]},
        {"type": "blockquote", "blocks": [paragraph("said")], "credit": "Ann"},
        {"type": "from a later Bot API", "text": "kept"},
    ]
    await telegram.start()
    telegram.app.paste(OWNER, blocks, b"a picture")
    await telegram.quiet()

    assert telegram.hub.records(role="user")[0]["content"].split("\n\n") == [
        "## Title",
        "See [`ls`](https://example.com) 🎉",
        "1. a\n  - [ ] b",
        "```py\nif x:\n    y\n```",
        "| k | v |\n|  | 2 |",
        "> said\n> Ann",
        "kept",
        "The caption",
    ]
    assert (telegram.hub.root / "clawmini-files/photo.jpg").read_bytes() == b"a picture"


async def test_the_bots_own_reaction_is_not_taken_for_an_edit(telegram):
    telegram.hub.write("commands/code-review.md", "review the code")
    await telegram.start()
    for text, answer in (("/code_review", "got review the code"), ("/chat work", "Created")):
        await telegram.ask(text, answer)
    await until(lambda: len(telegram.app.of_kind("reaction")) == 2)
    await telegram.quiet()

    assert len(telegram.texts) == 2


async def test_what_an_inline_bot_wrote_is_no_command(telegram):
    await telegram.start()
    telegram.dm("/chat elsewhere", via_bot={"id": 9, "is_bot": True, "first_name": "B", "username": "other_bot"})
    await telegram.quiet()

    assert telegram.runs == ["Forwarded from @other_bot:", "> /chat elsewhere"]


async def test_each_topic_of_the_dm_is_a_chat_and_a_deleted_one_is_reported(telegram):
    app = telegram.app
    await telegram.start()
    topics = [app.open_thread(OWNER, title) for title in ("Trip", "Trip", "旅行")]
    for topic, chat in zip(topics, ("trip", "trip-2", "chat"), strict=True):
        assert (await telegram.ask(f"in {chat}", thread=topic)).thread == topic
        assert telegram.hub.records(chat, content=f"in {chat}")

    app.remove(topics[0])
    await telegram.call("notify", text="a reminder", chat="trip")
    assert (await telegram.heard("clawmini messages tail -c trip")).thread == 0


async def test_progress_shows_the_text_so_far_within_the_rate_limit_and_typing_ends_with_the_turn(telegram):
    app = telegram.app
    telegram.hub.agent("n=0; until [ -e go ]; do n=$((n+1)); echo line $n; sleep 0.1; done; exit 3")
    await telegram.start()
    telegram.dm("count")
    first = await app.wait_for(lambda event: "Stop" in event.buttons)
    second = await app.wait_for(lambda event: event.kind == "edit")
    assert "line 1" in first.text and len(second.text) > len(first.text) and "Stop" in second.buttons
    assert second.at - first.at >= 4 and len(app.of_kind("typing")) >= 2

    telegram.release()
    failure = await telegram.heard("exit code 3")
    await until(lambda: app.visible(OWNER) == [failure.text])
    signs = len(app.of_kind("typing"))
    await asyncio.sleep(4.2)  # a sign that was still being renewed would be due
    assert len(app.of_kind("typing")) == signs


async def test_a_command_file_joins_the_menu_under_a_name_that_telegram_allows(telegram):
    telegram.hub.write("commands/code-review.md", "review the code")
    await telegram.start()
    await until(lambda: "code_review" in telegram.app.menu())

    await telegram.ask("/code_review now", "got review the code now")
    await telegram.ask("/no_such thing")


async def test_an_answer_too_long_for_its_record_arrives_whole(telegram):
    telegram.hub.agent("seq 400000")
    await telegram.start()
    telegram.dm("count")

    upload = await telegram.app.wait_for(lambda event: event.files)
    assert upload.files["answer.md"].split() == [b"%d" % number for number in range(1, 400_001)]


async def test_a_reply_from_another_topic_brings_the_photo(telegram):
    app = telegram.app
    photo = app.photo(OWNER, b"the picture", text="the error")
    app.pending.clear()
    await telegram.start()
    topic = app.open_thread(OWNER, "Bug")
    app.reply_elsewhere(OWNER, photo, "fix this", topic)

    assert (await telegram.heard("fix this")).thread == topic
    assert telegram.runs[:2] == ["In reply to:", "> [photo.jpg] the error"]
    assert Path(telegram.runs[-1].removeprefix("Attached file: ")).read_bytes() == b"the picture"


async def test_a_reply_from_another_topic_brings_the_whole_text(telegram):
    app = telegram.app
    text = " ".join(f"**step{number}** of [the plan](https://example.org)" for number in range(40)) + " plain" * 99
    await telegram.start()
    await telegram.call("notify", text=f"{text} the end")
    plan = await telegram.heard("step0")
    await telegram.call("notify", text=f"{text.replace('step3', 'other')} another end")
    app.reply_elsewhere(OWNER, plan.message_id, "do it", app.open_thread(OWNER, "Work"))

    [message] = await telegram.stored("do it", chat="work")
    assert message["quoted"] == f"{text} the end"


async def test_only_the_owner_sees_the_menu(telegram):
    app = telegram.app
    app.menus[0, 0] = [{"command": "deploy", "description": "Once published to everyone"}]
    await telegram.start()
    await until(lambda: "status" in app.menu())
    app.in_group(OWNER, "/chat")
    await until(lambda: "status" in app.menu(in_group=True))

    assert not app.menu(STRANGER)
    assert not app.menu(STRANGER, in_group=True)


async def test_stop_works_from_the_topic_that_the_app_opens_for_it(telegram):
    telegram.app.users_create_topics = True
    await telegram.start()
    telegram.dm("wait a")
    await telegram.running("wait a")
    await telegram.ask("/stop", "Stopped")

    assert not (telegram.hub.home / "chats/stop").exists()
