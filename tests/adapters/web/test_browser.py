"""Logging in, and the conversation."""

import re

import pytest
import segno
from playwright.sync_api import expect

from tests.adapters.web.browser import BELOW, PHONE, button, choose, ready, say
from tests.adapters.web.site import history
from tests.harness import until

TAP_THE_NEXT_REQUEST = """() => new MutationObserver((changes) => {
  for (const node of changes.flatMap((change) => [...change.addedNodes])) {
    if (!node.matches?.(".asking")) continue;
    node.querySelector("[data-command]").click();
    window.tapped = true;
  }
}).observe(document.querySelector("#log"), { childList: true })"""


@pytest.mark.parametrize("lost", ["cookie", "key"])
def test_logging_in_by_the_form_leads_to_the_page_that_was_asked_for(page, site, lost):
    site.seed("foo", history(2))
    page.context.clear_cookies() if lost == "cookie" else page.evaluate("localStorage.clear()")
    page.goto("/chats/foo")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this workspace's")
    page.get_by_label("Token").fill(site.token if lost == "cookie" else site.link)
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
    expect(page.locator("#turn")).to_contain_text(re.compile("make test.*first second", re.S))
    button(page, "Stop").click()
    site.hub.wait_for(outcome="stopped")
    expect(page.locator("#doing")).to_be_hidden()
    expect(page.locator("#chats .pulse")).to_have_count(0)


@pytest.mark.parametrize(
    ("label", "state"), [("Allow", "Allowed"), ("Deny", "Denied"), ("Stop", "The agent no longer waits")]
)
def test_a_request_shows_whole_takes_one_answer_and_then_shows_its_final_state(page, site, label, state):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    say(page, f"permit echo {'x' * 20_000}; rm last")
    expect(page.locator(".asking code").last).to_contain_text("rm last")
    page.reload()
    ready(page)
    choose(page, label)
    for _ in range(2):
        expect(page.locator(".final-state")).to_contain_text(state)
        expect(page.locator(".pressed .body")).to_have_text(label)
        expect(button(page, "Allow")).to_have_count(0)
        page.reload()


def test_on_a_phone_requests_stay_in_view_ignore_a_second_tap_and_the_page_follows(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    page.set_viewport_size(PHONE)
    say(page, f"say {'word ' * 400}\npermit first\npermit second")
    expect(button(page, "Allow")).to_be_in_viewport()
    expect(button(page, "Stop")).to_be_in_viewport()
    page.evaluate(TAP_THE_NEXT_REQUEST)
    choose(page, "Allow")
    expect(page.locator(".asking")).to_contain_text("second")
    expect(button(page, "Deny")).to_be_in_viewport()
    choose(page, "Deny")
    expect(page.locator(".answer .body")).to_contain_text("allowed denied")
    assert page.evaluate("window.tapped")
    until(lambda: page.locator("#conversation").evaluate(BELOW) < 2)
    expect(button(page, "Latest")).to_be_hidden()

    say(page, "permit third")
    expect(button(page, "Allow")).to_be_in_viewport()
    page.locator("#conversation").evaluate("view => view.scrollTop = 0")
    button(page, "Show the request").click()
    expect(button(page, "Allow")).to_be_in_viewport()


def test_a_question_with_several_answers_shows_its_ticks(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    say(page, "choose tea,milk,jam")
    choose(page, "tea")
    choose(page, "jam")
    ticked = page.locator(".asking").get_by_role("button", pressed=True)
    expect(ticked).to_have_text(["tea", "jam"])
    page.reload()
    expect(ticked).to_have_text(["tea", "jam"])
    choose(page, "Done")
    expect(page.locator(".final-state")).to_have_text("You chose: tea, jam")


def test_after_an_outage_nothing_is_missing_or_repeated_and_no_message_is_lost(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    say(page, "permit one")
    expect(page.locator(".asking")).to_have_count(1)
    site.hub.kill()
    site.hub.agent("echo ok")
    expect(page.locator("#offline")).to_contain_text("Reconnecting")
    say(page, "three")
    expect(page.locator(".pending")).to_contain_text("Can't reach the hub")
    site.start_again(port=0)  # out of the page's reach
    site.hub.send("two")
    site.hub.stop()
    site.start_again()
    expect(page.locator("#log .user .body")).to_have_text(["permit one", "two", "three"])
    expect(page.locator(".final-state")).to_have_text("This request ended when the hub stopped.")
    expect(page.locator(".pending")).to_have_count(0)


def test_a_message_whose_acknowledgement_is_lost_is_stored_once_and_can_be_typed_again(page, site):
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    say(page, "once")
    expect(page.locator(".answer")).to_have_count(1)
    expect(page.locator(".pending")).to_have_count(0)
    page.reload()
    ready(page)
    expect(page.locator("#message")).to_have_value("")
    say(page, "once")
    expect(page.locator(".answer")).to_have_count(2)
    assert len(site.hub.records(role="user")) == 2


def test_waiting_messages_the_draft_and_its_files_outlast_the_tab(page, site):
    page.route("**/messages", lambda route: route.abort())
    page.keyboard.type("one\ntwo\nthree")
    page.locator("#picker").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"kept"})
    expect(page.locator(".pending .body")).to_have_text(["one", "two"])
    expect(page.locator("#message")).to_have_value("three")
    expect(button(page, "Remove a.txt")).to_be_visible()
    other = page.context.new_page()
    page.close()
    other.goto("/")
    expect(other.locator("#log .user .body")).to_have_text(["one", "two"])
    expect(other.locator("#message")).to_have_value("three")
    button(other, "Send").click()
    [file] = site.hub.wait_for(content="three")["files"]
    assert (site.hub.home / "chats/default" / file["path"]).read_text() == "kept"


def test_a_refused_message_says_why_and_goes_back_into_the_box(page):
    page.route("**/messages", lambda route: route.fulfill(status=413, json={"error": "Too much."}), times=1)
    say(page, "first")
    say(page, "second")
    expect(page.locator(".answer .body")).to_have_text("second")
    expect(page.locator(".pending")).to_contain_text("Not sent. Too much.")
    button(page, "Edit").click()
    expect(page.locator("#message")).to_have_value("first")


@pytest.mark.parametrize("held", ["in the box", "in transit", "in the outbox"])
def test_a_yes_that_is_held_up_does_not_answer_a_newer_request(page, site, held):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    say(page, "permit first\npermit second")
    expect(page.locator(".asking")).to_contain_text("first")
    routes = []
    page.route("**/messages", lambda route: routes.append(route))
    page.keyboard.type("yes")
    if held != "in the box":
        page.keyboard.press("Enter")
    site.hub.send("/deny")
    expect(page.locator(".asking")).to_contain_text("second")
    page.keyboard.press("Enter")
    until(lambda: page.title() and routes)  # Playwright hands a route over only during a call
    if held == "in the outbox":
        routes.pop().fulfill(status=500, json={"error": "No room."})
        button(page, "Send again").click()
        until(lambda: page.title() and routes)
    routes.pop().continue_()
    site.hub.wait_for(content="yes")
    page.unroute("**/messages")
    say(page, "no")
    expect(page.locator(".answer .body").first).to_have_text("denied denied")


def test_a_typed_yes_answers_the_request_that_is_showing(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    say(page, "permit make")
    expect(page.locator(".asking")).to_have_count(1)
    say(page, "yes")
    expect(page.locator(".answer .body")).to_have_text("allowed")


def test_many_files_leave_send_in_reach_and_a_folder_is_named_as_one(page, tmp_path):
    page.set_viewport_size(PHONE)
    photos = [{"name": f"holiday photo number {n}.jpg", "mimeType": "image/jpeg", "buffer": b"x"} for n in range(21)]
    page.locator("#picker").set_input_files(photos)
    expect(page.locator("#attached button")).to_have_count(20)
    expect(page.locator("#composer [role=alert]")).to_contain_text("takes 20 files")
    expect(button(page, "Send")).to_be_in_viewport(ratio=1)
    session = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 200, "data": dragged})
    expect(page.locator("#composer [role=alert]")).to_contain_text("is a folder")


def test_arabic_runs_from_the_right_and_a_long_agent_name_leaves_the_title(page, site):
    site.hub.agent("echo مرحبا بالعالم", "a" * 36)
    site.api.put("/api/chats/default/agent", json={"agent": "a" * 36})
    page.set_viewport_size(PHONE)
    say(page, "hi")
    expect(page.locator(".answer .body")).to_have_css("direction", "rtl")
    expect(page.locator("#agent")).to_have_text("a" * 36)
    assert page.locator("h1").evaluate("title => title.scrollWidth <= title.clientWidth")
    expect(button(page, "More about this chat")).to_be_in_viewport(ratio=1)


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


def test_more_tabs_than_a_browser_has_connections_all_stay_live(page):
    tabs = [page.context.new_page() for _ in range(8)]
    for tab in tabs:
        tab.goto("/")
    say(page, "to all")
    for tab in tabs:
        expect(tab.locator(".answer .body")).to_have_text("to all")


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
