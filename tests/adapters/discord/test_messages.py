from tests.adapters.rig import OWNER, STRANGER
from tests.emulators.discord import BOT_ID
from tests.emulators.discord.objects import EPHEMERAL, GENERAL
from tests.emulators.events import until

READS_FILES = """awk 'sub(/^Attached file: /, "")' "$CLAW_MESSAGE_FILE" | while read -r f; do wc -c < "$f"; done"""


async def test_nothing_that_the_bot_writes_can_ping(bot):
    await bot.start()
    await until(bot.app.menu)
    await bot.ask("@everyone <@&5> <@4242>")
    bot.app.slash(OWNER, "new", text="@here")
    await bot.heard("got @here")
    assert all(event.raw["allowed_mentions"] == {"parse": []} for event in bot.app.sent)


async def test_a_slash_command_runs_like_a_typed_one_for_the_owner_alone(bot):
    await bot.start()
    assert {"help", "status", "chat", "new"} <= set(await until(bot.app.menu))
    bot.app.slash(STRANGER, "new", text="intrusion")
    bot.app.slash(OWNER, "new", text="a_b *c*")
    await bot.heard("got a_b c")
    assert bot.texts[0] == "/new a_b *c*"
    assert bot.runs == ["a_b *c*"]
    assert [event.user_id for event in bot.app.of_kind("answer")] == [OWNER]


async def test_a_long_paste_reaches_the_agent_whole_even_after_its_link_has_expired(bot):
    bot.hub.agent(READS_FILES)
    await bot.start()
    await bot.app.drop_gateway()  # the event is replayed as it was, with the old link
    bot.app.document(OWNER, "message.txt", b"x" * 110_000, mime=None)
    bot.app.expire_links()
    await bot.heard("110000")


async def test_a_forward_brings_its_files_and_the_text_of_its_embeds(bot):
    bot.hub.agent(f'cat "$CLAW_MESSAGE_FILE"; echo; {READS_FILES}')
    await bot.start()
    embed = {"type": "rich", "title": "Build failed", "fields": [{"name": "branch", "value": "main", "inline": False}]}
    bot.app.forward(OWNER, "", embeds=[embed], attachments=[bot.app.attachment("log.txt", b"x" * 777)])
    text = (await bot.heard("777")).text
    assert "Build failed" in text and "branch: main" in text


async def test_previews_and_pins_are_not_messages_or_edits(bot):
    await bot.start()
    message = bot.dm("look")
    await bot.heard("got look")
    bot.app.unfurl(message)
    bot.dm("", type=6)
    await bot.quiet()
    assert bot.texts == ["got look"]


async def test_a_channel_is_caught_up_on_from_when_it_was_turned_on(bot):
    await bot.start()
    await until(bot.app.menu)
    thread, gone = (bot.app.open_thread(OWNER, title) for title in ("plans", "gone"))
    bot.dm("said before", thread=thread)
    for place in (gone, thread):
        bot.app.slash(OWNER, "chat", thread=place)
    await until(lambda: len(bot.hub.read(bot.state)["conversations"]) == 3)
    await bot.stop()
    bot.app.remove(gone)
    bot.app.dm(STRANGER, "not the owner", thread=thread)
    bot.dm("while down", thread=thread)
    await bot.start()
    assert (await bot.heard("got while down")).thread == thread
    assert [record["content"] for record in bot.hub.records("plans", role="user")] == ["while down"]


async def test_without_the_intent_a_channel_needs_a_mention_and_says_so(bot):
    bot.app.allow_privileged = False
    await bot.start()
    thread = bot.app.open_thread(OWNER, "plans")
    bot.dm(f"<@{BOT_ID}> /chat", thread=thread)
    await bot.ask(f"<@{BOT_ID}> hello", "got hello", thread=thread)
    await bot.ask("unseen", "Message Content Intent", thread=thread)


async def test_a_message_that_arrived_and_was_deleted_before_the_retry_is_not_sent_again(bot):
    await bot.start()
    bot.app.hold_next(after=True)
    answer = await bot.ask("hello")
    bot.hub.kill()
    bot.app.remove(answer.message_id)
    await bot.start()
    await bot.quiet()
    assert bot.texts == ["got hello"]


async def test_a_command_file_in_a_folder_joins_the_menu(bot):
    bot.hub.write("commands/git/log.md", "show the log")
    await bot.start()
    await until(lambda: "git_log" in bot.app.menu())

    await bot.ask("/git_log", "got show the log")


async def test_a_slash_command_in_a_channel_without_a_chat_is_answered_privately(bot):
    await bot.start()
    await until(bot.app.menu)
    bot.app.slash(STRANGER, "status", thread=int(GENERAL))
    bot.app.slash(OWNER, "status", thread=int(GENERAL))

    answer = await bot.app.wait_for(lambda event: event.kind == "answer")
    assert answer.user_id == OWNER
    assert answer.raw["data"]["flags"] & EPHEMERAL
    assert "Send /chat here" in answer.raw["data"]["content"]


async def test_an_original_that_discord_left_out_of_a_reply_is_fetched(bot):
    await bot.start()
    answer = await bot.ask("alpha")
    bot.app.reply(OWNER, answer.message_id, "why?", with_original=False)
    await bot.quiet()
    assert bot.runs[1:] == ["In reply to:", "> got alpha", "", "why?"]
