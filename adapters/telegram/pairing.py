"""Pairing on Telegram: whoever sends the bot a one-time code becomes its owner."""

import asyncio
import secrets

from telegram import Bot, Update, User

from adapters.core.config import AdapterConfig
from adapters.core.errors import TryAgain
from adapters.pairing_steps import Pairing, check_owner, say, show_link, welcome
from adapters.telegram.client import open_bot, translated
from adapters.telegram.platform import POLL_SECONDS, Telegram
from adapters.telegram.reading import UPDATE_KINDS
from adapters.telegram.service import TelegramConfig
from hub.api import Workspace

WHERE = "In Telegram, send /newbot to @BotFather (https://t.me/BotFather). It answers with a token."
TOPIC_FOR_EACH_MESSAGE = (
    "This bot lets users create topics, so Telegram opens a new one for each message that you type in the main view, "
    "and each topic is a chat of its own. To keep one conversation, write inside a topic, or stop users from creating "
    "topics in the bot's Threaded Mode settings at @BotFather."
)


def pair(
    workspace: Workspace, token: str | None = None, yes: bool = False, owner: str | None = None, chat: str | None = None
) -> str:
    owner = owner and check_owner(owner)
    pairing = Pairing(workspace, "telegram", TelegramConfig, chat)
    bot = pairing.log_in(token, WHERE, _identify)
    say(f"The token belongs to @{bot.username}.")
    if bot.has_topics_enabled and bot.allows_users_to_create_topics:
        say(TOPIC_FOR_EACH_MESSAGE)
    is_same_bot = pairing.old_token.startswith(f"{bot.id}:")
    chat = pairing.save(owner or pairing.owner_by_code(is_same_bot, lambda: _sender_of_code(pairing.config)))
    welcome(Telegram(pairing.config))
    return chat


async def _identify(config: AdapterConfig) -> User:
    async with open_bot(config) as bot:
        return bot.bot


async def _sender_of_code(config: AdapterConfig) -> str:
    code = secrets.token_hex(8)
    async with open_bot(config) as bot:
        link = f"https://t.me/{bot.username}?start={code}"
        show_link(f"Open this link and press Start, or send the bot {code}. Whoever does becomes its owner.", link)
        offset = None
        while True:
            for update in await _poll(bot, offset, POLL_SECONDS):
                offset = update.update_id + 1
                if user := _who_sent(code, update):
                    await _poll(bot, offset, 0)  # confirms it, so that the code never reaches an agent
                    say(f"The owner is {user.full_name!r} (user {user.id}).")
                    return str(user.id)


async def _poll(bot: Bot, offset: int | None, seconds: int) -> tuple[Update, ...]:
    told = ""
    while True:
        try:
            with translated(bot.token):
                return await bot.get_updates(offset, timeout=seconds, allowed_updates=UPDATE_KINDS)
        except TryAgain as fault:
            if told != str(fault):
                told = str(fault)
                say(f"{told}. Still trying.")
            await asyncio.sleep(fault.after or 2)


def _who_sent(code: str, update: Update) -> User | None:
    message = update.message
    if not message or message.chat.type != message.chat.PRIVATE:
        return None
    return message.from_user if code in (message.text or "").lower() else None
