import os

import pytest
from playwright.sync_api import expect

from tests.adapters.web.browser import CHROMIUM, chromium, ready
from tests.adapters.web.site import Site
from tests.harness import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
def site(hub):
    """A running hub with the web page on."""
    with Site(hub) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no async test can."""
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("there is no Chromium on PATH")
    assert CHROMIUM, "CI must install Chromium"
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, site):
    """Logged in. The test fails on a script's error, a breach of the content policy, or a request to anywhere else."""
    context = browser.new_context(base_url=site.url, permissions=["clipboard-read", "clipboard-write", "notifications"])
    context.set_default_timeout(PATIENCE * 1000)
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith((site.url, "data:")) or faults.append(request.url))
    page.goto(site.link)
    ready(page)
    yield page
    context.close()
    assert not faults
