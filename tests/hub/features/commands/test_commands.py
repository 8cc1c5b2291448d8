def test_an_unknown_slash_goes_to_the_agent_and_a_known_one_does_not(hub):
    assert hub.start().send("/etc/hosts is odd")["content"] == "/etc/hosts is odd"
    assert hub.send("/compile")["content"] == "/compile"
    status = hub.send("/Status")["content"]
    assert "Agent: `default`" in status and "Today: 2 turns" in status
    assert "Nothing is waiting" in hub.send("/approve")["error"]


def test_the_startup_report_follows_its_setting(hub):
    hub.write("state/hub.json", {"version": "0.0.0", "running": False})
    assert "after an upgrade" in hub.start().wait_for(source="startup")["content"]
    hub.configure(startupReport="off")
    hub.kill()
    hub.start().send("hi")
    assert len(hub.records(source="startup")) == 1
