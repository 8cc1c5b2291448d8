from tests import needs
from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram

pytestmark = needs.git


async def test_a_project_gets_a_topic_and_is_moved_back(hub, desk):
    desk.repository("api")
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        hub.agent('sh "$CLAW_MESSAGE_FILE"')
        await bot.start()
        bot.press(await bot.ask("/project api", "Opened the chat"), "Give it its own topic")
        await bot.heard("has its own topic now")
        elsewhere = await bot.ask("/project api", "belongs to another conversation")
        assert "Opened" not in elsewhere.text
        bot.press(elsewhere, "Move it here")
        await bot.heard("Switched to the chat")
        await bot.ask("pwd", "code/api")

        bot.press(await bot.ask("/branch fix", "Opened the chat"), "Give it its own topic")
        await bot.heard("api-fix has its own topic now")
        [*_, topic] = app.topics
        bot.press(await bot.ask("/merge", "has nothing that main lacks", thread=topic), "Remove the worktree")
        assert not (await bot.heard("now works in ~/code/api")).buttons
        assert not (await bot.ask("/project api", "is open in the DM", thread=topic)).buttons
