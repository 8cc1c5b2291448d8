"""A strict loopback Discord: REST v10 and the gateway, with DMs and one server."""

from tests.emulators.discord.objects import BOT_ID
from tests.emulators.discord.users import FakeDiscord

__all__ = ["BOT_ID", "FakeDiscord"]
