"""The screen that manages a chat, and its routes."""

import re

from playwright.sync_api import expect

from tests import needs
from tests.adapters.web.browser import button, ready


def section(page, title):
    return page.get_by_role("region", name=title)


def submit(page, form, *values):
    button(page, f"{form}…").click()
    for value in values:
        page.keyboard.type(value)
        page.keyboard.press("Tab")
    button(page, form).click()


@needs.git
def test_a_project_is_opened_and_a_branch_made_reviewed_and_merged(page, site):
    folder = site.repository("projects/api")
    site.hub.agent("echo fixed > fix.txt")
    page.get_by_role("link", name="Manage").click()
    button(page, "Open: api").click()
    page.get_by_role("link", name="Go to api").click()
    ready(page)
    page.get_by_role("link", name="Manage").click()
    expect(section(page, "Projects")).to_contain_text("Branch: main, clean")
    submit(page, "Make a branch", "fix")
    expect(section(page, "Branches").get_by_role("listitem")).to_contain_text("Merges into main")
    site.hub.send("write", chat="api-fix")
    page.get_by_role("link", name="Changes: fix").click()
    expect(page.locator(".change .new code")).to_have_text("fixed")
    page.go_back()
    button(page, "Merge…: fix").click()
    expect(section(page, "Branches").get_by_role("status")).to_contain_text("fix.txt +1")
    button(page, "Merge").click()
    expect(section(page, "Branches").get_by_role("status")).to_contain_text("Merged fix into main")
    expect(button(page, "Merge…: fix")).to_have_count(0)
    assert (folder / "fix.txt").read_text() == "fixed\n"


def test_the_mode_hosts_webhooks_and_memories_are_changed_and_the_conversation_stays_clean(page, site):
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Manage").click()
    button(page, "Never").click()
    expect(section(page, "Mode").get_by_role("button", pressed=True)).to_have_text("Never")
    expect(section(page, "Mode").get_by_text("set for this chat")).to_have_count(1)
    assert site.hub.read("chats/default/settings.json")["approvals"] == "never"

    submit(page, "Allow a host", "example.org:port")
    expect(section(page, "Allowed hosts").locator(".refused")).to_be_visible()
    expect(page.get_by_label("Host, or")).to_have_value("example.org:port")
    page.get_by_label("Host, or").fill("example.org")
    page.keyboard.press("Enter")
    button(page, "Remove: example.org").click()
    expect(section(page, "Allowed hosts").get_by_role("listitem")).to_have_count(0)

    submit(page, "Add a webhook", "ci", "Look into it")
    expect(section(page, "Webhooks").get_by_role("listitem")).to_contain_text("Wakes the agent with Look into it")
    expect(section(page, "Webhooks").get_by_role("status")).to_contain_text("/hooks/ci/")
    button(page, "Delete: ci").click()
    expect(section(page, "Webhooks").get_by_role("listitem")).to_have_count(0)

    submit(page, "Add a memory", "Likes <b>tea</b>")
    button(page, "Forget: Likes <b>tea</b>").click()
    expect(section(page, "Memories")).to_contain_text("default has none")

    page.get_by_role("link", name="Back to the chat").click()
    expect(page.get_by_text("No messages yet")).to_be_visible()


def test_what_changes_elsewhere_shows_and_a_session_is_continued(page, site):
    page.goto("/chats/default/manage")
    expect(section(page, "Sessions")).to_contain_text("no session")
    button(page, "Add a memory…").click()
    page.keyboard.type("half a thought")
    site.hub.send("about tea")
    site.hub.send("/new about milk")
    button(page, "Continue: about tea").click()
    expect(section(page, "Sessions").get_by_role("listitem")).to_contain_text(["about milk", "about tea current"])
    expect(page.get_by_label("What this agent")).to_have_value("half a thought")


def test_a_background_task_is_stopped(page, site):
    site.hub.agent("sleep 600 >/dev/null 2>&1 & echo started")
    site.hub.send("go")
    page.goto("/chats/default/manage")
    page.get_by_role("button", name=re.compile("Stop: .*sleep 600")).click()
    expect(section(page, "Background tasks")).to_contain_text("nothing runs in the background")


def test_a_script_reads_a_listing_and_runs_its_commands(site):
    site.hub.write("commands/mode.md", "The owner's own.")
    chat = "/api/chats/default"
    names = site.api.get(f"{chat}/listings").json()
    assert names == ["projects", "branches", "sessions", "tasks", "mode", "allowed", "webhooks", "memories"]
    for name in names:
        site.api.get(f"{chat}/listings/{name}").raise_for_status()
    assert site.hub.records() == []
    answer = site.api.post(f"{chat}/commands", json={"command": "/mode allow example.org"}).json()
    assert "can now reach" in answer["content"]
    [row] = site.api.get(f"{chat}/listings/allowed").json()["rows"]
    removal = {"command": row["actions"][0]["command"]}
    site.api.post(f"{chat}/commands", json=removal).raise_for_status()
    assert "not in that list" in site.api.post(f"{chat}/commands", json=removal).json()["error"]
    for text in ("hello", "/sh true", ""):
        assert "command" in site.api.post(f"{chat}/commands", json={"command": text}).json()["fields"]
    assert site.api.get(f"{chat}/listings/none").status_code == 404

    for n in range(60):
        site.hub.write(f"memory/default/note{n}.md", f"Note {n}")
    rows = "/chats/default/manage/memories/rows"
    assert "Show all 60" in site.api.get(rows).text
    assert [site.api.get(f"{rows}?page={n}").text.count("<li") for n in range(3)] == [5, 50, 10]
