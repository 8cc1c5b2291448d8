import os
import re

import pytest
import segno
from playwright.sync_api import expect

from tests.adapters.web.browser import CHROMIUM, chromium
from tests.adapters.web.site import history
from tests.harness import PATIENCE, until

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="there is no Chromium on PATH")
expect.set_options(timeout=PATIENCE * 1000)
BELOW = "view => view.scrollHeight - view.scrollTop - view.clientHeight"


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "CI must install Chromium"
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, site):
    """Logged in. The test fails on a script's error, a breach of the content policy, or a request to anywhere else."""
    context = browser.new_context(base_url=site.url, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(PATIENCE * 1000)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith((site.url, "data:")) or faults.append(request.url))
    page.goto(site.link)
    ready(page)
    yield page
    context.close()
    assert not faults


def ready(page):
    expect(page.locator("#message")).to_be_focused()


def say(page, text):
    page.locator("#message").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_have_value("")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.mark.parametrize("lost", ["cookie", "key"])
def test_logging_in_by_the_form_leads_to_the_page_that_was_asked_for(page, site, lost):
    site.seed("foo", history(2))
    page.context.clear_cookies() if lost == "cookie" else page.evaluate("localStorage.clear()")
    page.goto("/chats/foo")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this workspace's")
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.url}/chats/foo")
    expect(page.locator("#chats [aria-current=page]")).to_have_text("foo")
    assert page.evaluate("document.cookie") == ""


def test_an_answer_is_markdown_with_code_to_copy_and_details_to_unfold(page):
    say(page, "**Bold**\n```py\ndef f(): return '<b>'\n```")
    answer = page.locator(".answer")
    expect(answer.locator("strong")).to_have_text("Bold")
    expect(page.locator(".user .body")).to_contain_text("**Bold**")
    expect(page.locator("#announcer")).to_contain_text("Agent: Bold")
    button(page, "Copy code").click()
    expect(button(page, "Copy code")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "def f(): return '<b>'"
    answer.get_by_text("Details").click()
    expect(answer.get_by_text('cat "$CLAW_MESSAGE_FILE"')).to_be_visible()


def test_a_failure_stands_out_and_can_be_retried(page, site):
    site.hub.agent("echo no disk >&2; exit 3")
    say(page, "hi")
    expect(page.locator(".failed .body")).to_contain_text(re.compile("3.*no disk", re.S))
    site.hub.agent("echo better")
    button(page, "Retry").click()
    expect(page.locator(".answer .body")).to_have_text("better")


def test_text_and_tools_show_as_they_come_and_stop_ends_the_turn(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    say(page, "say first\nawait go\ntool Bash: make test\nsay second\nawait never")
    expect(page.locator("#turn .prose")).to_have_text("first")
    expect(page.get_by_role("link", name="default working")).to_be_visible()
    (site.hub.root / "go").touch()
    expect(page.locator("#turn .progress")).to_contain_text(re.compile("make test.*first second", re.S))
    button(page, "Stop").click()
    site.hub.wait_for(outcome="stopped")
    expect(page.locator("#turn")).to_be_hidden()
    expect(page.locator("#chats .pulse")).to_have_count(0)


@pytest.mark.parametrize(("label", "answer"), [("Allow", "allowed"), ("Deny", "denied")])
def test_a_request_shows_whole_and_takes_one_answer(page, site, label, answer):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    say(page, f"permit echo {'x' * 20_000}; rm last")
    expect(page.locator(".asking code").last).to_contain_text("rm last")
    page.reload()
    ready(page)
    button(page, label).click()
    expect(page.locator(".answer .body")).to_have_text(answer)
    expect(button(page, label)).to_have_count(0)
    page.reload()
    expect(button(page, label)).to_have_count(0)


def test_after_a_lost_connection_nothing_is_missing_or_repeated_and_no_message_is_lost(page, site):
    say(page, "one")
    expect(page.locator(".answer")).to_have_count(1)
    site.hub.kill()
    expect(page.locator("#offline")).to_contain_text("Reconnecting")
    page.locator("#message").fill("three")
    page.keyboard.press("Enter")
    expect(page.locator("#composer [role=alert]")).to_contain_text("Not sent")
    expect(page.locator("#message")).to_have_value("three")
    site.start_again(port=0)  # out of the page's reach
    site.hub.send("two")
    site.hub.stop()
    site.start_again()
    expect(page.locator("#offline")).to_be_empty()
    page.keyboard.press("Enter")
    expect(page.locator(".user .body, .answer .body")).to_have_text(["one", "one", "two", "two", "three", "three"])


def test_sending_again_after_a_lost_acknowledgement_stores_one_message(page, site):
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    page.locator("#message").fill("once")
    page.keyboard.press("Enter")
    expect(page.locator("#composer [role=alert]")).to_contain_text("Not sent")
    say(page, "once")
    assert len(site.hub.records(role="user")) == 1


def test_it_follows_the_bottom_until_scrolled_up_and_loads_older_messages(page, site):
    site.seed("long", history(100))
    page.goto("/chats/long")
    ready(page)
    view = page.locator("#conversation")
    site.hub.send("new", chat="long")
    expect(page.locator(".answer").last).to_contain_text("new")
    until(lambda: view.evaluate(BELOW) < 2)
    view.evaluate("view => view.scrollTop = 0")
    expect(page.locator(".record")).to_have_count(82)
    expect(page.get_by_text("record 60", exact=True)).to_be_in_viewport()
    site.hub.send("newer", chat="long")
    expect(page.locator(".record")).to_have_count(84)
    expect(page.get_by_text("record 60", exact=True)).to_be_in_viewport()
    view.evaluate("view => view.scrollTop = 0")
    expect(page.locator(".record .body")).to_have_text(
        [f"record {n}" for n in range(100)] + ["new"] * 2 + ["newer"] * 2
    )
    button(page, "Latest").click()
    until(lambda: view.evaluate(BELOW) < 2)


@pytest.mark.parametrize("lines", [5000, 150_000])
def test_a_long_answer_shows_its_start_and_then_all(page, site, lines):
    site.hub.agent(f"seq {lines}; echo '<b>'")
    say(page, "count")
    page.get_by_role("button", name=re.compile("Show all .* characters")).click()
    expect(page.locator(".answer .body")).to_contain_text(f"{lines - 1} {lines} <b>")


def test_what_an_agent_writes_is_inert(page):
    say(
        page,
        '<img src=x onerror="window.ran=1"> <svg onload="window.ran=1"></svg> <script>window.ran=1</script>\n'
        "[click](javascript:window.ran=1) ![pixel](https://tracker.invalid/p.png)",
    )
    expect(page.locator(".answer .body")).to_contain_text('<img src=x onerror="window.ran=1">')
    assert page.locator("#log .body :is(img, svg, script, [href^=javascript])").count() == 0
    assert page.evaluate("window.ran") is None
    other = page.context.new_page()
    other.goto("/agents")
    with pytest.raises(Exception, match="Content Security Policy"):
        other.add_script_tag(content="window.ran = 1")


def test_files_are_attached_and_an_image_shows(page, site, tmp_path):
    segno.make("picture").save(tmp_path / "shot.png")
    for name in ("page.html", "wrong.txt"):
        (tmp_path / name).write_text("<script>window.ran=1</script>")
    page.locator("#picker").set_input_files([tmp_path / name for name in ("shot.png", "page.html", "wrong.txt")])
    button(page, "Remove wrong.txt").click()
    say(page, "two\nfiles")
    until(lambda: page.get_by_alt_text("shot.png").evaluate("image => image.naturalWidth"))
    with page.expect_download() as download:
        page.locator(".user").get_by_role("link", name="page.html").click()
    assert download.value.path().read_text() == "<script>window.ran=1</script>"
    _, uploaded = site.hub.wait_for(content="two\nfiles")["files"]
    page.goto(f"/chats/default/{uploaded['path']}")
    expect(page.locator("body")).to_contain_text("not a page")


def test_commands_are_offered_and_chosen_by_keyboard(page):
    page.keyboard.type("/sta")
    expect(page.get_by_role("option", selected=True)).to_contain_text("/status")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".notice .body")).to_contain_text("Session")


def test_an_agent_is_created_edited_given_a_chat_and_deleted(page, site):
    page.get_by_role("link", name="Agents").click()
    page.wait_for_url("/agents")
    page.get_by_label("Agent name").fill("my agent")
    page.get_by_label("Environment").fill("KEY=hush\nOLD=1")
    page.get_by_text("Shell commands").click()
    page.get_by_label("Start a session").fill("echo $KEY $OLD $NEW")
    button(page, "Create agent").click()
    expect(page.get_by_label("Agent name")).to_have_accessible_description(re.compile("Use 1 to 128 letters"))
    expect(page.get_by_label("Agent name")).to_be_focused()
    page.get_by_label("Agent name").fill("mine")
    button(page, "Create agent").click()

    page.get_by_role("link", name="Edit mine").click()
    page.wait_for_url("/agents/mine")
    expect(page.get_by_label("Environment")).to_have_value("KEY=********\nOLD=********\n")
    page.get_by_label("Environment").fill('KEY=********\nNEW="a b"')
    page.get_by_label("Sandbox").select_option("Off")
    button(page, "Save").click()
    page.wait_for_url("/agents")
    assert site.hub.read("agents/mine/settings.json")["sandbox"] is False

    button(page, "New chat").click()
    page.get_by_label("Name", exact=True).fill("work")
    page.get_by_label("Agent", exact=True).select_option("mine")
    button(page, "Create chat").click()
    ready(page)
    say(page, "hi")
    expect(page.locator(".answer .body")).to_have_text("hush a b")

    page.goto("/agents")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete mine").click()
    expect(button(page, "Delete mine")).to_have_count(0)


def test_a_chats_settings_hold_its_agent_and_jobs(page, site):
    site.hub.agent("echo", "coder")
    page.get_by_role("link", name="Chat settings").click()
    page.wait_for_url("**/settings")
    page.get_by_label("Who answers").select_option("coder")
    button(page, "Save").click()
    expect(page.get_by_text("Saved")).to_be_visible()
    assert site.hub.read("chats/default/settings.json")["defaultAgent"] == "coder"
    page.get_by_label("Job name").fill("morning")
    page.get_by_label("Runs").select_option("cron")
    page.get_by_label("When").fill("at seven")
    page.get_by_label("Message for the agent").fill("news")
    button(page, "Add job").click()
    expect(page.get_by_label("When")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("When").fill("0 7 * * *")
    button(page, "Add job").click()
    expect(page.get_by_role("list", name="Jobs")).to_contain_text(re.compile("morning.*Next run.*7:00", re.S))


def test_search_leads_to_the_message(page, site):
    site.hub.send("the Café opens <b>late</b>")
    for n in range(25):
        site.hub.send(f"filler {n}")
    until(lambda: "opens" in site.api.get("/search?q=cafe").text)
    page.get_by_role("searchbox").fill("cafe opens")
    page.keyboard.press("Enter")
    results = page.get_by_role("list", name="Results")
    expect(results).to_contain_text("opens <b>late</b>")
    results.get_by_role("link").first.click()
    expect(page.locator(".found")).to_contain_text("Café")
    expect(page.locator(".found")).to_be_in_viewport()
    page.get_by_role("link", name="Later messages").click()
    expect(page.locator(".answer").last).to_contain_text("filler 24")


def test_status_shows_runs_and_use(page, site):
    site.hub.send("hi")
    page.get_by_role("link", name="Status").click()
    expect(page.locator(".chart rect")).to_have_count(1)
    site.hub.agent("sleep 600")
    site.hub.post("work", chat="slow")
    expect(page.get_by_role("main").get_by_role("link", name="slow")).to_be_visible()
    expect(page.get_by_role("link", name="slow working")).to_be_visible()


def test_more_tabs_than_a_browser_has_connections_all_stay_live(page):
    tabs = [page.context.new_page() for _ in range(8)]
    for tab in tabs:
        tab.goto("/")
    say(page, "to all")
    for tab in tabs:
        expect(tab.locator(".answer .body")).to_have_text("to all")


def test_every_page_fits_a_phone_and_names_its_controls(page, site):
    site.hub.send(f"{'long' * 100}\n\n| a | b |\n|-|-|\n| {'wide' * 50} | 2 |\n\n```\n{'code ' * 100}\n```")
    page.set_viewport_size({"width": 340, "height": 640})
    for path in ("/", "/chats/default/settings", "/agents", "/agents/plan", "/status", "/search?q=code", "/none"):
        page.goto(path)
        assert page.locator("main .scroll").evaluate("view => view.scrollWidth <= view.clientWidth"), path
        unnamed = re.findall(
            r"- (?:button|link|textbox|combobox|searchbox)(?! \").*", page.locator("body").aria_snapshot()
        )
        assert not unnamed, path
    expect(page.get_by_role("link", name="Agents")).to_be_hidden()
    button(page, "Chats and pages").click()
    page.get_by_role("link", name="default").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("default")


def test_the_tap_that_closes_the_drawer_presses_nothing_under_it(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    page.set_viewport_size({"width": 390, "height": 700})
    say(page, "await never")
    expect(button(page, "Stop")).to_be_visible()
    stop = button(page, "Stop").bounding_box()
    button(page, "Chats and pages").click()
    expect(page.locator("#conversation")).to_have_attribute("inert", "")
    page.mouse.click(stop["x"] + stop["width"] / 2, stop["y"] + stop["height"] / 2)
    expect(page.locator("#conversation")).not_to_have_attribute("inert", "")
    say(page, "say next")
    assert not site.hub.records(content="/stop")
