import socket

import pytest

from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram


@pytest.fixture
async def telegram(hub):
    """A hub with a Telegram bot, not started yet."""
    async with FakeTelegram() as app:
        yield Bot(hub, app)
        hub.close()
    assert app.token not in hub.log


@pytest.fixture
def deaf():
    """An address at which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"
