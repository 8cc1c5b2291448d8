import pytest

from tests.adapters.contract.conftest import probed  # noqa: F401
from tests.adapters.matrix import synapse
from tests.adapters.matrix.app import RealMatrix
from tests.adapters.rig import Bot
from tests.hub.drivers.isolation import loopback_only


@pytest.fixture(scope="session")
def owner(tmp_path_factory):
    """One homeserver and one owner for all tests. Each test has a bot account of its own."""
    folder = tmp_path_factory.mktemp("matrix")
    with loopback_only(), synapse.homeserver(folder), synapse.owners_client(folder) as client:
        yield client


@pytest.fixture
async def bot(owner, hub):
    """Not started yet. The owner's first message opens an encrypted DM."""
    async with RealMatrix(owner) as app:
        yield Bot(hub, app)
        hub.close()
    assert app.token not in hub.log
