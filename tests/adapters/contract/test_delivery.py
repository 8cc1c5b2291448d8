"""Every record reaches the DM once and in order, whatever the service does meanwhile."""

import asyncio
import re

from tests.adapters.rig import REPEAT, paragraphs
from tests.emulators.events import until


def parts(texts):
    return re.findall(r"part\d+", " ".join(texts))


async def test_a_first_start_sends_no_history_and_a_later_one_catches_up_both_ways(bot):
    config = bot.hub.read(bot.config)

    async def run_without_adapter(text):
        (bot.hub.home / bot.config).unlink()
        await bot.start(connected=False)
        await asyncio.to_thread(bot.hub.send, text)
        await bot.stop()
        bot.hub.write(bot.config, config)

    await run_without_adapter("history")
    await bot.start()
    await asyncio.to_thread(bot.hub.send, "from the terminal")
    await bot.stop()
    await run_without_adapter("missed")
    bot.dm("first while down"), bot.dm("second while down")
    await bot.start()
    await bot.quiet()

    assert bot.texts == ["got from the terminal", "got missed", "got first while down", "got second while down"]


async def test_a_rate_limit_is_waited_out_and_delivery_resumes_at_that_piece(bot):
    await bot.start()
    bot.app.pass_next()
    bot.app.fail_next(status=429, retry_after=1)
    bot.app.fail_next(status=503)
    await bot.call("notify", text=paragraphs(6, 1500))
    await bot.heard("part5")

    refusals = bot.app.of_kind("rejected")
    assert refusals[1].at - refusals[0].at >= 1
    assert parts(bot.texts) == [f"part{number}" for number in range(6)]
    if not bot.lacks("silence"):
        assert [event.silent for event in bot.messages] == [False] + [True] * (len(bot.messages) - 1)
    await bot.quiet()
    assert not await bot.problems()


async def test_a_piece_whose_answer_is_lost_is_sent_once_or_marked(bot):
    await bot.start()
    bot.app.drop_next()
    await bot.ask("once")
    await bot.quiet()

    once = ["got once"]
    assert bot.texts == (once if hasattr(bot.app, "nonce_seconds") else [*once, f"{REPEAT}\ngot once"])


async def test_a_refused_piece_is_tried_plain_then_set_aside_and_the_rest_flow(bot):
    await bot.start()
    bot.app.fail_next(status=400)
    await bot.call("notify", text="**refused** once")
    await bot.heard("refused once")
    bot.app.pass_next()
    bot.app.fail_next(2, status=400)
    await bot.call("notify", text=paragraphs(6, 1500))
    await bot.heard("could not be sent")
    arrived = parts(bot.texts)
    assert (arrived[0], arrived[-1]) == ("part0", "part5") and len(set(arrived)) == len(arrived) < 6

    await bot.quiet()
    before = bot.texts
    await bot.stop()
    await bot.start()
    await bot.quiet()
    assert bot.texts == before and bot.count("could not be sent") == 1


async def test_an_answer_of_more_than_eight_pieces_is_its_first_and_a_file(bot):
    await bot.start()
    await bot.call("notify", text=(text := paragraphs(30, 1500)))
    await bot.quiet()

    opening, whole = bot.messages
    assert opening.text.startswith("part0") and whole.files == {"answer.md": text.encode()}


async def test_no_network_at_start_is_shown_and_outlasted(bot):
    bot.app.offline = True
    await bot.start(connected=False)
    await bot.problem(of=bot.app.name)
    await bot.call("notify", text="written while offline")
    bot.dm("sent while offline")
    bot.app.offline = False

    await bot.heard("got sent while offline")
    assert bot.texts == ["written while offline", "got sent while offline"]
    assert not await bot.problems()


async def test_a_bad_token_gives_one_line_and_a_good_one_needs_no_restart(bot):
    bot.hurry(CONFIG_EVERY=0.1)
    wrong = bot.app.token[:-4] + "oops"
    bot.configure(botToken=wrong)
    await bot.start(connected=False)
    line = await bot.problem("token")
    assert "\n" not in line and bot.hub.log.count(line) == 1 and wrong not in bot.hub.log + line
    assert (await asyncio.to_thread(bot.hub.send, "still here"))["content"] == "got still here"

    bot.configure(botToken=bot.app.token)
    await until(bot.app.ready.is_set)
    await bot.ask("mended")
