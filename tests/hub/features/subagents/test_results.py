import json

import psutil
import pytest

from tests.harness import is_alive, until


def test_spawn_prints_the_result_and_keeps_its_own_log_and_session(hub, team):
    result = hub.send(team.spawn('echo "I am in $CLAW_CHAT_ID"'))
    [sub] = team.listing()
    assert result["content"] == f"I am in {sub['id']}\n" and sub["id"] in result["stderr"]
    assert sub["status"] == "answered" and not team.reports()
    assert hub.records(sub["id"], outcome="answered")[0]["sessionId"] == sub["id"]
    assert sub["id"] not in hub.cli("chats", "list").stdout


def test_a_failure_fails_the_command_with_the_reason(team):
    assert "no such thing" in team.refusal(team.spawn("echo no such thing >&2; exit 3"))
    assert 'no agent "nobody"' in team.refusal(team.spawn("true", "-a", "nobody"))
    assert "model" in team.refusal(team.spawn("true", "--model=--yolo"))
    assert [sub["status"] for sub in team.listing()] == ["failed"]


def test_a_setting_that_cannot_be_honoured_is_reported(hub, team):
    assert "maxTurns" in hub.send(team.spawn("true", "--max-turns", "3"))["stderr"]
    assert "maxTurns" not in hub.send(team.spawn("true"))["stderr"]


def test_an_async_result_comes_once_as_a_message_and_is_no_command(hub, team):
    sub = team.run(team.spawn(f"{team.gate('a')}; echo /new", "--async"))
    team.started("a")
    assert team.listing()[0]["status"] == "running"
    team.release("a")
    [report] = team.reports(1)
    assert hub.outcome(report["id"])["content"].startswith(f"heard: [Sub-agent {sub} (default) finished.")
    assert "/new" in report["content"] and not report.get("typed")


def test_send_continues_its_session_and_tail_shows_it(hub, team):
    team.shell_agent("helper", commands={"new": "echo first", "append": "echo again"})
    assert team.run(team.spawn("one", "-a", "helper")) == "first"
    sub = team.listing()[0]["id"]
    assert team.run(f"clawmini-lite subagents send {sub} two") == "again"
    tail = json.loads(team.run(f"clawmini-lite subagents tail {sub} -n 3"))
    assert [entry["content"].strip() for entry in tail] == ["first", "two", "again"]


def test_a_result_that_was_waited_for_is_not_also_heard_as_a_message(hub, team):
    finished = "until clawmini-lite subagents list | grep -q answered; do sleep 0.05; done"
    script = f"id=$({team.spawn('echo 42', '--async')}); {finished}; clawmini-lite subagents wait $id"
    assert team.run(script) == "42"
    team.reports()
    assert not [record for record in hub.records() if record["content"].startswith("heard")]


def test_when_the_caller_hangs_up_the_result_comes_as_a_message(hub, team):
    message = hub.post(f"{team.spawn(team.gate('child') + '; echo late')} & {team.gate('parent')}; kill $!; wait")
    team.started("child")
    team.release("parent")
    hub.outcome(message)
    team.release("child")
    assert [report["content"].split()[-1] for report in team.reports(1)] == ["late"]


def test_a_sub_agent_reports_only_after_its_own_have(team):
    team.run(team.spawn(team.spawn(f"{team.gate('a')}; echo deep", "--async"), "--async"))
    team.started("a")
    team.release("a")
    [report] = team.reports(1)
    assert "heard: " in report["content"] and report["content"].split()[-1] == "deep"


def test_a_result_too_long_for_a_message_says_where_the_rest_is(team):
    sub = team.run(team.spawn("yes | head -c 1045000", "--async"))
    assert f"subagents wait {sub}" in team.reports(1)[0]["content"][-100:]
    assert team.run(f"clawmini-lite subagents wait {sub} | wc -c") == "1045000"


def test_a_crash_reports_the_running_one_and_runs_the_queued_one(hub, team):
    hub.configure(maxConcurrentRuns=1)
    team.run(f"{team.spawn(team.gate('a'), '--async')}; {team.spawn('echo second', '--async')}")
    [pid] = team.started("a")
    hub.kill()
    hub.start()
    first, second = sorted((report["content"] for report in team.reports(2)), key=lambda text: "second" in text)
    assert "was interrupted" in first and second.endswith("second\n")
    assert team.started("a") == [pid] and not is_alive(pid)


def test_a_crash_on_either_side_of_the_delivery_delivers_once(hub, team):
    sub = team.run(team.spawn(f"{team.gate('a')}; echo once", "--async"))
    files = [f"chats/{sub}/subagent.json", "chats/default/chat.jsonl"]
    before = {name: (hub.home / name).read_text() for name in files}
    team.release("a")
    team.reports(1)
    for rolled_back in (files[:1], files):  # the message was stored but not noted; then, not even stored
        hub.kill()
        for name in rolled_back:
            hub.write(name, before[name])
        hub.start()
        until(lambda: hub.read(files[0])["report"]["status"] == "answered")
        assert len(team.reports(1)) == 1


def test_its_notes_and_files_reach_the_owner_labelled(hub, team):
    team.run(team.spawn("clawmini-lite log working; echo x > x.txt; clawmini-lite reply -f x.txt"))
    sub = team.listing()[0]["id"]
    assert hub.records(source="log")[0]["content"] == f"Sub-agent `{sub}`:\n\nworking"
    assert (hub.home / "chats/default" / hub.records(source="reply")[0]["files"][0]["path"]).read_text() == "x\n"


def test_stop_ends_the_whole_tree_and_wakes_nobody(hub, team):
    middle = f"{team.spawn(team.gate('leaf'), '--async')}; {team.gate('middle')}"
    team.run(team.spawn(team.spawn(team.gate("idle-parent"), "--async"), "--async"))
    message = hub.post(team.spawn(middle))
    pids = [pid for name in ("leaf", "middle", "idle-parent") for pid in team.started(name)]
    hub.send("/stop")
    assert hub.outcome(message)["outcome"] == "stopped" and not any(map(is_alive, pids))
    assert not team.reports() and {sub["status"] for sub in team.listing()} == {"stopped"}
    hub.kill()
    hub.start()
    assert not team.reports()


def test_tasks_lists_them_and_its_button_stops_one(hub, team):
    assert "no sub-agents" in hub.send("/tasks")["content"]
    other = team.run(team.spawn(team.gate("b"), "--async"))
    message = hub.post(team.spawn(team.gate("a")))
    pids = team.started("a") + team.started("b")
    listing = hub.send("/tasks")
    assert f"`{other}` (default), running" in listing["content"] and "at work: 2" in hub.send("/status")["content"]
    hub.send(listing["buttons"][1]["command"])
    assert "was stopped" in hub.outcome(message)["stderr"] and list(map(is_alive, pids)) == [False, True]
    team.run(f"clawmini-lite subagents stop {other}")
    assert not is_alive(pids[1]) and not team.reports()


def test_they_are_deleted_with_their_chat(hub, team):
    team.run(team.spawn(team.spawn(team.gate("a"), "--async"), "--async"), chat="brief")
    [pid] = team.started("a")
    hub.cli("chats", "delete", "brief")
    assert not is_alive(pid) and {path.name for path in (hub.home / "chats").iterdir()} <= {"default"}
    assert team.run("clawmini-lite subagents list", chat="brief") == "[]"


def test_what_a_crash_left_of_one_that_had_no_task_yet_is_removed(hub, team):
    team.run(team.spawn("true"))
    whole = team.listing()[0]["id"]
    hub.cli("chats", "add", "sub-00000000")  # the owner's, whatever it is called
    hub.kill()
    (hub.home / "chats/sub-00000001").mkdir()
    for name, files in (("sub-00000002", ["settings.json"]), ("sub-00000003", ["settings.json", "subagent.json"])):
        for file in files:
            hub.write(f"chats/{name}/{file}", hub.read(f"chats/{whole}/{file}"))
    hub.start()
    assert [sub["id"] for sub in team.listing()] == [whole]
    assert {path.name for path in hub.home.glob("chats/sub-*")} == {whole, "sub-00000000"}


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux, to limit another process's files")
def test_a_full_disk_refuses_a_new_one_and_loses_no_result(hub, team):
    sub = team.run(team.spawn(f"{team.gate('child')}; echo kept", "--async"))
    message = hub.post(f"{team.gate('parent')}; {team.spawn('true')}; {team.gate('refused')}")
    team.started("child"), team.started("parent")
    process = psutil.Process(hub.process.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    team.release("parent")
    team.started("refused")
    team.release("child")
    until(lambda: any(link["name"] == "disk" for link in hub.call("status")["connections"]))
    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    team.release("refused")
    assert "Can't write" in hub.outcome(message)["stderr"]
    assert [report["content"].split()[-1] for report in team.reports(1)] == ["kept"]
    assert [path.name for path in hub.home.glob("chats/sub-*")] == [sub]


def test_the_owner_hears_that_one_waits_for_quota_and_can_stop_it(hub, team):
    team.cli_agent()
    message = hub.post(team.spawn(": quota"))
    [notice] = until(lambda: [record for record in hub.records(source="hub") if "Out of quota" in record["content"]])
    assert notice["content"].startswith("Sub-agent `sub-") and "waiting for quota" in hub.send("/tasks")["content"]
    hub.send(notice["buttons"][0]["command"])
    assert "was stopped" in hub.outcome(message)["stderr"]
