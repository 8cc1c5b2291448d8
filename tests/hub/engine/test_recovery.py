import subprocess

import psutil
import pytest

from hub.runtime.errors import ClawError
from tests.harness import is_alive, until
from tests.hub.engine.gates import GATED, ran, release, start_slow


@pytest.fixture
def hub(hub):
    hub.agent(GATED)
    return hub.start()


def test_after_a_crash_what_had_started_is_reported_and_the_rest_is_run(hub):
    started, orphan = start_slow(hub)
    waiting = hub.post("waiting")
    hub.kill()
    assert is_alive(orphan)
    hub.start()
    assert hub.outcome(started)["outcome"] == "interrupted"
    assert hub.outcome(waiting)["outcome"] == "answered"
    assert not is_alive(orphan) and ran(hub) == ["slow", "waiting"]
    assert "after a crash" in hub.wait_for(source="startup")["content"]

    hub.stop()
    hub.start().send("new")
    assert ran(hub) == ["slow", "waiting", "new"]
    assert len(hub.records(outcome="interrupted")) == len(hub.records(source="startup")) == 1


def test_a_process_that_merely_has_an_orphans_pid_is_left_alone(hub):
    hub.kill()
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as bystander:
        hub.write("run/children/ledger", f"mark {bystander.pid} 1000000000.0\n")
        hub.start().send("hi")
        assert bystander.poll() is None
        bystander.kill()


def test_shutdown_lets_a_turn_finish_and_keeps_the_queue(hub):
    running, _ = start_slow(hub)
    waiting = hub.post("waiting")
    hub.process.terminate()
    until(lambda: "Stopping" in hub.log)
    release(hub)
    hub.stop()
    assert hub.outcome(running)["outcome"] == "answered" and ran(hub) == ["slow"]
    assert hub.start().outcome(waiting)["outcome"] == "answered"


def test_shutdown_interrupts_a_turn_that_outlasts_the_grace(hub):
    running, pid = start_slow(hub)
    hub.stop()
    assert hub.outcome(running)["outcome"] == "interrupted" and not is_alive(pid)


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux, to limit another process's files")
def test_a_full_disk_acknowledges_nothing_and_loses_no_answer(hub):
    running, _ = start_slow(hub)
    log, process = hub.home / "chats/default/chat.jsonl", psutil.Process(hub.process.pid)
    before = log.read_bytes()
    process.rlimit(psutil.RLIMIT_FSIZE, (len(before) + 10, psutil.RLIM_INFINITY))
    with pytest.raises(ClawError, match="Can't write"):
        hub.post("refused")
    assert log.read_bytes() == before
    release(hub)
    until(lambda: any(link["name"] == "disk" for link in hub.call("status")["connections"]))
    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    assert hub.outcome(running)["outcome"] == "answered"
    assert hub.send("next")["content"] == "next" and ran(hub) == ["slow", "next"]


def test_a_turn_in_line_for_a_slot_does_not_start_during_shutdown(hub):
    hub.configure(maxConcurrentRuns=1)
    start_slow(hub)
    in_line = hub.post("in line", chat="other")
    until(lambda: len(hub.call("status")["runs"]) == 2)
    hub.process.terminate()
    until(lambda: "Stopping" in hub.log)
    release(hub)
    hub.stop()
    assert ran(hub) == ["slow"]
    assert hub.start().outcome(in_line, "other")["outcome"] == "answered"
