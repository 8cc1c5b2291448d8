"""Claude Code's progress and approvals, as the page shows them."""

import pytest
from playwright.sync_api import expect

from tests.adapters.web.browser import choose, chromium, ready, say
from tests.adapters.web.site import Site
from tests.hub.drivers.test_end_to_end import CLIS, add, model  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.real_cli


def test_a_command_is_approved_and_shows_while_it_runs(hub, add):
    claude = CLIS["claude"]
    add("me", claude)
    hub.configure(chats={"defaultAgent": "me"})
    with Site(hub) as site, chromium() as browser:  # both inside the network namespace
        page = browser.new_page()
        page.goto(site.link)
        ready(page)
        say(page, claude.run("touch made.txt; until [ -e go ]; do sleep 0.1; done"))
        expect(page.locator(".asking")).to_contain_text("touch made.txt")
        choose(page, "Allow")
        expect(page.locator("#turn .tool")).to_contain_text("touch made.txt")
        page.get_by_role("link", name="Timeline").click()
        expect(page.locator(".timeline")).to_contain_text("Allowed.")
        (hub.root / "me/go").touch()
        expect(page.locator(".timeline .good")).to_contain_text("touch made.txt")
        assert (hub.root / "me/made.txt").exists()
