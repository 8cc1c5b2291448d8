"""With shell agents. Each of these prints its folder, its session and its prompt."""

import pytest

SHOW = 'pwd; echo "$SESSION_ID"; cat "$CLAW_MESSAGE_FILE"'
REMEMBERS = {"append": SHOW, "getSessionId": "echo id$$"}


@pytest.fixture
def agents(hub):
    for name in ("one", "two"):
        hub.agent(SHOW, name, commands=REMEMBERS)
    (hub.root / "one/README").touch()
    hub.start().send("MSG-first", agent="one")


def test_new_offers_the_way_back(hub, desk, agents):
    first = hub.records(agentId="one")[0]["sessionId"]
    hub.send("/new MSG-second")
    back = desk.press(hub.wait_for(source="router"), "Back")
    assert "> MSG-first" in back["content"]
    assert hub.send("again")["sessionId"] == first
    listing = hub.send("/sessions")
    assert "1. `MSG-first` just now, this one\n2. `MSG-second` just now" in listing["content"]
    desk.press(listing, "MSG-second")
    assert hub.send("again")["sessionId"] != first


@pytest.mark.parametrize("other", ["two", "build"])
def test_another_agent_stays_in_the_folder_and_is_told_what_it_missed(hub, desk, agents, other):
    hub.agent(SHOW, commands=REMEMBERS)
    hub.send(f"/agent {other}")
    answer = desk.say("MSG-second")
    assert answer.startswith(f"{hub.root}/one\n")
    assert "User: MSG-first" in answer
    assert "MSG-first" not in desk.say("MSG-third")
    hub.send("/agent one")
    assert "User: MSG-third" in desk.say("back")
    hub.send(f"/agent {other}")
    assert "<earlier>" not in desk.say("/new afresh")


def test_an_agent_with_a_repository_of_its_own_still_switches_to_it(hub, desk, agents):
    (hub.root / "two/README").touch()
    hub.agent(SHOW, "three", commands=REMEMBERS, directory="three")
    for name in ("two", "three"):
        hub.send(f"/agent {name}")
        assert desk.say("hi").split("\n")[::2] == [str(hub.root / name), "hi"]


def test_in_a_project_every_agent_stays(hub, desk, agents):
    api = desk.repository("api")
    hub.send("/project api")
    desk.say("MSG-there", "api")
    (hub.root / "two/README").touch()
    hub.send("/agent two", chat="api")
    answer = desk.say("hi", "api")
    assert answer.startswith(f"{api}\n")
    assert "User: MSG-there" in answer


def test_a_sub_agent_works_in_the_project(hub, desk):
    api = desk.repository("api")
    hub.agent("pwd", "helper")
    hub.start().send("/project api")
    assert desk.say("clawmini-lite subagents spawn --agent helper go", "api") == str(api)


@pytest.mark.parametrize("shared", [False, True])
def test_the_default_chat_starts_afresh_once_it_is_deleted(hub, desk, shared):
    hub.agent("echo new", commands={"append": "echo resumed", "getSessionId": "echo id"})
    hub.start().send("hi")
    if shared:
        hub.configure("chats/other/settings.json", sessions={"default": "default"})
    hub.cli("chats", "delete", "default")
    assert desk.say("hi", "other") == ("resumed" if shared else "new")
    assert desk.say("hi") == "new"
