"""No connection is made here: the driver only asks what the gate would ask."""

import pytest

from hub.features.permissions.hosts import plain_host
from tests.harness import until


def test_hosts_wanted_together_make_one_request_and_once_lasts_for_the_turn(owner):
    script = "connect a.test:443 b.test:443 A.test.:80\nconnect b.test:443"
    assert owner.answer(script, "This once") == "open,open,open open"
    [request] = owner.requests()
    assert "```\na.test\nb.test\n```" in request["content"]
    assert owner.answer("connect a.test:443\nconnect a.test:443", "No") == "shut shut"
    assert len(owner.requests()) == 2


def test_a_long_list_is_split_and_one_answer_can_cover_the_rest(owner):
    hosts = " ".join(f"h{number}.test:443" for number in range(25))
    assert owner.answer(f"connect {hosts}", "Any host in this chat") == ",".join(["open"] * 25)
    [request] = owner.requests()
    assert request["content"].count(".test") == 10


def test_an_answer_is_remembered_where_the_owner_said_and_for_that_port(hub, owner):
    hub.cli("chats", "add", "other")
    owner.answer("connect a.test:443", "Always in this chat")
    owner.answer("connect b.test:22", "Always everywhere")
    assert hub.read("chats/default/settings.json")["allowedHosts"] == ["a.test"]
    assert hub.read("settings.json")["allowedHosts"] == ["b.test:22"]
    assert owner.say("connect a.test:80 b.test:22") == "open,open"
    assert owner.answer("connect a.test:22", "No") == "shut"
    assert owner.answer("connect a.test:443 b.test:22", "No", chat="other") == "shut,open"
    owner.press(hub.send("/mode"), "Remove a.test")
    owner.press(hub.send("/mode"), "Remove b.test:22 everywhere")
    assert owner.answer("connect a.test:443 b.test:22", "No") == "shut,shut"


def test_a_typed_yes_is_once_and_other_words_refuse(hub, owner):
    for words, expected in (("yes", "open"), ("no", "shut"), ("use the mirror", "shut")):
        message = hub.post("connect a.test:443")
        owner.next_request()
        owner.type(words)
        assert hub.outcome(message)["content"] == expected
    passed_on = until(lambda: [r for r in hub.records() if r.get("content", "").startswith("I refused")])
    assert [record["content"] for record in passed_on] == ["I refused the connection to a.test: use the mirror"]


def test_nothing_is_asked_between_turns(hub, owner):
    owner.answer("connect a.test:443", "Always in this chat")
    owner.answer("connect b.test:443\nlater a.test:443 b.test:443 c.test:443", "This once")
    (hub.root / "go").touch()
    assert until(lambda: (hub.root / "got").exists() and (hub.root / "got").read_text()) == "open,shut,shut"
    assert len(owner.requests()) == 2


def test_stop_ends_the_request_and_the_next_turn_can_ask(hub, owner):
    message = hub.post("connect a.test:443")
    owner.next_request()
    hub.send("/stop")
    assert hub.outcome(message)["outcome"] == "stopped"
    assert owner.answer("connect a.test:443", "This once") == "open"


def test_a_sub_agent_asks_in_the_root_chat_and_has_its_hosts(hub, owner):
    spawn = "sh clawmini-lite subagents spawn '{}' 2>/dev/null"
    assert owner.answer(spawn.format("connect a.test:443"), "Always in this chat") == "open"
    assert hub.read("chats/default/settings.json")["allowedHosts"] == ["a.test"]
    assert (
        owner.answer("connect b.test:443\n" + spawn.format("connect a.test:443 b.test:443"), "No") == "shut open,shut"
    )
    hub.send("/mode allow db.test:5432")
    assert owner.say(spawn.format("setting hosts")) == "['db.test:5432']"


def test_a_sub_agent_has_no_opening_that_its_sandboxed_parent_lacks(hub, owner):
    wider = {"hosts": ["a.test", "db.test"], "read": ["~/notes", "~/taxes"], "state": ["~/bin"], "ports": [3000]}
    owner.agent("wider", **wider)
    owner.agent(hosts=["a.test"], read=["~/notes"])

    def seen(key):
        return owner.say(f"sh clawmini-lite subagents spawn -a wider 'setting {key}' 2>/dev/null")

    assert list(map(seen, wider)) == ["['a.test']", "['~/notes']", "[]", "[]"]
    hub.send("/mode allow other.test")
    assert seen("hosts") == "['a.test', 'other.test']"
    owner.agent(sandbox=False)
    assert seen("read") == "['~/notes', '~/taxes']"


def test_a_look_alike_is_shown_as_punycode(owner):
    owner.answer("connect p\u0443pi.test:443", "No")
    assert "xn--ppi-" in owner.requests()[0]["content"]


@pytest.mark.parametrize(
    "host", ["", "*", "*.test", "a b", "a\n", "`a`", "[a](b)", "a..b", "a" * 64, "a:1", "1.2.3", "::1%`"]
)
def test_what_is_no_host_name_is_refused(host):
    assert plain_host(host) == ""
