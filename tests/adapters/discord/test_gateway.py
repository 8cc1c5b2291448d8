import time
from types import SimpleNamespace

import pytest

from adapters.discord import sessions
from adapters.discord.service import check
from tests.adapters.rig import OWNER, STRANGER
from tests.emulators.discord.gateway import MESSAGE_CONTENT
from tests.emulators.events import until
from tests.emulators.proxy import PASSWORD, proxy_to


async def test_a_dropped_session_is_resumed_and_an_invalid_one_is_filled_from_history(bot):
    await bot.start()
    await bot.app.drop_gateway()
    await bot.ask("one")
    assert len(bot.app.of_kind("identify")) == len(bot.app.of_kind("resume")) == 1

    await bot.app.drop_gateway(resumable=False)
    bot.dm("two")
    bot.dm("three")
    await until(bot.app.ready.is_set)
    await bot.ask("live")  # it arrives while history is being read
    assert bot.runs == ["one", "two", "three", "live"]


async def test_a_gap_of_several_pages_is_read_in_order_whatever_strangers_sent(bot):
    await bot.start()
    await bot.ask("first")
    await bot.stop()
    missed = [f"missed {number}" for number in range(205)]
    for text in missed:
        bot.dm(text)
    bot.app.dm(STRANGER, "later than all of them")
    await bot.start()
    await bot.stored(missed[-1])
    assert [record["content"] for record in bot.hub.records(role="user")] == ["first", *missed]


async def test_answers_go_out_while_the_gateway_is_down_and_it_is_tried_until_it_is_back(bot):
    bot.app.gateway_down = True
    await bot.start(connected=False)
    assert "503" in await bot.problem()
    await bot.call("send", text="from the terminal")
    await bot.heard("got from the terminal")
    bot.dm("during the outage")
    bot.app.gateway_down = False
    await bot.heard("got during the outage")
    assert await bot.problems() == []


async def test_the_privileged_intent_is_asked_for_only_while_it_is_switched_on(bot):
    await bot.start()
    bot.app.allow_privileged = False
    await bot.app.drop_gateway(4014, resumable=False)
    await bot.ask("still here")
    assert [bool(event.raw["intents"] & MESSAGE_CONTENT) for event in bot.app.of_kind("identify")] == [True, False]
    assert "Message Content Intent" in bot.hub.log


async def test_a_token_that_is_reset_during_a_session_gives_one_line(bot):
    await bot.start()
    await bot.app.drop_gateway(4004)
    assert "\n" not in await bot.problem("clawmini pair discord")


async def test_sessions_are_rationed_across_restarts_before_discord_would_reset_the_token(bot):
    assert sessions.BURST + 24 * 3600 / sessions.REFILL_SECONDS < 1000
    await bot.start()
    await bot.ask("hello")
    await bot.stop()
    state = bot.hub.read(bot.state)
    assert float(state["positions"][sessions.POSITION]) > time.time()
    state["positions"][sessions.POSITION] = str(time.time() + sessions.BURST * sessions.REFILL_SECONDS)
    bot.hub.write(bot.state, state)
    await bot.start()
    await bot.ask("the last session for now")
    await bot.app.drop_gateway(resumable=False)
    await bot.problem("too often")
    await bot.stop()
    await bot.start(connected=False)
    await bot.problem("too often")
    assert len(bot.app.of_kind("identify")) == 2


def test_a_clock_that_was_set_back_uses_up_no_sessions():
    paid_at = str(time.time() + 26 * 3600)
    inbox = SimpleNamespace(position=lambda name: paid_at)
    assert sessions.SessionBudget().require(inbox) is None


@pytest.mark.parametrize("where", ["config", "environment"])
async def test_requests_the_gateway_and_downloads_go_through_the_proxy(bot, where, deaf):
    bot.configure(apiBaseUrl=f"http://{deaf}/api/v10", gatewayUrl=f"ws://{deaf}/gateway")
    bot.hub.agent("cat clawmini-files/a.txt")
    async with proxy_to(bot.app.url) as address:
        if where == "config":
            bot.configure(proxy=f"http://{address}")
        else:
            bot.hub.env["HTTP_PROXY"] = address
        await bot.start()
        bot.app.document(OWNER, "a.txt", f"fetched with {PASSWORD}".encode())

        assert (await bot.heard("fetched with")).text == "fetched with [redacted]"


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"authorizedUserId": "alice"}, "numeric Discord id"),
        ({"authorizedUserId": "900000000000000001"}, "your own numeric Discord id"),
        ({"gatewayUrl": "gateway.discord.gg"}, "give a whole address"),
        ({"proxy": "socks5://127.0.0.1:1"}, "SOCKS"),
    ],
)
async def test_a_wrong_setting_is_named(bot, keys, complaint):
    bot.configure(**keys)
    await bot.start(connected=False)
    await bot.problem(complaint)


async def test_an_answer_waits_while_the_owner_takes_no_dms(bot):
    await bot.start()
    bot.app.blocked.add(OWNER)
    bot.dm("hello")
    await bot.problem("Share a server")
    bot.app.blocked.clear()
    await bot.heard("got hello")


async def test_the_doctors_check_starts_no_session(bot):
    assert [finding.fault async for finding in check(bot.hub.workspace)] == [False]
    bot.configure(botToken="another.discord.token")
    (finding,) = [finding async for finding in check(bot.hub.workspace)]
    assert finding.fault and "Reset it" in finding.text
    assert not bot.app.of_kind("identify")
