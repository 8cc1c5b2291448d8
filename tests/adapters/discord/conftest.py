import pytest

from tests.adapters.rig import Bot
from tests.emulators.discord import FakeDiscord


@pytest.fixture
async def bot(hub):
    """Not started yet."""
    async with FakeDiscord() as app:
        yield Bot(hub, app)
        hub.close()
    assert app.token not in hub.log
