import asyncio
import stat

import pytest

from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.telegram import FakeTelegram
from tests.terminal import Terminal

ME, SOMEONE = 4242, 666
TELEGRAM, DISCORD = "adapters/telegram/config.json", "adapters/discord/config.json"
TOKEN_PROMPT = r"Bot token \(.*\): "


@pytest.fixture
async def telegram(hub):
    async with FakeTelegram() as app:
        hub.write(TELEGRAM, {"apiBaseUrl": app.url, "botToken": "YOUR_BOT_TOKEN", "note": "mine"})
        yield app


@pytest.fixture
async def discord(hub):
    async with FakeDiscord(owner_id=ME) as app:
        hub.write(DISCORD, {"apiBaseUrl": app.api_url, "gatewayUrl": app.gateway_url, "debounceMs": 0})
        yield app


async def pair(hub, *args, **options):
    return await asyncio.to_thread(hub.cli, "pair", *args, **options)


async def test_whoever_sends_the_code_owns_the_telegram_bot(hub, telegram):
    with Terminal(hub, "pair", "telegram") as terminal:
        await terminal.answer(TOKEN_PROMPT, "1:mistyped-token\n")
        await terminal.expect("rejected the bot token")
        await terminal.answer(TOKEN_PROMPT, f" {telegram.token} \n")
        code = (await terminal.expect(r"https://t\.me/fake_hub_bot\?start=(\w+)\s"))[1]
        telegram.dm(SOMEONE, "/start")
        telegram.dm(SOMEONE, f"/start {code[:-1]}")
        telegram.in_group(SOMEONE, f"/start {code}")
        telegram.dm(ME, f"/start {code}")
        assert await terminal.exit_code() == 0
        assert "▄" in terminal.screen and "-token" not in terminal.screen
    saved = {"botToken": telegram.token, "authorizedUserId": str(ME), "chatId": "default"}
    assert hub.read(TELEGRAM) == {"apiBaseUrl": telegram.url, "note": "mine"} | saved
    assert stat.S_IMODE((hub.home / TELEGRAM).stat().st_mode) == 0o600
    assert [(event.user_id, event.text[:7]) for event in telegram.sent] == [(ME, "Paired!")]
    assert telegram.pending == []


@pytest.mark.parametrize(("keys", "code"), [("\x03", 130), ("\x04", 1)])
async def test_leaving_at_the_prompt_changes_nothing(hub, telegram, keys, code):
    before = hub.read(TELEGRAM)
    with Terminal(hub, "pair", "telegram") as terminal:
        await terminal.answer(TOKEN_PROMPT, keys)
        assert await terminal.exit_code() == code
    assert hub.read(TELEGRAM) == before


async def test_a_new_token_for_the_same_bot_keeps_the_owner_and_their_waiting_messages(hub, telegram):
    hub.configure(TELEGRAM, botToken="123456:revoked-token", authorizedUserId=ME)
    telegram.dm(ME, "sent while the token was bad")
    await pair(hub, "telegram", "--token", "-", stdin=f"{telegram.token}\r\n")
    assert (hub.read(TELEGRAM)["botToken"], hub.read(TELEGRAM)["authorizedUserId"]) == (telegram.token, str(ME))
    assert len(telegram.pending) == 1


async def test_discord_names_the_owner_and_welcomes_them_once_it_is_invited(hub, discord):
    discord.in_guild, discord.team_owned = False, True
    with Terminal(hub, "pair", "discord") as terminal:
        await terminal.answer(TOKEN_PROMPT, f"{discord.token}\n")
        await terminal.answer(rf"(?s)owner is user{ME} .*\[Y/n\] ", "\n")
        await terminal.expect(r"https://discord\.com/oauth2/authorize\?client_id=900000000000000001&scope=bot")
        await terminal.expect("Waiting")
        discord.in_guild = True
        assert await terminal.exit_code() == 0
    assert hub.read(DISCORD)["authorizedUserId"] == str(ME)
    assert (await discord.said("Paired!")).user_id == ME


async def test_someone_other_than_the_applications_owner_can_be_chosen(hub, discord):
    with Terminal(hub, "pair", "discord", "--token", discord.token) as terminal:
        await terminal.answer(r"\[Y/n\] ", "n\n")
        await terminal.answer("Your user id: ", "alice\n")
        await terminal.answer("Your user id: ", "77\n")
        assert await terminal.exit_code() == 0
    assert hub.read(DISCORD)["authorizedUserId"] == "77"


async def test_a_running_hub_takes_up_a_second_bot_in_a_chat_of_its_own(hub, telegram, discord):
    hub.agent('echo "helper: $CLAW_CLI_MESSAGE"', "helper")
    hub.write("chats/default/settings.json", {"defaultAgent": "helper"})
    await pair(hub, "telegram", "--token", telegram.token, "--owner", ME)
    await asyncio.to_thread(hub.start)
    assert '"discord"' in (await pair(hub, "discord", "--token", discord.token, "--yes")).stdout
    await until(discord.ready.is_set)
    discord.dm(ME, "hello")
    await discord.said("helper: hello")
    assert hub.records("discord", content="hello") and not hub.records("default", content="hello")


async def test_an_answer_to_the_welcome_waits_for_the_first_start(hub, telegram, discord):
    for app in (telegram, discord):
        app.dm(ME, "from before")
    await asyncio.sleep(2)  # Telegram's dates are whole seconds, and get the benefit of that doubt
    for app in (telegram, discord):
        await pair(hub, app.name, "--token", app.token, "--owner", ME)
        app.dm(ME, "hello already")
    await asyncio.to_thread(hub.start)

    for app in (telegram, discord):
        await app.said("hello already")
        assert not [event for event in app.sent if "from before" in event.text]


async def test_a_token_from_the_environment_is_not_saved(hub, discord):
    hub.env["CLAWMINI_DISCORD_BOT_TOKEN"] = discord.token
    await pair(hub, "discord", "--yes", "--chat", "phone")
    assert "botToken" not in hub.read(DISCORD) and hub.read(DISCORD)["chatId"] == "phone"


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ((), "--token"),
        (("--token", "wrong.discord.token"), "rejected the bot token"),
        (("--token", "fake.discord.token"), "--yes"),
        (("--token", "fake.discord.token", "--owner", "alice"), "numeric user id"),
        (("--token", "fake.discord.token", "--owner", "900000000000000001"), "your own numeric Discord id"),
        (("--token", "fake.discord.token", "--yes", "--chat", "../x"), "not a valid chat id"),
    ],
)
async def test_a_script_is_told_what_is_missing_and_nothing_is_saved(hub, discord, args, complaint):
    before = hub.read(DISCORD)
    stderr = (await pair(hub, "discord", *args, code=1)).stderr
    assert complaint in stderr and "discord.token" not in stderr
    assert hub.read(DISCORD) == before


@pytest.mark.parametrize("allowed", [False, True])
async def test_pairing_explains_the_setting_that_opens_a_topic_for_each_message(hub, telegram, allowed):
    telegram.users.add(ME)
    telegram.users_create_topics = allowed
    with Terminal(hub, "pair", "telegram", "--token", telegram.token, "--owner", str(ME)) as terminal:
        assert await terminal.exit_code() == 0
        assert ("@BotFather." in terminal.screen) == allowed
