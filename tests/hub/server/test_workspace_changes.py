"""The owner moves, copies or deletes files under a running hub."""

import contextlib
import fcntl
import os
import shutil
import subprocess

import psutil
import pytest

from hub.control import client
from hub.runtime.errors import ClawError
from hub.workspace.paths import Workspace
from tests.adapters.rig import Bot
from tests.emulators import events
from tests.emulators.telegram import FakeTelegram
from tests.harness import PATIENCE, Hub, is_alive, until
from tests.hub.engine.gates import GATED, ran, release, start_slow


@pytest.fixture
def hub(hub):
    hub.agent(GATED)
    return hub


@pytest.fixture
def other(tmp_path):
    """The hub of a folder that does not exist yet."""
    other = Hub(tmp_path, "elsewhere")
    other.root.rmdir()
    yield other
    other.close()
    assert "Traceback" not in other.log, other.log


def copy(source, target):
    subprocess.run(["cp", "-a", source, target], check=True)


def contents(folder):
    """All but the scratch files, which a turn removes as it ends."""
    kept = [path for path in folder.rglob("*") if path.parent.name != "scratch" and path.name != "message.txt"]
    return {path: path.is_file() and path.read_bytes() for path in kept}


@contextlib.contextmanager
def suspended(hub):
    """So that what the block does is one step to the hub."""
    process = psutil.Process(hub.process.pid)
    process.suspend()
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    try:
        yield
    finally:
        process.resume()


def test_a_renamed_workspace_stops_its_hub_and_goes_on_at_the_new_place(hub, other, capfd):
    running, agent = start_slow(hub.start())
    waiting = hub.post("waiting")
    hub.root.rename(other.root)
    assert hub.process.wait(PATIENCE) == 1
    assert not is_alive(agent)
    assert not hub.root.exists()
    assert "was moved, deleted or replaced" in other.log
    assert "was moved, deleted or replaced" in capfd.readouterr().err
    other.start()
    assert other.outcome(running)["outcome"] == "interrupted"
    assert other.outcome(waiting)["outcome"] == "answered"
    assert ran(other) == ["slow", "waiting"]


def test_an_answer_that_cannot_be_stored_does_not_hold_up_the_stop(hub, other):
    hub.agent(f"mv '{hub.root}' '{other.root}'; head -c 2000000 /dev/zero")
    hub.start().post("go")
    assert hub.process.wait(PATIENCE) == 1
    assert not hub.root.exists()


@pytest.mark.parametrize("chat", ["default", "new"])
def test_a_replaced_workspace_is_not_written_to(hub, other, tmp_path, chat):
    _, agent = start_slow(hub.start())
    with suspended(hub):
        hub.root.rename(other.root)
        copy(other.root, hub.root)
        before = contents(hub.root)
    with pytest.raises(ClawError, match=r"was moved|stopped before"):
        client.call(Workspace(other.root), "send", {"text": "refused", "chat": chat})
    assert hub.process.wait(PATIENCE) == 1
    assert not is_alive(agent)
    assert contents(hub.root) == before


@pytest.mark.parametrize("folder", [".", ".clawmini"])
def test_a_deleted_workspace_stays_deleted(hub, folder):
    _, agent = start_slow(hub.start())
    with suspended(hub):
        shutil.rmtree(hub.root / folder)
    assert hub.process.wait(PATIENCE) == 1
    assert not is_alive(agent)
    assert not (hub.root / folder).exists()


async def test_a_dm_sent_after_the_rename_is_answered_from_the_new_place(hub, other):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        await bot.start()
        hub.root.rename(other.root)
        bot.dm("in between")
        await events.until(lambda: hub.process.poll() is not None)
        assert not hub.root.exists()
        other.env = hub.env
        bot.hub = other
        await bot.start()
        await bot.heard("got in between")
        assert len(other.records(role="user", content="in between")) == 1
        other.close()


def test_a_copy_leaves_the_original_alone(hub, other):
    hub.agent("setsid sleep 600 & echo $!", "daemon")
    daemon = hub.start().send("go", chat="side", agent="daemon")["content"]
    running, agent = start_slow(hub)
    copy(hub.root, other.root)
    assert other.cli("messages", "send", "to the copy").stdout == "to the copy\n"
    other.cli("down")
    assert is_alive(agent)
    assert is_alive(daemon)
    release(hub)
    assert hub.outcome(running)["outcome"] == "answered"
    assert ran(hub) == ["slow"]


def test_a_copy_leaves_the_first_releases_agent_alone(hub, other):
    hub.configure(snapshots=False)  # so that the agent is the only child
    _, agent = start_slow(hub.start())
    copy(hub.root, other.root)
    mark, pid, written, _ = (other.home / "run/children/ledger").read_text().split()
    other.write("run/children/ledger", f"{mark} {pid} {written}\n")  # it did not name its hub
    other.start()
    assert is_alive(agent)


@pytest.mark.parametrize("across_disks", [False, True])
def test_a_workspace_that_was_moved_after_a_crash_has_its_orphans_ended(hub, other, across_disks):
    _, agent = start_slow(hub.start())
    hub.kill()
    if across_disks:
        copy(hub.root, other.root)
        shutil.rmtree(hub.root)
    else:
        hub.root.rename(other.root)
    assert is_alive(agent)
    other.start()
    until(lambda: not is_alive(agent), "the orphan to end", seconds=10)


def delete(hub, *names):
    subprocess.run(["rm", "-r", *names], cwd=hub.home, check=True)


@pytest.mark.parametrize("names", [["run"], ["hub.sock"], ["run", "hub.sock"]], ids="+".join)
def test_a_second_hub_is_refused_and_the_first_carries_on(hub, names):
    running, _ = start_slow(hub.start())
    with suspended(hub):
        delete(hub, *names)
        assert "already running" in hub.cli("serve", code=1).stderr
    release(hub)
    assert hub.cli("messages", "send", "next").stdout == "next\n"
    assert hub.call("status")["pid"] == hub.process.pid
    assert hub.outcome(running)["outcome"] == "answered"
    assert ran(hub) == ["slow", "next"]
    hub.stop()
    assert not (hub.home / "hub.sock").exists()


@pytest.mark.parametrize("name", ["run", "run/children"])
def test_the_list_of_children_comes_back(hub, name):
    _, agent = start_slow(hub.start())
    delete(hub, name)
    until(lambda: "made again" in hub.log)
    hub.kill()
    hub.start()
    until(lambda: not is_alive(agent), "the orphan to end", seconds=10)


@contextlib.contextmanager
def first_releases_lock(hub):
    hub.workspace.run.mkdir(exist_ok=True)
    descriptor = os.open(hub.workspace.run, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def test_the_first_releases_hub_keeps_this_one_out(hub):
    with first_releases_lock(hub):
        assert "already running" in hub.cli("serve", code=1).stderr


def test_a_new_run_folder_keeps_the_first_releases_hub_out(hub):
    delete(hub.start(), "run")
    until(lambda: "made again" in hub.log)
    with pytest.raises(BlockingIOError), first_releases_lock(hub):
        pass


def test_it_gives_way_if_the_first_releases_hub_got_in(hub):
    hub.start()
    with contextlib.ExitStack() as stack:
        with suspended(hub):
            delete(hub, "run")
            stack.enter_context(first_releases_lock(hub))
        assert hub.process.wait(PATIENCE) == 1
    assert "another hub has started" in hub.log


def test_the_lock_leaves_the_settings_free_to_edit(hub):
    hub.start().cli("chats", "set-default", "default")
    assert hub.read("settings.json")["chats"] == {"defaultId": "default"}
