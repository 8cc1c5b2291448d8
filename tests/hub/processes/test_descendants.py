"""What an agent starts ends with it, however it hides, and nothing else does."""

import shlex
import subprocess
import sys
import uuid

import psutil
import pytest

from hub.processes.launcher import PRUNE_EVERY
from tests.harness import is_alive, until
from tests.hub.drivers.test_end_to_end import CLIS, add, model  # noqa: F401 - fixtures
from tests.hub.engine.warm import make_warm

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
# Starts one sleeper in each way that is named, and writes its pid to a file of that name.
SPAWNER = """
import os, signal, sys, time
for way in sys.argv[1:]:
    if os.fork():
        continue
    if "group" in way:
        os.setpgid(0, 0)
    if "session" in way:
        os.setsid()
    if "orphan" in way and os.fork():
        os._exit(0)
    if "deaf" in way:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    script = f"echo $$ > {way}.pid; {'kill -STOP $$;' * ('suspended' in way)} exec /bin/sleep 600"
    os.execve("/bin/sh", ["sh", "-c", script], {} if "bare" in way else os.environ)
time.sleep(600)
"""
WAYS = ["group", "session", "session-orphan", "session-bare", "group-orphan-bare", "session-orphan-deaf"]
WAYS += ["session-suspended"]
HIDDEN = "session-orphan-bare"  # only the limit gives it away


def spawner(*ways):
    return shlex.join([sys.executable, "-ISc", SPAWNER, *ways])


def pid_in(path):
    return int(until(lambda: path.exists() and path.read_text(), path.name))


def living(pids):
    return [way for way, pid in pids.items() if is_alive(pid)]


def stop(hub):
    hub.send("/stop")


def shut_down(hub):
    hub.stop()


def crash(hub):
    hub.kill()
    hub.start()


@pytest.fixture
def bystander():
    started = []

    def start(**options):
        started.append(subprocess.Popen(["/bin/sleep", "600"], start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("end", [stop, shut_down, crash])
@pytest.mark.parametrize("mark", [pytest.param("limit", marks=linux), "variable"])
def test_every_descendant_is_ended(hub, end, mark):
    ways = WAYS + [HIDDEN] * (mark == "limit")
    hub.agent(spawner(*ways))
    if mark == "variable" and sys.platform == "linux":  # with no room for the mark, it goes as on macOS
        hub.start(prefix=("bash", "-c", 'ulimit -x 1000; exec "$@"', "bash"))
    else:
        hub.start()
    hub.post("go")
    pids = {way: pid_in(hub.root / f"{way}.pid") for way in ways}
    until(lambda: psutil.Process(pids["session-suspended"]).status() == psutil.STATUS_STOPPED)
    assert living(pids) == ways
    end(hub)
    until(lambda: not living(pids), "the descendants to end", seconds=10)


def test_a_suspended_descendant_gets_to_clean_up(hub):
    inner = "trap 'touch cleaned; exit' TERM; echo $$ > pid; kill -STOP $$; sleep 600"
    wait = "trap 'while [ ! -e cleaned ]; do sleep 0.02; done; exit' TERM"
    hub.agent(f"{wait}; setsid sh -c {shlex.quote(inner)} & wait")
    hub.start().post("go")
    process = psutil.Process(pid_in(hub.root / "pid"))
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    hub.send("/stop")
    assert (hub.root / "cleaned").exists()


def test_closing_an_idle_agent_ends_its_descendants(hub):
    make_warm(hub)
    settings = hub.read("settings.json")["defaultAgent"]
    # With no environment it does not count as background work, which would keep the agent from being closed.
    daemon = (
        "(setsid env -i /bin/sh -c 'echo $$ > pid; exec /bin/sleep 600' &); while [ ! -s pid ]; do sleep 0.02; done"
    )
    program = ["sh", "-c", f'{daemon}; exec "$@"', "sh", *settings["program"]]
    hub.configure(defaultAgent={"driver": "claude", "program": program}, idleTimeoutMs=100)
    hub.start().send("hi")
    pid = pid_in(hub.root / "pid")
    until(lambda: not is_alive(pid), "the daemon to end", seconds=10)


@pytest.mark.parametrize("end", [shut_down, crash])
def test_a_daemon_outlives_its_turn_and_another_chats_stop_but_not_the_hub(hub, end):
    hub.agent("setsid sleep 600 & echo $!", "daemon")
    hub.agent("echo $$ > pid; sleep 600", "slow")
    daemon = hub.start().send("go", chat="other", agent="daemon")["content"]
    for _ in range(PRUNE_EVERY + 4):
        hub.send("short")
    until(lambda: (hub.home / "run/children/ledger").read_text().count(".") < PRUNE_EVERY / 2, "a shorter list")
    hub.post("go", chat="third", agent="slow")
    pid_in(hub.root / "slow/pid")
    hub.send("/stop", chat="third")
    assert is_alive(daemon)
    end(hub)
    until(lambda: not is_alive(daemon), "the daemon to end", seconds=10)


def test_stop_spares_the_chats_that_started_at_the_same_moment(hub):
    hub.agent('setsid sleep 600 & echo $! > "$CLAW_CHAT_ID.pid"; wait')
    hub.configure(maxConcurrentRuns=1)
    hub.start().post("go", chat="first")
    pid_in(hub.root / "first.pid")
    for chat in "abc":
        hub.post("go", chat=chat)
    hub.configure(maxConcurrentRuns=4)
    hub.send("/stop", chat="first")
    pids = {chat: pid_in(hub.root / f"{chat}.pid") for chat in "abc"}
    hub.send("/stop", chat="b")
    until(lambda: not is_alive(pids["b"]))
    assert living(pids) == ["a", "c"]


@linux
@pytest.mark.parametrize("end", [stop, crash])
def test_a_process_with_a_copy_of_the_agents_environment_is_left_alone(hub, bystander, end):
    hub.agent("echo $$ > pid; sleep 600")
    hub.start().post("go")
    agent = pid_in(hub.root / "pid")
    other = bystander(env=psutil.Process(agent).environ())
    end(hub)
    until(lambda: not is_alive(agent))
    assert other.poll() is None


def test_the_list_that_the_first_release_wrote_is_swept(hub, bystander):
    mark = uuid.uuid4().hex
    orphan = bystander(env={"CLAW_PROCESS_MARK": mark})
    in_another_group = bystander(env={"CLAW_PROCESS_MARK": mark})
    other = bystander(env={"CLAW_PROCESS_MARK": uuid.uuid4().hex})
    hub.write("run/children/ledger", f"{f'{mark} {orphan.pid} 1000000000.0':<63}\n")
    hub.start()
    assert [orphan.wait(10), in_another_group.wait(10), other.poll()] == [-9, -9, None]


@pytest.mark.real_cli
@pytest.mark.parametrize("end", [stop, crash])
def test_claude_codes_foreground_command_and_its_daemon_are_ended(hub, add, model, end):  # noqa: F811
    claude = CLIS["claude"]
    add("me", claude, approvals="never")
    script = hub.root / "me/work.sh"
    script.write_text(
        "[ -e command.pid ] && exit\n"
        "(setsid env -i /bin/sleep 600 & echo $! > daemon.pid)\n"
        "echo $$ > command.pid; exec sleep 600\n"
    )
    hub.start().post(claude.run("sh work.sh"), agent="me")
    pids = {name: pid_in(hub.root / f"me/{name}.pid") for name in ("command", "daemon")}
    assert living(pids) == ["command", "daemon"]
    end(hub)
    until(lambda: not living(pids), "the commands to end", seconds=10)
