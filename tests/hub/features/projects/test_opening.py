import pytest

from tests import needs
from tests.adapters.web.site import Site
from tests.harness import until
from tests.terminal import Terminal

pytestmark = needs.git


def labels(record):
    return [button["label"] for button in record.get("buttons", ())]


def test_a_repository_under_a_root_opens_as_a_chat_that_works_there(hub, desk):
    api = desk.repository("api")
    desk.repository("work/My Site")
    offer = hub.start().send("/project")
    assert sorted(labels(offer)) == ["My Site", "api"]
    assert desk.press(offer, "My Site")["opensChat"] == "my-site"
    for name in ("API", "~/code/api", str(api), "api"):
        assert hub.send(f"/project {name}")["opensChat"] == "api"
    assert desk.say("pwd", "api") == str(api)
    assert "- Folder: `~/code/api`\n- Branch: `main`, clean" in desk.say("/status", "api")
    desk.say("touch new", "api")
    assert "Branch: `main`, 1 change not committed" in desk.say("/status", "api")
    assert desk.press(hub.send("/project", chat="api"), "Leave", "api")["opensChat"] == "default"


def test_a_name_that_is_unclear_or_unknown_gets_buttons(hub, desk):
    for name in ("a/api", "b/api"):
        desk.repository(name)
    which = hub.start().send("/project api")
    assert sorted(labels(which)) == ["~/code/a/api", "~/code/b/api"]
    assert [desk.press(which, each)["opensChat"] for each in ("a/api", "b/api")] == ["api", "api-2"]
    assert desk.press(hub.send("/project notes"), "Create")["opensChat"] == "notes"
    assert (desk.code / "notes/.git").is_dir()


def test_the_home_folder_and_the_hubs_own_are_refused(hub, desk, tmp_path):
    (tmp_path / "link").symlink_to(desk.home)
    hub.start()
    for path in ("~", "/", desk.home.parent, tmp_path / "link", hub.home / "chats"):
        assert "can't be a project" in hub.send(f"/project {path}")["error"]
    assert "can't be a project" in hub.cli("chats", "add", "home", "-d", desk.home, code=1).stderr
    assert hub.cli("chats", "list").stdout == "default *\n"


def test_a_terminal_adds_a_project(hub, desk):
    api = desk.repository("api")
    hub.cli("chats", "add", "mine", "-d", "../home/code/api")
    hub.start()
    assert desk.say("pwd", "mine") == str(api)
    assert hub.send("/project api")["opensChat"] == "mine"


def test_a_clone_reports_when_it_is_done(hub, desk):
    desk.repository("elsewhere/lib.git")
    assert "Cloning" in hub.start().send(f"/project clone file://{desk.code}/elsewhere/lib.git")["content"]
    done = hub.wait_for(content="Cloned into `~/code/lib`.")
    assert desk.say("cat file", desk.press(done, "Open")["opensChat"]) == "one"
    hub.send(f"/project clone {desk.code}/missing")
    until(lambda: any("Nothing was cloned" in record["content"] for record in hub.records()))
    assert sorted(path.name for path in desk.code.iterdir()) == ["elsewhere", "lib"]


def test_a_slow_clone_holds_up_nothing_and_can_be_stopped(hub, desk):
    hub.env["GIT_SSH_COMMAND"] = "touch started; sleep 60; :"
    hub.start().send("/project clone ssh://127.0.0.1/slow.git")
    until((desk.code / "started").exists)
    assert desk.say("echo hi") == "hi"
    assert desk.say("/stop") == "Stopped."
    assert [path.name for path in desk.code.iterdir()] == ["started"]


def test_what_is_no_address_or_name_makes_nothing(hub, desk):
    hub.start()
    for args in ("clone --bare", "clone ext::true", "clone https://me:token@127.0.0.1/a", "new ../up", "new -x", "new"):
        assert hub.send(f"/project {args}")["outcome"] == "failed"
    assert not desk.code.exists()


@pytest.mark.parametrize("name", ["project", "sessions"])
def test_the_owners_own_command_wins_over_a_new_one(hub, desk, name):
    hub.write(f"commands/{name}.md", "echo mine")
    hub.write("commands/status.md", "echo mine")
    hub.start()
    assert desk.say(f"/{name}") == "mine"
    assert f"/{name}: Send {name}.md" in desk.say("/help all")
    assert hub.send(f"/clawmini:{name}")["source"] == "command"
    assert "Agent:" in desk.say("/status")


def test_help_keeps_the_rest_behind_buttons(hub, desk):
    everyday = hub.start().send("/help")
    assert "/project:" in everyday["content"]
    assert "/merge:" not in everyday["content"]
    assert "/merge:" in desk.press(everyday, "Projects")["content"]


async def test_a_terminal_follows_a_switch_and_sends_during_a_turn(hub, desk):
    desk.repository("api")
    hub.start()
    with Terminal(hub, "chat") as terminal:
        await terminal.answer("> ", "/project api\n")
        await terminal.answer("api> ", "/branch fix git branch --show-current | tr a-z A-Z\n")
        await terminal.expect("FIX")
        await terminal.answer("api-fix> ", "until [ -e go ]; do sleep 0.05; done; echo $((1+10))\n")
        await terminal.answer(r"\d s", "echo $((2+20))\n")
        assert hub.wait_for("api-fix", content="echo $((2+20))")["live"]
        await terminal.answer("", "/status\n")
        await terminal.expect("Waiting: 1")
        (hub.root / ".worktrees/api-fix/go").touch()
        await terminal.expect(r"11\r\n[\s\S]*22\r\n")


def test_the_page_links_to_the_chat_that_was_opened(hub, desk):
    desk.repository("api")
    with Site(hub) as site:
        hub.send("/project api")
        assert 'href="/chats/api">Go to api</a>' in site.api.get("/chats/default").text
