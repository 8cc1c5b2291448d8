"""Two adapters in one hub."""

from tests.adapters.rig import Bot
from tests.emulators.discord import FakeDiscord


async def test_a_bad_token_stops_only_its_own_bot(telegram):
    async with FakeDiscord() as app:
        Bot(telegram.hub, app).configure(botToken=app.token[:-4] + "oops")
        await telegram.start()
        await telegram.problem("rejected the bot token", of="discord")
        await telegram.ask("still here")
        telegram.hub.close()


async def test_a_job_goes_only_to_the_bot_that_still_shows_its_chat(telegram):
    async with FakeDiscord() as app:
        discord = Bot(telegram.hub, app)
        await telegram.start()
        await telegram.ask("/chat work", "Created")
        await telegram.call("jobs", action="add", job={"id": "tea", "schedule": {"every": "1d"}, "reply": "Tea"})
        await telegram.call("jobs", action="run", id="tea")
        assert (await discord.heard("Tea")).text == "Tea"
        await telegram.quiet()
        assert not telegram.count("Tea")
        telegram.hub.close()
