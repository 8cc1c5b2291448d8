"""The pages around the conversation."""

import re

from playwright.sync_api import expect

from tests import needs
from tests.adapters.web.browser import button, choose, ready, say
from tests.harness import until

NOTIFIED = """async () => {
  const [registration] = await navigator.serviceWorker.getRegistrations();
  return (await registration.getNotifications()).map(({ title }) => title);
}"""
EDITS = "sed -i 's/return 1/return 2/' app.py; seq 10000 > numbers.txt; echo edited"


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
    page.get_by_label("Agent name").fill("helper")
    page.get_by_label("Template").select_option("assistant")
    button(page, "Create agent").click()
    expect(page.locator("#remarks")).to_contain_text("It only echoes")
    questions = []
    page.once("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    button(page, "Delete mine").click()
    expect(button(page, "Delete mine")).to_have_count(0)
    assert "the chat work" in questions[0]


def test_a_chats_settings_hold_its_agent_and_jobs(page, site):
    site.hub.agent("echo", "coder")
    page.get_by_role("link", name="Settings").click()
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
    page.get_by_role("link", name="Edit morning").click()
    page.wait_for_url("**/jobs/morning")
    expect(page.get_by_label("When")).to_have_value("0 7 * * *")
    page.get_by_label("Check").fill("test -e news")
    page.get_by_label("Session").select_option("A fresh one each time")
    button(page, "Save").click()
    expect(page.get_by_role("list", name="Jobs")).to_contain_text(re.compile("news.*test -e news.*fresh", re.S))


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

    site.hub.agent("seq 9000; echo a needle here; seq 300")
    site.hub.send("count")
    until(lambda: "1 match" in site.api.get("/search?q=needle").text)
    page.goto("/search?q=needle")
    results.get_by_role("link").click()
    expect(page.locator(".found mark")).to_have_text("needle")
    expect(page.locator(".found mark")).to_be_in_viewport()


def test_status_stays_live_and_says_why_a_turn_waits(page, site):
    site.hub.configure(maxConcurrentRuns=1)
    page.get_by_role("link", name="Status").click()
    expect(page.locator("#runs")).to_contain_text("Nothing is running")
    site.hub.send("hi")
    expect(page.locator(".chart rect")).to_have_count(1)
    site.hub.agent("sleep 600")
    site.hub.post("work", chat="slow")
    expect(page.locator("#runs")).to_contain_text("slow Working")
    run = page.get_by_role("main").get_by_role("link", name="slow")
    run.focus()
    site.hub.post("work", chat="next")
    expect(page.locator("#runs")).to_contain_text("next Waiting for a free slot")
    expect(run).to_be_focused()


def test_a_new_chat_gets_the_agent_that_is_shown(page, site):
    site.api.put("/api/chats/default/agent", json={"agent": "plan"})
    page.reload()
    ready(page)
    button(page, "New chat").click()
    expect(page.get_by_label("Agent", exact=True)).to_have_value("plan")
    page.get_by_label("Name", exact=True).fill("work")
    page.keyboard.press("Enter")
    page.wait_for_url("/chats/work")
    expect(page.locator("#agent")).to_have_text("plan")


def test_the_overview_sidebar_title_and_notifications_show_what_needs_the_owner(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    page.get_by_role("link", name="Overview").click()
    page.wait_for_url("/overview")
    button(page, "Notify me").click()
    expect(button(page, "Notify me")).to_have_attribute("aria-pressed", "true")
    site.hub.post("await never", chat="busy")
    expect(page).to_have_title(re.compile("Working"))  # what comes before the page is connected is no news
    site.hub.send("say the news", chat="read")
    site.hub.post("permit make deploy", chat="asks")
    expect(page.locator("#unread")).to_contain_text("the news")
    expect(page.locator("#runs")).to_contain_text("busy Working")
    expect(page).to_have_title("(2) Needs you · Overview · clawmini")
    for name in ("read unread", "busy working", "asks needs you"):
        expect(page.get_by_role("link", name=name)).to_be_visible()
    until(lambda: sorted(page.evaluate(NOTIFIED)) == ["asks", "read"])
    choose(page, "Allow")
    site.hub.wait_for("asks", content="allowed ")
    expect(page.locator("#requests")).to_contain_text("No agent is waiting")
    expect(page).to_have_title("(2) Working · Overview · clawmini")
    page.get_by_role("link", name="read unread").click()
    expect(page).to_have_title("(1) Working · read · clawmini")
    until(lambda: "the news" not in site.api.get("/overview").text)


@needs.git
def test_a_turns_changes_are_read_commented_on_by_keyboard_and_undone(page, site):
    site.hub.agent(EDITS, "coder")
    source = site.hub.root / "coder/app.py"
    source.write_text("def f():\n    return 1\n")
    site.api.put("/api/chats/default/agent", json={"agent": "coder"})
    say(page, "edit")
    page.get_by_role("link", name="Diff").click()
    old = page.locator(".change .old code").first
    new = page.locator(".change .new code").first
    expect(new.locator(".k")).to_have_text("return")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    page.get_by_text("numbers.txt").click()
    expect(page.locator(".added .line")).to_have_count(400)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".added .line").last).to_have_text("800800")

    site.hub.agent('cat "$CLAW_MESSAGE_FILE"', "coder")
    page.locator(".diff summary").first.focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("Why two?")
    button(page, "Send to the agent").press("Enter")
    expect(page.locator("#remarks")).to_contain_text("sent to the agent")
    heard = site.hub.outcome(site.hub.wait_for(content="Why two?")["id"])["content"]
    assert "app.py, line 2:" in heard
    assert "return 2" in heard
    button(page, "Undo").click()
    page.wait_for_url("/chats/default")
    until(lambda: "return 1" in source.read_text())


@needs.git
def test_a_branchs_changes_are_reached_from_its_chat_and_merged(page, site):
    folder = site.repository("api")
    site.hub.agent("echo fixed > fix.txt")
    site.hub.send(f"/project {folder}")
    site.hub.send("/branch fix", chat="api")
    site.hub.send("write", chat="api-fix")
    page.goto("/chats/api-fix")
    page.get_by_role("link", name="Changes").click()
    expect(page.locator(".change .new code")).to_have_text("fixed")
    button(page, "Merge…").click()
    page.wait_for_url("/chats/api-fix")
    choose(page, "Merge")
    expect(page.get_by_role("link", name="Go to api")).to_be_visible()
    assert (folder / "fix.txt").read_text() == "fixed\n"


def test_it_can_be_added_to_a_home_screen(page):
    manifest = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert manifest["errors"] == []
    assert '"standalone"' in manifest["data"]
    icon = page.request.get(manifest["url"].replace("manifest.json", "icon.png"))
    assert icon.headers["content-type"] == "image/png"


def test_a_running_turns_timeline_follows_it_to_its_end_and_keeps_what_is_unfolded(page, site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    site.hub.post("tool One\nreturn first\ntool Two\nreturn second\nawait go\nsay Finished")
    page.get_by_role("link", name="Timeline").click()
    page.locator(".timeline summary").nth(1).click()
    (site.hub.root / "go").touch()
    expect(page.locator(".timeline > li").last).to_contain_text("Answered")
    expect(page.locator(".timeline details[open] pre")).to_have_text("second")
    page.reload()
    expect(page.locator(".timeline > li").last).to_contain_text("Answered")
