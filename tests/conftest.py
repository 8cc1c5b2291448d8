import os

import pytest

from tests.harness import Hub
from tests.slow import is_slow


@pytest.fixture
def bare_hub(tmp_path):
    """An empty folder where a workspace could be. The test fails if a hub there logs a traceback."""
    hub = Hub(tmp_path)
    yield hub
    hub.close()
    assert "Traceback" not in hub.log, hub.log


@pytest.fixture
def hub(bare_hub):
    """A new workspace with the echo agent. Its hub is not running yet."""
    return bare_hub.init()


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if is_slow(item.nodeid):
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr[-1]}"
    return report
