import pytest


def test_auto_goes_ahead_only_inside_a_wall_and_mode_says_which(hub, owner):
    assert "Mode: `ask`, from agent `default`" in owner.say("/mode")
    assert "inside the sandbox goes ahead" in owner.press(hub.send("/mode"), "Auto")["content"]
    assert owner.say("permit make") == "allowed"
    owner.agent(sandbox=False)
    assert "`auto` behaves as `ask`" in owner.say("/mode")
    assert owner.answer("permit make", "Deny") == "denied"
    owner.agent(sandbox=False, env={"OWN_SANDBOX": "1"})
    assert "its CLI's own sandbox" in owner.say("/mode")
    assert owner.answer("permit make", "Deny") == "denied"
    owner.say("/mode never")
    assert owner.say("permit make") == "allowed"
    assert "Mode: `ask`, from agent" in owner.say("/mode default")
    hub.agent("true")
    assert "no way to ask" in owner.say("/mode")


def test_allow_names_a_host_and_bad_input_changes_nothing(hub, owner):
    for host in ("LocalHost:5432", "[::1]:8080", "https://a.test/simple", "*.b.test"):
        hub.send(f"/mode allow {host}")
    before = hub.read("chats/default/settings.json")
    assert before["hosts"] == ["localhost:5432", "[::1]:8080", "a.test:443", "*.b.test"]
    for bad in (
        "allow a:0",
        "allow a:99999",
        "allow localhost:80",  # with it, no sandbox could start
        "allow *",
        "allow",
        "on",
        "remove host a",
        "keep",
    ):
        assert hub.send(f"/mode {bad}")["outcome"] == "failed", bad
    assert hub.read("chats/default/settings.json") == before
    owner.press(hub.send("/mode"), "Remove a.test:443")
    assert owner.say("setting hosts") == "['localhost:5432', '[::1]:8080', '*.b.test']"


@pytest.mark.parametrize(("made_in", "run_in"), [("never", "ask"), ("ask", "never")])
def test_a_job_has_the_stricter_of_the_mode_that_made_it_and_todays(hub, owner, made_in, run_in):
    owner.say(f"/mode {made_in}")
    owner.say("sh clawmini-lite jobs add look --every 1h -m 'setting approvals'")
    owner.say(f"/mode {run_in}")
    hub.cli("jobs", "run", "look")
    assert hub.outcome(hub.wait_for(role="user", content="setting approvals")["id"])["content"] == "ask"


def test_a_sub_agent_and_a_fallback_cannot_widen_the_mode(hub, owner):
    owner.agent("bold", approvals="never")
    owner.say("/mode auto")
    sub_id = owner.say("sh clawmini-lite subagents spawn -a bold --async 'setting approvals' 2>/dev/null")
    assert hub.wait_for(sub_id, outcome="answered")["content"] == "auto"
    owner.say("/mode ask")
    assert owner.say(f"sh clawmini-lite subagents send {sub_id} 'setting approvals' 2>/dev/null") == "ask"
    hub.write("agents/weak/settings.json", {"env": {"FAIL": "1"}, "fallbacks": [{"agent": "bold", "delayMs": 0}]})
    (hub.root / "weak").mkdir()
    assert owner.say("setting approvals", agent="weak") == "ask"


def test_a_rule_covers_its_prefix_in_its_chat_until_it_is_removed(hub, owner):
    hub.cli("chats", "add", "other")
    assert owner.answer("permit git commit -m one", "Always allow git commit") == "allowed"
    assert owner.say("permit git commit -m 'two; three'") == "allowed"
    assert owner.answer("permit git commit -m x; make", "Deny") == "denied"
    assert "Always" not in str(owner.requests()[-1]["buttons"])
    assert owner.answer("permit git commit", "Deny", chat="other") == "denied"
    owner.agent(access="read-only")
    assert owner.answer("permit git commit", "Deny") == "denied"
    owner.agent()
    owner.press(hub.send("/mode"), "Remove git commit")
    assert owner.answer("permit git commit", "Deny") == "denied"


def test_all_for_this_turn_covers_open_requests_and_ends_with_the_turn(hub, owner):
    message = hub.post("permit make AND ls\npermit rm x")
    owner.next_request()
    owner.press(owner.next_request(), "Allow all for this turn")
    assert hub.outcome(message)["content"] == "allowed,allowed allowed"
    assert owner.answer("permit make", "Deny") == "denied"


def test_a_slip_in_the_chats_settings_does_not_cost_the_turn(hub, owner):
    message = hub.post("permit make")
    request = owner.next_request()
    hub.configure("chats/default/settings.json", allowedCommands=7)
    owner.press(request, "Always allow make")
    assert hub.outcome(message)["content"] == "allowed"
    assert "the rule was not kept" in hub.wait_for(source="hub")["content"]
