import pytest

from tests.emulators.internet import made_up_hosts
from tests.hub.drivers.isolation import loopback_only
from tests.hub.sandbox.box import Box


@pytest.fixture
def box(tmp_path):
    with Box(tmp_path) as box:
        yield box


@pytest.fixture
def internet(tmp_path):
    with loopback_only(), made_up_hosts(tmp_path):
        yield
