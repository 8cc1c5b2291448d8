"""What can go wrong between the hub and the Bot API."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from tests.adapters.rig import OWNER, REPEAT, STRANGER
from tests.emulators.events import until
from tests.emulators.telegram.users import GROUP


async def test_update_ids_that_start_again_lower_are_followed(telegram):
    telegram.app.next_update_id = 800_000_000
    await telegram.start()
    await telegram.ask("before")
    await until(lambda: not telegram.app.pending)
    telegram.app.next_update_id = 5000
    await telegram.ask("after")
    await until(lambda: not telegram.app.pending)

    assert telegram.runs == ["before", "after"]


async def test_a_conflict_is_named_and_outlasted(telegram):
    telegram.app.conflict = True
    await telegram.start(connected=False)
    telegram.dm("sent meanwhile")
    assert "another program" in await telegram.problem("409")
    await until(lambda: len(telegram.app.of_kind("rejected")) >= 3)
    telegram.app.conflict = False

    await telegram.heard("got sent meanwhile")
    assert not await telegram.problems() and telegram.hub.log.count("409") == 1


async def test_a_rival_that_ends_only_the_long_polls_never_reads_as_healthy(telegram):
    telegram.app.rival = True
    await telegram.start(connected=False)
    await until(lambda: len(telegram.app.of_kind("rejected")) >= 3)

    assert "another program" in await telegram.problem("409") and "works again" not in telegram.hub.log


async def test_a_proxys_error_page_is_no_reason_to_give_up_on_an_answer_or_the_token(telegram):
    app = telegram.app
    app.error_page = 404
    await telegram.start(connected=False)
    await telegram.problem("other than Telegram")
    app.error_page = 0
    await until(app.ready.is_set)
    for status in (400, 403):
        app.error_page = status
        await telegram.call("notify", text=f"behind a {status}")
        await telegram.problem("other than Telegram", of="delivery")
        app.error_page = 0
        await telegram.quiet()

    assert telegram.texts == ["behind a 400", "behind a 403"]


async def test_a_group_that_is_gone_holds_up_nothing(telegram):
    await telegram.start()
    telegram.app.in_group(OWNER, "/chat")
    await telegram.heard("is now the chat")
    telegram.app.users.remove(GROUP)
    await telegram.call("notify", text="a reminder", chat="group")

    assert (await telegram.heard("clawmini messages tail -c group")).user_id == OWNER


async def test_reactions_wait_out_a_rate_limit_and_answers_do_not(telegram):
    await telegram.start()
    telegram.app.reactions_wait = 600
    await telegram.ask("one")
    await telegram.ask("two")

    assert len(telegram.app.of_kind("rejected")) == 1 and not telegram.app.of_kind("reaction")


@pytest.mark.parametrize("status", [400, 500])
async def test_a_typing_sign_that_fails_costs_no_answer(telegram, status):
    telegram.app.typing_error = status
    await telegram.start()
    telegram.dm("wait a")
    await telegram.app.wait_for(lambda event: event.kind == "rejected" and "Typing" in event.text)
    telegram.release()

    await telegram.heard("got wait a")
    assert telegram.texts == ["got wait a"] and not await telegram.problems()


async def test_a_stalled_poll_is_noticed_and_holds_up_no_send(telegram):
    telegram.hurry(POLL_GRACE=3)
    telegram.app.stalled = True
    await telegram.start(connected=False)
    await telegram.call("notify", text="sent during the poll")
    await telegram.heard("sent during the poll")
    telegram.app.stalled = False
    telegram.dm("at last")

    await telegram.heard("got at last")
    assert "not answering: Timed out" in telegram.hub.log


async def test_answers_wait_while_the_bot_is_blocked(telegram):
    telegram.hurry(LAST_WORDS=0.1)
    await telegram.start()
    telegram.app.blocked.add(OWNER)
    await telegram.call("notify", text="kept")
    assert "press Start" in await telegram.problem("blocked")
    await telegram.stop()
    await telegram.start()
    telegram.app.blocked.clear()
    await telegram.quiet()

    assert telegram.texts == ["kept"] and not telegram.count(REPEAT)


async def test_an_outage_longer_than_telegram_keeps_messages_is_reported_once(telegram):
    for hours_away in (0, 23, 30, 0):
        if hours_away:
            last_contact = datetime.now(UTC) - timedelta(hours=hours_away)
            telegram.hub.configure(telegram.state, lastContact=last_contact.isoformat())
        await telegram.start()
        await telegram.quiet()
        await telegram.stop()

    (warning,) = telegram.texts
    assert "only 24 hours" in warning


async def test_an_update_that_the_library_cannot_parse_blocks_nothing(telegram):
    await telegram.start()
    for user in (STRANGER, OWNER):
        telegram.app.dm(user, poll={"a shape": "from a later Bot API"})
    telegram.app.dm(OWNER, hologram={"new": True})
    await telegram.quiet()

    assert telegram.count("this kind of message") == len(telegram.texts) == 2


async def test_the_token_reaches_no_log_status_reply_or_agent(telegram):
    token, hub = telegram.app.token, telegram.hub
    hub.env["CLAWMINI_TELEGRAM_BOT_TOKEN"] = token
    telegram.configure(botToken="YOUR_TELEGRAM_BOT_TOKEN")
    (hub.root / "leak").write_text(token)
    hub.agent("env > seen; cat leak; echo ' done'")
    await telegram.start()
    telegram.app.failing_downloads = 1
    telegram.app.document(OWNER, "a.txt", b"a")
    answer = await telegram.heard("done")
    status = await asyncio.to_thread(hub.cli, "status", "--json")

    assert "PATH=" in (environment := (hub.root / "seen").read_text())
    assert token not in answer.text + status.stdout + environment
    assert not [path for path in hub.home.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]
