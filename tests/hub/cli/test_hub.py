import json
import signal
import subprocess

from tests.harness import CLAWMINI, Hub, until


def test_the_first_message_starts_the_hub_in_any_folder(tmp_path):
    hub = Hub(tmp_path, "/".join(["très profond"] * 12))
    try:
        assert "clawmini init" in hub.cli("messages", "send", "hi", code=1).stderr
        hub.cli("init")
        (hub.root / "hub").mkdir()
        (hub.root / "hub/__init__.py").write_text("raise SystemExit('the wrong hub')")
        assert hub.cli("messages", "send", "-", stdin="two\nlines").stdout == "two\nlines\n"
        assert json.loads(hub.cli("status", "--json").stdout)["workspace"] == str(hub.root)
        assert "already running" in hub.cli("serve", code=1).stderr
        hub.cli("down")
        hub.cli("status", code=1)
        assert "Stopping" in hub.cli("logs").stdout
    finally:
        hub.close()


def test_commands_that_race_to_start_a_hub_over_a_stale_socket_share_one(hub):
    hub.start().kill()
    argv = [CLAWMINI, "messages", "send", "--workspace", hub.root]
    senders = [subprocess.Popen([*argv, f"m{n}"], env=hub.env, stdout=subprocess.PIPE, text=True) for n in range(3)]
    assert [sender.communicate()[0] for sender in senders] == ["m0\n", "m1\n", "m2\n"]


def test_chats(hub):
    hub.cli("chats", "add", "work")
    for mistake in ("add work", "add a/b", "delete nothing", "set-default nothing"):
        hub.cli("chats", *mistake.split(), code=1)
    hub.cli("chats", "set-default", "work")
    hub.cli("messages", "send", "hi")
    assert len(hub.records("work")) == 2 and hub.cli("chats", "list").stdout == "default\nwork *\n"
    hub.cli("chats", "delete", "default")
    assert json.loads(hub.cli("chats", "list", "--json").stdout) == ["work"]


def test_deleting_a_chat_keeps_a_session_that_another_chat_uses(hub):
    hub.write("chats/work/settings.json", {})
    hub.write("chats/other/settings.json", {"sessions": {"default": "work"}})
    for agent_id in ("default", "build"):
        hub.write(f"agents/{agent_id}/sessions/work/settings.json", {"env": {"SESSION_ID": "7"}})

    hub.cli("chats", "delete", "work")

    assert list(hub.home.glob("agents/*/sessions/*")) == [hub.home / "agents/default/sessions/work"]


def test_tail_shows_the_end_and_then_follows(hub):
    hub.start().send("old")
    argv = [CLAWMINI, "messages", "tail", "-n", "1", "-f", "--json"]
    with subprocess.Popen(argv, cwd=hub.root, env=hub.env, stdout=subprocess.PIPE) as tail:
        try:
            assert json.loads(tail.stdout.readline())["stdout"] == "old"
            hub.cli("messages", "send", "new", "--no-wait")
            assert [json.loads(tail.stdout.readline())["role"] for _ in range(2)] == ["user", "log"]
        finally:
            tail.kill()


def test_chat_answers_line_by_line(hub):
    assert hub.cli("chat", "-c", "work", stdin="one\n\ntwo\n").stdout == "one\ntwo\n"


def test_usage(hub):
    assert hub.cli("--version").stdout.startswith("clawmini 0.")
    assert "export-lite" in hub.cli("--help").stdout
    for mistake in ([], ["nonsense"], ["messages"], ["messages", "tail", "-n", "x"], ["status", "--workspace"]):
        assert "usage:" in hub.cli(*mistake, code=2).stderr
    assert "empty" in hub.cli("messages", "send", " ", code=1).stderr
    assert "nothing.txt" in hub.cli("messages", "send", "hi", "-f", "nothing.txt", code=1).stderr


def test_a_plug_in_that_fails_stops_nothing_else_and_starts_when_it_is_turned_on(hub, tmp_path):
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info/entry_points.txt").write_text("[clawmini.services]\nextra = extra:service\n")
    (tmp_path / "extra.py").write_text("from hub.api import ClawError\nraise ClawError('It is broken.')\n")
    hub.env["PYTHONPATH"] = str(tmp_path)
    assert "extra" not in hub.start().cli("status").stdout
    hub.configure(extra=True)
    until(lambda: "extra plug-in: It is broken." in hub.cli("status").stdout)
    assert hub.send("hi")["content"] == "hi"


def test_a_hub_under_nohup_outlives_the_terminal(hub):
    hub.start(prefix=("sh", "-c", 'trap "" HUP; exec "$@"', "sh")).process.send_signal(signal.SIGHUP)
    assert hub.send("still here")["content"] == "still here" and "Stopping" not in hub.log


def test_restart_keeps_the_process_that_a_service_manager_watches(hub):
    hub.start().send("before")
    hub.cli("restart")
    assert hub.call("status")["pid"] == hub.process.pid
    assert hub.log.count("serves") == 2
    assert hub.send("after")["content"] == "after"
