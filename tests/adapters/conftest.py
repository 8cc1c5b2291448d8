import socket

import pytest

from tests.adapters.matrix import synapse
from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.hub.drivers.isolation import loopback_only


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


@pytest.fixture(scope="session")
def matrix_owner(tmp_path_factory):
    """One homeserver and one owner for all tests. Each test has a bot account of its own."""
    folder = tmp_path_factory.mktemp("matrix")
    with loopback_only(), synapse.homeserver(folder):
        synapse.register("owner")
        with synapse.session(folder, "owner") as client:
            yield client
