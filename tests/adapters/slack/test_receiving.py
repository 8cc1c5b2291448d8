"""Acknowledgements, history and threads."""

import asyncio
import resource

import psutil

from tests.adapters.rig import OWNER
from tests.emulators.events import until


async def test_an_event_is_acknowledged_only_once_it_is_on_disk(bot):
    await bot.start()
    process = psutil.Process(bot.hub.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    bot.dm("no room")
    await bot.problem(of="disk")
    assert [each["payload"]["event"]["text"] for each in bot.app.unacknowledged.values()] == ["no room"]

    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    await bot.heard("got no room")
    await until(lambda: not bot.app.unacknowledged)


async def test_what_was_missed_comes_from_history_and_threads_in_spite_of_rate_limits(bot):
    await bot.start()
    answer = await bot.ask("old")
    thread = bot.app.open_thread(OWNER, "Plans", in_group=False)
    await bot.ask("!chat", "is now the chat", thread=thread)
    await bot.stop()
    bot.dm("first")
    bot.app.reply(OWNER, answer.message_id, "a reply to an old message")
    bot.dm("in the thread", thread=thread)
    bot.dm("last")
    bot.app.page_size = 3
    bot.app.limits_every_second_read = True
    await bot.start()
    await bot.heard("got last")

    assert (await bot.heard("got in the thread")).thread == thread
    in_dm = [record["content"] for record in bot.hub.records(role="user")]
    assert in_dm[-3:] == ["first", "a reply to an old message", "last"]
    assert "> got old" in bot.runs
    assert "ratelimited" in [event.text for event in bot.app.of_kind("rejected")]


async def test_replies_and_edits_far_back_in_history_are_found_also_if_a_crash_cuts_the_search(bot):
    await bot.start()
    question = bot.dm("old")
    answer = await bot.heard("got old")
    reply = bot.app.reply(OWNER, answer.message_id, "a reply")
    await bot.quiet()
    await bot.stop()
    for _ in range(700):
        bot.app.dm(OWNER, subtype="channel_topic")
    await bot.start()
    await bot.quiet()
    await bot.stop()
    bot.app.reply(OWNER, answer.message_id, "missed")
    bot.app.edit(OWNER, question, "older")
    bot.app.edit(OWNER, reply, "a better reply")
    bot.app.page_size = 20
    await bot.start()
    await bot.quiet()
    bot.hub.kill()
    assert "missed" not in bot.runs

    bot.app.page_size = 999
    await bot.start()
    await until(lambda: "missed" in bot.runs)
    await until(lambda: sum("your edit was not run" in each["content"] for each in bot.hub.records()) == 2)
    assert bot.runs.count("a reply") == 1


async def test_a_channels_thread_that_slack_keeps_from_the_bot_is_reported_only_if_something_was_missed(bot):
    await bot.start()
    thread = bot.app.open_thread(OWNER, "Plans")
    await bot.ask("!chat", "is now the chat", thread=thread)
    await bot.quiet()
    await bot.stop()
    await bot.start()
    await bot.quiet()
    assert not bot.count("send it again")

    await bot.stop()
    bot.dm("missed", thread=thread)
    await bot.start()
    assert (await bot.heard("send it again")).thread == thread


async def test_a_thread_in_the_dm_that_gets_a_chat_in_an_outage_has_what_follows(bot):
    await bot.start()
    await bot.stop()
    thread = bot.app.open_thread(OWNER, "Taxes", in_group=False)
    before, *_ = [bot.dm(text, thread=thread) for text in ("before", "!chat", "after")]
    await bot.start()
    bot.app.redeliver(before)
    await bot.quiet()

    assert (await bot.heard("got after")).thread == thread
    assert [record["content"] for record in bot.hub.records("taxes", role="user")] == ["after"]
    assert bot.hub.records(content="before")


async def test_a_routine_change_of_socket_loses_nothing_and_is_no_problem(bot):
    await bot.start()
    bot.app.disconnect("refresh_requested")
    await bot.ask("in the gap")
    assert "Slack closed" not in bot.hub.log

    bot.app.disconnect("link_disabled")
    await bot.problem("Socket Mode is off")


async def test_the_agent_gets_what_was_typed_and_a_preview_is_no_edit(bot):
    typed = "fix main.py: a < b && c &lt; d, see https://example.org/?a=1&b=2 🦀"
    await bot.start()
    message = bot.dm(typed)
    await bot.heard("got fix")
    await bot.stop()
    await bot.start()
    bot.app.unfurl(message)
    bot.app.forward(OWNER, "the build is red", comment="why?")
    await bot.quiet()

    assert bot.runs == [typed, "In reply to:", "> the build is red", "", "why?"]
    assert not bot.count("your edit")


async def test_commands_are_shown_as_they_are_typed_but_an_agents_words_stay(bot):
    await bot.start()
    listing = (await bot.ask("!help", "Anything else")).text
    assert "!stop" in listing
    assert "/stop" not in listing
    await bot.ask("say /stop")

    notice = "Send /stop or `/chat NAME`. Not /tmp, /stop/x, /stop.sh or `rm /stop`.\n- `/skill`\n```\n/stop\n```"
    await bot.call("notify", text=notice)
    expected = "Send !stop or !chat NAME. Not /tmp, /stop/x, /stop.sh or rm /stop.\n\n• !skill\n\n/stop"
    assert (await bot.heard("Send ")).text == expected


async def test_the_token_goes_to_no_other_host_and_a_sign_in_page_is_no_file(bot):
    await bot.start()
    elsewhere = bot.app.url.replace("127.0.0.1", "localhost")
    bot.app.document(OWNER, "far.txt", b"data", url_private_download=f"{elsewhere}/files/F1")
    await bot.heard("does not hold the file")
    bot.app.downloads_need_sign_in = True
    bot.app.document(OWNER, "near.txt", b"data")
    await bot.heard("sign-in page")
    assert not bot.app.of_kind("download")


async def test_doctor_checks_both_tokens_and_the_scopes(bot):
    async def finding():
        done = await asyncio.to_thread(bot.hub.cli, "doctor", code=1)
        return next(line for line in done.stdout.splitlines() if "slack:" in line)

    bot.configure(appToken="xapp-revoked")
    assert "rejected the app-level token" in await finding()
    bot.app.scopes.remove("files:write")
    assert "lacks files:write" in await finding()


async def test_a_reply_that_comes_while_history_is_read_hides_no_message_before_it(bot, monkeypatch):
    await bot.start()
    answer = await bot.ask("old")
    await bot.stop()
    bot.app.reply(OWNER, answer.message_id, "missed")
    read_replies = bot.app.conversations_replies

    def write_meanwhile(arguments):
        monkeypatch.setattr(bot.app, "conversations_replies", read_replies)
        monkeypatch.setattr(bot.app, "_dispatch_message", lambda _: None)  # the hub is killed before it gets to them
        bot.dm("first")
        bot.app.reply(OWNER, answer.message_id, "second")
        return read_replies(arguments)

    monkeypatch.setattr(bot.app, "conversations_replies", write_meanwhile)
    await bot.start()
    await bot.heard("missed")
    bot.hub.kill()
    monkeypatch.undo()
    await bot.start()
    await bot.quiet()
    assert [record["content"] for record in bot.hub.records(role="user")][:4] == ["old", "missed", "first", "second"]
