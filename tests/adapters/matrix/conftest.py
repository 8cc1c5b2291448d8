import pytest

from tests.adapters.matrix.app import RealMatrix
from tests.adapters.rig import Bot
from tests.emulators.events import until


@pytest.fixture
def owner(matrix_owner):
    return matrix_owner


@pytest.fixture
async def bot(owner, hub):
    """Not started yet."""
    async with RealMatrix(owner, hub) as app:
        yield Bot(hub, app)
        hub.close()
    assert app.token not in hub.log


@pytest.fixture
async def talking(bot):
    """Started, and with a DM in which one message has been answered."""
    await bot.start()
    await bot.quiet()
    await until(lambda: bot.app.of_kind("reaction"))
    return bot
