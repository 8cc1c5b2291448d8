"""A strict loopback Telegram Bot API."""

from tests.emulators.telegram.api import BOT
from tests.emulators.telegram.users import FakeTelegram

__all__ = ["BOT", "FakeTelegram"]
