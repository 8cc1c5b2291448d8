import pytest

from adapters.core.config import load_config
from adapters.telegram.service import TelegramConfig, check
from hub.api import Invalid, redact

TOKEN = "77:a-token-for-the-config-tests"
GOOD = {"botToken": TOKEN, "authorizedUserId": "42"}


def load(hub, content):
    hub.write("adapters/telegram/config.json", content)
    return load_config(hub.workspace, "telegram", TelegramConfig)


def test_a_file_as_people_save_it_reads_as_a_clean_one(hub):
    config = load(hub, f'\ufeff{{\r\n"botToken": " {TOKEN}\\n",\r\n"authorizedUserId": 42, "note": "mine"}}\r\n')

    assert (config.bot_token.get_secret_value(), config.authorized_user_id) == (TOKEN, "42")
    assert (config.chat_id, config.debounce_ms) == ("default", 1000)
    assert redact(TOKEN) != TOKEN


def test_the_environment_outranks_the_file(hub, monkeypatch):
    monkeypatch.setenv("CLAWMINI_TELEGRAM_BOT_TOKEN", "88:from-the-environment")
    monkeypatch.setenv("CLAWMINI_TELEGRAM_DEBOUNCE_MS", "0")
    monkeypatch.setenv("CLAWMINI_TELEGRAM_CHAT_ID", "")
    config = load(hub, GOOD | {"chatId": "work"})

    assert config.bot_token.get_secret_value() == "88:from-the-environment"
    assert (config.debounce_ms, config.chat_id) == (0, "work")


@pytest.mark.parametrize("content", [{}, {"botToken": "YOUR_TOKEN", "authorizedUserId": "YOUR_ID"}])
def test_no_token_or_a_placeholder_is_not_configured(hub, content):
    assert load(hub, content) is None


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"authorizedUserId": None}, "nobody is let in"),
        ({"authorizedUserId": "@me"}, "numeric user id"),
        ({"bot_token": TOKEN}, 'did you mean "botToken"'),
        ({"botToken": f"{TOKEN}\u200b"}, "invisible character"),
        ({"chatId": "../up"}, "chatId"),
        ({"debounceMs": -1}, "debounceMs"),
        ({"apiBaseUrl": "localhost:8081"}, "whole address"),
        ({"proxy": "http://127.0.0.1:port"}, "proxy"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_without_the_token(hub, changes, named):
    with pytest.raises(Invalid) as refusal:
        load(hub, GOOD | changes)

    assert named in str(refusal.value) and "config.json" in str(refusal.value) and TOKEN not in str(refusal.value)


async def test_doctor_logs_in_and_leaves_waiting_messages_alone(telegram):
    async def faults():
        return [finding.fault for finding in [found async for found in check(telegram.hub.workspace)]]

    telegram.dm("waiting")
    assert await faults() == [False] and len(telegram.app.pending) == 1
    telegram.configure(botToken="1:wrong-token")
    assert await faults() == [True]
    telegram.configure(botToken="YOUR_TOKEN")
    assert await faults() == []
