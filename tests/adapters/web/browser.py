"""The system's Chromium, talking to nothing but the hub."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.harness import until

BELOW = "view => view.scrollHeight - view.scrollTop - view.clientHeight"
PRESS_UNLESS_HELD = """(button) => {
  if (button.ariaDisabled || !button.isConnected) return false;
  button.click();
  return true;
}"""
PHONE = {"width": 390, "height": 700}
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


def ready(page):
    expect(page.locator("#message")).to_be_focused()


def say(page, text):
    page.locator("#message").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_have_value("")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, name):
    """Press a request's button. The page could hold it again between Playwright's own check and click."""
    until(lambda: button(page, name).evaluate(PRESS_UNLESS_HELD), f"{name} to take a tap")
