"""Walks all screens: each fits a phone, passes axe, and can be used by keyboard alone."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import needs
from tests.adapters.web.browser import PHONE, button

AXE = Path(__file__).parents[3] / ".cache/web-tools/node_modules/axe-core/axe.min.js"
DESKTOP = {"width": 1280, "height": 800}
VIOLATIONS = """async () => (await axe.run()).violations.map(({ id, nodes }) => [id, nodes[0].html])"""
EDIT = "sed -i 's/return 1/return 2/' app.py; echo edited"
# The arrow keys reach a diff's lines, which another test tries.
WATCH_FOCUS = """() => {
  const within = document.querySelector("dialog[open]") ?? document;
  const controls = within.querySelectorAll("a, button:not(.number), input, select, textarea, summary");
  window.unreached = new Set([...controls].filter((each) => each.checkVisibility()));
  document.onkeyup = () => {
    const focused = document.activeElement;
    const { left, right, top, bottom } = focused.getBoundingClientRect();
    const isInView = right > 0 && left < innerWidth && bottom > 0 && top < innerHeight;
    const isMarked = focused.id === "message" || getComputedStyle(focused).outlineStyle !== "none";
    if (isInView && isMarked) unreached.delete(focused);
  };
  return unreached.size;
}"""


def fill(site):
    site.hub.agent(EDIT, "coder")
    (site.repository("projects/api") / "app.py").write_text('def f():\n    """The answer."""\n    return 1\n')
    site.repository("projects/website")
    site.hub.send("/project api", chat="start", agent="coder")
    site.hub.send("edit the code", chat="api")
    for command in ("/branch fix", "/mode allow example.org", "/hooks add ci Look into it", "/memory add Likes tea"):
        site.hub.send(command, chat="api")
    site.hub.send("/new and again", chat="api")
    site.hub.send(f"{'long' * 40}\n\n| a | b |\n|-|-|\n| {'wide' * 30} | 2 |\n\n```py\n{'code = 1; ' * 30}\n```")
    job = {"id": "tea", "message": "Make tea", "check": "true", "schedule": {"every": "2h"}}
    site.api.post("/api/chats/default/cron", json=job)
    site.hub.configure(defaultAgent={"driver": "scripted"})
    site.hub.post("permit make deploy")
    site.hub.wait_for(source="approval")


def screens(page, site):
    """Shows each kind of page and dialog in turn, and gives its name."""
    turn, *_ = re.findall('href="(/chats/api/turns/.*?)"', site.api.get("/chats/api").text)
    paths = ["/chats/default", "/chats/api", "/chats/default/settings", "/chats/default/jobs/tea", turn]
    paths += ["/chats/api/changes", "/chats/api/manage", "/chats/api/manage/memories"]
    paths += ["/overview", "/agents", "/agents/plan", "/status", "/search?q=code", "/none"]
    for path in paths:
        page.goto(path)
        expect(page).to_have_title(re.compile("Needs you"))
        expect(page.locator(".diff[open] > .first, .loading, [aria-disabled]")).to_have_count(0)
        yield path
        if path.endswith("/changes"):
            page.locator(".number[tabindex='0']").press("Enter")
            yield "a comment"
        if path.endswith("/manage"):
            button(page, "Merge…: fix").click()
            expect(button(page, "Remove the worktree")).to_be_enabled()
            expect(page.locator("[aria-disabled]")).to_have_count(0)
            button(page, "Make a branch…").press("Enter")
            yield "an answer and a form"
    page.locator("[data-opens]").dispatch_event("click")
    yield "a new chat"
    page.goto("/?token=wrong")
    yield "logging in"


def unreached_by_tab(page):
    for _ in range(2 * page.evaluate(WATCH_FOCUS) + 10):  # what scrolls is a stop too
        page.keyboard.press("Tab")
        if not page.evaluate("unreached.size"):
            break
    return page.evaluate("[...unreached].map((each) => each.outerHTML)")


def refuse_refresh(route):
    """So that no part of a page is replaced while it is being checked."""
    if "text/html" in route.request.headers.get("accept", ""):
        route.continue_()
    else:
        route.abort()


@needs.git
@pytest.mark.timeout(600)  # it runs axe 36 times
@pytest.mark.skipif(not AXE.exists(), reason="axe is not installed; `make lint` does that")
def test_every_screen_fits_a_phone_passes_axe_and_works_by_keyboard(page, site):
    fill(site)
    faults = {}
    page.route(re.compile("/(overview|status)$"), refuse_refresh)
    for screen in screens(page, site):
        page.route("**/rows?*", refuse_refresh)
        page.evaluate(AXE.read_text())
        for size, scheme in [(DESKTOP, "dark"), (PHONE | {"width": 340}, "light")]:
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            faults[screen, scheme, "axe"] = page.evaluate(VIOLATIONS)
        too_wide = "views => views.filter((view) => view.scrollWidth > view.clientWidth).length"
        faults[screen, "too wide"] = page.locator("html, .top, .scroll").evaluate_all(too_wide)
        page.set_viewport_size(DESKTOP)
        faults[screen, "keyboard"] = unreached_by_tab(page)
        page.unroute("**/rows?*")
    assert {check: found for check, found in faults.items() if found} == {}


def test_a_narrow_windows_menus_work_by_keyboard(page):
    page.set_viewport_size(PHONE)
    expect(page.get_by_role("link", name="Manage")).to_be_hidden()
    button(page, "More about this chat").press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Manage default")
    expect(page.get_by_role("link", name="Agents")).to_be_hidden()
    button(page, "Chats and pages").press("Enter")
    page.get_by_role("link", name="default").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("default")
