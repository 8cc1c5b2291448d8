import json
import time

from tests.harness import until
from tests.hub.engine.warm import make_warm


def test_new_starts_a_session_and_sends_its_text_there(hub):
    hub.agent('echo "new $CLAW_CLI_MESSAGE"', commands={"append": 'echo "append $CLAW_CLI_MESSAGE"'})
    hub.start()
    answers = [hub.send(text)["content"] for text in ("a", "b", "/new", "c", "/new d", "e", "/newer")]
    assert answers == ["new a\n", "append b\n", "", "new c\n", "new d\n", "append e\n", "append /newer\n"]
    assert len(hub.records(source="router")) == 2 and hub.records(role="user", content="/new d")


def test_routers_run_only_if_listed_and_a_chats_list_replaces_the_workspaces(hub):
    hub.configure("chats/default/settings.json", routers=[])
    assert hub.start().send("/new")["content"] == "/new"
    assert "/new" not in hub.send("/help")["content"] and "/new" in hub.send("/help", chat="other")["content"]


def test_commands_expand_anywhere_and_nothing_outside_their_folder_is_read(hub, tmp_path):
    for name, text in {"a.md": "\ufeffA /b:c\r\n", "b/c.md": "BC", "d:e.txt": r"\1DE"}.items():
        hub.write(f"commands/{name}", text)
    (tmp_path / "secret.md").write_text("SECRET")
    (hub.home / "commands/link.md").symlink_to(tmp_path / "secret.md")
    (hub.home / "commands/out").symlink_to(tmp_path)
    untouched = "/link /out:secret /../../../secret x/a /a, /none"
    assert hub.start().send(f"/a\n/b:c /d:e {untouched}")["content"] == f"A /b:c\nBC \\1DE {untouched}"
    assert "/b:c" in hub.send("/help your own")["content"]


def test_a_shell_router_reads_the_state_and_changes_it(hub):
    change = {"message": "routed", "agent": "coder", "session": "s2", "env": {"VIA": 1}, "reply": "On it."}
    hub.agent('echo "$CLAW_CLI_MESSAGE $VIA"', "coder")
    hub.configure(routers=[f"cat > first.json; echo '{json.dumps(change)}'", "cat > second.json"])
    assert hub.start().send("hi")["content"] == "routed 1\n"
    assert [json.loads((hub.root / name).read_text()) for name in ("first.json", "second.json")] == [
        {"message": "hi", "chatId": "default", "agentId": "default", "sessionId": "default", "env": {}},
        {"message": "routed", "chatId": "default", "agentId": "coder", "sessionId": "s2", "env": {"VIA": "1"}},
    ]
    assert [record["content"] for record in hub.records()] == ["hi", "On it.", "routed 1\n"]
    assert hub.read("chats/default/settings.json") == {"sessions": {"coder": "s2"}}


def test_a_router_runs_once_for_a_message_whose_turn_is_parked(hub):
    make_warm(hub).configure(routers=["echo ran >> runs"])
    (hub.root / "quota").write_text(str(time.time() + 3600))
    message = hub.start().post("hello")
    hub.wait_for(source="parked")

    (hub.root / "quota").unlink()
    hub.send("/retry parked")

    assert hub.outcome(message)["content"] == "got hello"
    assert (hub.root / "runs").read_text() == "ran\n"


def test_a_broken_router_is_logged_and_a_slow_one_holds_up_only_its_chat(hub):
    broken = ["exit 3", "echo not json", """echo '{"session": "../x"}'""", "@clawmini/nope", "touch slow; sleep 600"]
    hub.configure("chats/default/settings.json", routers=broken)
    message = hub.start().post("unchanged")
    until((hub.root / "slow").exists)
    assert hub.send("meanwhile", chat="other")["content"] == "meanwhile"
    assert hub.outcome(message)["content"] == "unchanged"
    assert all(f"Router `{router}` is passed over" in hub.log for router in broken)


def test_a_router_may_print_all_that_it_read_even_for_the_longest_message(hub):
    hub.agent('head -c 1 "$CLAW_MESSAGE_FILE"')
    hub.configure(routers=["sed s/x/y/"])
    assert hub.start().send("x" * (1 << 20))["content"] == "y"
