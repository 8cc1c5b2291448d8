"""A backup is put back after the work in it has been done."""

import asyncio
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from hub.engine.restores import Seal
from tests.adapters.rig import REPEAT, Bot
from tests.emulators.telegram import FakeTelegram
from tests.hub.engine.gates import GATED, ran, start_slow
from tests.hub.features.jobs.test_running import add


def back_up(hub):
    shutil.copytree(hub.home, hub.root.parent / "backup", ignore=shutil.ignore_patterns("*.sock"))


def restore(hub):
    shutil.rmtree(hub.home)
    shutil.copytree(hub.root.parent / "backup", hub.home)


@pytest.mark.parametrize(
    "put_back",
    [
        "rm -r .clawmini; tar -xf ../backup.tar",  # the same inodes may be used again
        "tar -xf ../backup.tar",
        "tar -xf ../backup.tar --skip-old-files; tar -xf ../backup.tar .clawmini/state/seal/seal.json",  # as rsync does
    ],
)
def test_a_restore_is_noticed_once_however_it_is_done(hub, put_back):
    Seal(hub.workspace).renew()
    subprocess.run("tar -cf ../backup.tar .clawmini; sleep 0.02", shell=True, cwd=hub.root, check=True)
    original = Seal(hub.workspace)
    assert not original.is_broken
    original.renew()

    subprocess.run(put_back, shell=True, cwd=hub.root, check=True)
    copy = Seal(hub.workspace)
    assert copy.is_broken
    copy.renew()
    assert not Seal(hub.workspace).is_broken
    assert Seal(hub.workspace).restored_at == copy.restored_at


def test_what_waited_or_was_due_runs_again_only_if_the_owner_asks(hub):
    hub.agent(GATED)
    start_slow(hub.start())
    waiting = hub.post("waiting")
    hub.cli("chats", "add", "jobs")
    add(hub, "once", "jobs", at="1d", message="job")
    hub.kill()
    clocks = hub.read("state/jobs/jobs.json")
    clocks["once"][1] = datetime.now(UTC).isoformat()
    hub.write("state/jobs/jobs.json", clocks)
    back_up(hub)
    hub.start().outcome(waiting)
    hub.wait_for("jobs", outcome="answered")
    hub.stop()
    done = ran(hub)

    restore(hub)
    report = hub.start().outcome(waiting)
    assert "restored backup" in report["content"]
    assert "may have run" in hub.wait_for("jobs", source="job")["content"]
    hub.send("new")
    assert ran(hub) == [*done, "new"]
    assert report["buttons"] == [{"label": "Retry", "command": f"/retry {waiting}"}]


async def test_each_answer_that_was_unsent_in_the_backup_is_marked_as_a_possible_repeat(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        await bot.start()
        app.offline = True
        for text in ("one", "two"):
            await asyncio.to_thread(hub.send, text)
        hub.kill()
        back_up(hub)
        restore(hub)
        app.offline = False
        await bot.start()
        await bot.ask("three")
        assert bot.texts == [f"{REPEAT}\ngot one", f"{REPEAT}\ngot two", "got three"]
