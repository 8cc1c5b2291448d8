import pytest

from tests.adapters.web.site import Site


@pytest.fixture
def site(hub):
    """A running hub with the web page on."""
    with Site(hub) as started:
        yield started
