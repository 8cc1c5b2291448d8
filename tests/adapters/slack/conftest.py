import pytest

from tests.adapters.rig import Bot
from tests.emulators.slack import FakeSlack


@pytest.fixture
async def app():
    async with FakeSlack() as app:
        yield app


@pytest.fixture
def bot(hub, app):
    """Not started yet."""
    yield Bot(hub, app)
    hub.close()
    assert app.token not in hub.log
    assert app.app_token not in hub.log
