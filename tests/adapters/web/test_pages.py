"""What the pages say, where no browser is needed to see it."""

import html
import re

from adapters.web import hunks
from adapters.web.rendering import render
from hub.api.changes import FileDiff
from tests import needs
from tests.adapters.rig import Bot
from tests.adapters.web.site import Site
from tests.emulators.telegram import FakeTelegram
from tests.harness import until

CRON = "/api/chats/default/cron"


def text_of(site, path):
    return " ".join(re.sub("<[^>]*>", " ", site.api.get(path).text.partition("<main")[2]).split())


def test_search_pages_lead_through_every_match_once(site):
    answers = [{"id": f"m{n}", "role": "log", "exitCode": 0, "content": f"tea said{n}"} for n in range(160)]
    site.seed("many", [answer | {"outcome": "answered"} for answer in answers])
    for n in range(120):
        site.hub.write(f"memory/default/note{n}.md", f"tea kept{n}")
    site.hub.stop()
    site.start_again()
    until(lambda: "280 matches" in text_of(site, "/search?q=tea&page=6"))
    assert "At least 100 matches" in text_of(site, "/search?q=tea")
    found = []
    following = ["?q=tea"]
    while following:
        page = site.api.get(f"/search{html.unescape(following[0])}").text
        found += re.findall(r"</mark> (\w+)", page)
        following = re.findall('href="([^"]*)">Next', page)
    assert len(found) == 280
    assert len(set(found)) == 280


def test_search_does_not_say_that_nothing_matches_while_it_is_indexing():
    page = render("search.html", query="tea", hits=[], is_indexing=True, path="/search", agent_options=[])
    assert "still being indexed" in page
    assert "Nothing found" not in page


def test_what_used_a_deleted_agent_is_named_before_and_marked_after(site):
    site.hub.agent("echo", "coder")
    site.api.post("/api/chats", json={"id": "work", "agent": "coder"})
    site.api.post(CRON, json={"id": "tea", "message": "hi", "agentId": "coder", "schedule": {"every": "2h"}})
    assert "the job tea in default, the chat work" in site.api.get("/agents/coder/deletion").text
    site.api.delete("/api/agents/coder")
    assert "coder (deleted)" in text_of(site, "/chats/work/settings")
    assert "Its agent coder no longer exists" in text_of(site, "/chats/default/settings")


def test_a_change_with_no_effect_gets_a_remark(site):
    site.hub.write("agents/writer.md", "---\nmodel: big\n---\nWrite well.")
    site.hub.write("agents/coder/settings.json", {"driver": "claude"})
    site.hub.agent("echo", "shell", commands={"append": "echo"})
    for agent, changes, remark in [
        ("writer", {"model": None}, "agents/writer.md, so remove it there: model"),
        ("coder", {"commands": {"new": "echo"}}, "not used"),
        ("shell", {"prompt": "Be brief."}, "Send /new"),
        ("shell", {"maxTurns": 3}, "ignored by the shell driver: maxTurns"),
    ]:
        [said] = site.api.put(f"/api/agents/{agent}", json=changes).json()["remarks"]
        assert remark in said
    assert site.api.put("/api/agents/shell", json={"description": "Mine", "model": None}).json()["remarks"] == []


def test_a_folder_that_cannot_be_used_is_blamed_on_its_field(site):
    (site.hub.root / "file").touch()
    for directory, cause in [("~projects/app", "~/"), ("file", "a file"), ("file/in", "a file"), ("x" * 300, "255")]:
        for method, path in [("POST", "/api/agents"), ("PUT", "/api/agents/default")]:
            answer = site.api.request(method, path, json={"id": "new", "directory": directory})
            assert cause in answer.json()["fields"]["directory"]


def test_deleting_a_job_whose_name_is_a_path_deletes_only_that_job(site):
    job = {"id": "../../old", "message": "hi", "schedule": {"every": "2h"}}
    site.hub.write("chats/old/settings.json", {"jobs": [job]})
    [address] = re.findall('data-send="DELETE (.*?/cron/.*?)"', site.api.get("/chats/old/settings").text)
    site.api.delete(address)
    assert site.api.get("/api/chats/old/cron").json() == []


def test_editing_a_job_keeps_what_is_not_mentioned(site):
    job = {"id": "tea", "message": "hi", "check": "test -e pot", "env": {"CUP": "big"}, "schedule": {"every": "2h"}}
    site.api.post(CRON, json=job)
    assert "id" in site.api.post(f"{CRON}?replace=false", json=job).json()["fields"]
    edited = site.api.put(f"{CRON}/tea", json={"schedule": {"cron": "0 7 * * *"}}).json()
    assert edited["schedule"] == {"cron": "0 7 * * *"}
    assert "Check test -e pot Variables CUP" in text_of(site, "/chats/default/settings")
    assert "check" not in site.api.put(f"{CRON}/tea", json={"check": None}).json()


def test_a_press_in_a_chat_app_shows_as_its_label(site):
    offer = {"id": "a", "role": "log", "source": "hub", "buttons": [{"label": "Allow", "command": "/approve 28196b22"}]}
    press = {"id": "b", "role": "user", "content": "/approve 28196b22", "extra": {"pressed": True}}
    outcome = {"id": "c", "role": "log", "outcome": "answered", "messageId": "b", "messageIds": ["b"]}
    site.seed("bot", [offer, press, outcome])
    assert "pressed Allow" in text_of(site, "/chats/bot")


async def test_a_command_that_is_answered_in_place_reaches_no_chat_app(hub):
    async with FakeTelegram() as telegram:
        bot = Bot(hub, telegram)
        with Site(hub) as site:
            await bot.quiet()
            site.api.post("/api/chats/default/commands", json={"command": "/memory add Likes tea"}).raise_for_status()
            site.api.post("/api/chats/default/messages", json={"message": "/memory"})
            await bot.heard("Likes tea")
            assert bot.count("Remembered") == 0


def timelines(site):
    return re.findall(r'href="(/chats/default/turns/\d+)"', site.api.get("/chats/default").text)


def test_a_timeline_tells_a_turn_in_order(site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    site.hub.send("say Unrelated")
    message = site.hub.post(
        "plan Old\nplan Look,Make\npassage Looking\ntool Read\nfail gone\npassage Looking\ntool Read\nreturn <b>it"
        "\ntool Make\npermit make"
    )
    site.hub.send(f"/approve {site.hub.wait_for(source='approval')['request']}")
    site.hub.outcome(message)
    [_, address] = until(lambda: len(found := timelines(site)) == 2 and found)
    text = text_of(site, address)
    assert "☑ Look ☑ Make Message" in text
    assert re.search("started.*said Looking Read Failed gone.*said Looking Read Done &lt;b&gt;it Request", text)
    assert re.search("Request.*Allowed. Make No outcome Answered", text)
    assert text.count("The agent said") == 2
    assert "Unrelated" not in text


def test_a_running_turns_timeline_shows_a_failure_shortened_and_without_secrets(site):
    site.hub.configure(defaultAgent={"driver": "scripted"})
    output = f"{'a' * 1995}{site.token}{'b' * 9000}end"
    site.hub.post(f"tool Test\nfail {output}\ntool Wait\nawait never")
    site.api.follow_redirects = True
    text = until(lambda: "Wait Running" in (page := text_of(site, "/chats/default/turns/now")) and page)
    assert re.search(r"Test Failed.* a{1995}\[reda \[7,008 characters left out] b{1997}end Wait", text)


def test_only_news_is_unread_and_it_stays_so_over_a_restart(site):
    site.hub.send("the news", chat="news")
    site.hub.send("/help", chat="command")
    site.hub.stop()
    site.start_again()
    unread = site.api.get("/overview").text.partition('id="unread"')[2].partition("</section>")[0]
    assert re.findall('href="/chats/(.*?)"', unread) == ["news"]
    site.api.delete("/api/chats/news/unread")
    assert "You have read everything" in text_of(site, "/overview")


def test_the_pages_of_a_diff_hold_every_line_once_with_its_number():
    lines = tuple(f"{' -+'[n % 3]}<b>{n}" for n in range(700))
    patch = "\n".join(["a/a.html b/a.html", "@@ -1,467 +1,467 @@", *lines, "@@ -1000,467 +2000,467 @@", *lines])
    file = FileDiff("a.html", "changed", 0, 0, False, (patch.encode(),))
    pages = (hunks.laid_out(file, start) for start in range(0, hunks.length(file), hunks.PAGE_LINES))
    new = [line for page in pages for _, blocks in page for block in blocks for line in block.new]
    kept = [line[1:] for line in lines if line[0] != "-"]
    assert [line.html.striptags() for line in new] == kept * 2
    assert [line.number for line in new] == [*range(1, 1 + len(kept)), *range(2000, 2000 + len(kept))]


@needs.git
def test_a_branchs_changes_offer_merge_and_show_a_file_of_any_name(site):
    folder = site.repository("api")
    site.hub.agent("echo '<script>' > '~ <b>&#.html'")
    site.hub.send(f"/project {folder}")
    site.hub.send("/branch fix", chat="api")
    site.hub.send("write", chat="api-fix")
    listing = site.api.get("/chats/api-fix/changes").text
    assert 'data-command="/merge api-fix"' in listing
    assert "~ &lt;b&gt;&amp;#.html" in listing
    [address] = re.findall('data-load="(.*?)"', listing)
    lines = site.api.get(html.unescape(address)).text
    assert "script" in lines
    assert "<script" not in lines


@needs.git
def test_a_renamed_file_shows_its_old_name_and_only_the_lines_that_differ(site):
    too_long = "for n in 1 2 3 4 5; do seq ${n}00000 ${n}99999 | sed s/^/x/ > big$n; done"  # together, for one patch
    site.hub.agent(f"{too_long}; mv '<old>' edited; echo more >> edited; mv same moved", "coder")
    (site.hub.root / "coder/<old>").write_text("kept\n" * 50)
    (site.hub.root / "coder/same").write_text("other\n")
    site.hub.send("rename", chat="code", agent="coder")
    listing = site.api.get("/chats/code/changes").text
    assert "was &lt;old&gt;" in listing
    addresses = re.findall('data-load="(.*?)"', listing)[-3:]
    big, edited, moved = (site.api.get(html.unescape(each)).text for each in addresses)
    assert "x500000" in big
    assert re.findall(r"Comment on added line (\d+)", edited) == ["51"]
    assert "It was renamed, and no line differs." in moved


@needs.git
def test_every_diff_button_opens_the_view_even_if_the_owner_has_a_command_of_that_name(site):
    site.hub.write("commands/diff.md", "Explain the diff.")
    site.hub.agent("seq 100 > a.txt; seq 100 > 'b c.txt'", "coder")
    site.hub.send("write", chat="code", agent="coder")
    site.hub.send("/clawmini:diff", chat="code")
    links = re.findall(r'href="(/chats/code/changes[^"]*)">([^<]+)', site.api.get("/chats/code").text)
    pages = {label: site.api.get(html.unescape(address)).text for address, label in links}
    opened = {label: re.findall('data-path="(.*?)" open', page) for label, page in pages.items()}
    assert opened == {"Diff": ["a.txt"], "a.txt": ["a.txt"], "b c.txt": ["b c.txt"], "All changes": ["a.txt"]}


def test_narration_is_folded_and_the_footer_follows_the_answer(site):
    answer = {"id": "a", "role": "log", "outcome": "answered", "content": "word " * 20 + "end"}
    site.seed("told", [answer | {"earlier": ["Looking"], "footer": "2 files"}])
    assert re.search("Along the way Looking word.*end 2 files", text_of(site, "/chats/told"))
