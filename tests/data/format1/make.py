"""Writes `workspace/`: what a hub of format 1 leaves when it is killed with work of every kind under way.

Run it with a checkout of e201f9d, whose hub, harness and emulators it then uses:

    PYTHONPATH=CHECKOUT CHECKOUT/.venv/bin/python -B tests/data/format1/make.py
"""

import asyncio
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import harness
from tests.adapters.rig import OWNER, Bot
from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.telegram import FakeTelegram

FIXTURE = Path(__file__).with_name("workspace")
ROOT = "/the/folder/in/which/this/workspace/was/made".ljust(100, "_")  # as long as the real one, so offsets hold
IN_2100 = 4_102_444_800
BOSS = 'case "$CLAW_CLI_MESSAGE" in "[Sub-agent"*) echo "heard: $CLAW_CLI_MESSAGE";; *) . "$CLAW_MESSAGE_FILE";; esac'


def furnish(hub):
    """What lies outside `.clawmini`: the stand-in CLI, and a repository whose commit always has the same id."""
    stand_in = Path(harness.__file__).with_name("hub") / "engine/stand_in.py"
    program = hub.bin / "stand-in"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-S", str(stand_in)])} "$@"\n')
    program.chmod(0o755)
    for name in ("warm", "spent", "coder", "boss"):
        (hub.root / name).mkdir(exist_ok=True)
    git(hub, "init", "-qb", "main")
    git(hub, "-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-qm", "First", "--allow-empty")


def git(hub, *arguments):
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T00:00:00Z")
    subprocess.run(["git", *arguments], cwd=hub.root / "coder", env=hub.env | dates, check=True)


def work_in_other_chats(hub):
    hub.send("hello", chat="warm", agent="warm")
    hub.post("work", chat="warm")
    hub.post("behind the warm turn", chat="warm")

    hub.post("exhaust", chat="parked", agent="spent")
    hub.wait_for("parked", source="parked")
    (hub.root / "spent/quota").write_text(str(IN_2100))
    hub.send("/retry", chat="parked")
    harness.until(lambda: len(hub.records("parked", source="parked")) == 2)

    for flags in ("", "--worktree"):
        spawned = hub.send(
            f"clawmini-lite subagents spawn --async --agent coder {flags} work", chat="boss", agent="boss"
        )
        assert spawned["outcome"] == "answered", spawned
    harness.until(lambda: sum(bool(run["tool"]) for run in hub.call("status")["runs"]) == 3)
    harness.until(lambda: len(list(hub.home.glob("agents/coder/sessions/*/settings.json"))) == 2)


async def work_in_the_dms(hub, telegram, discord):
    await telegram.ask("delivered on telegram")
    await discord.ask("delivered on discord")
    await asyncio.sleep(1)  # for the cursors to be saved
    for bot in (telegram, discord):
        bot.app.fail_next(1000, status=500)
        bot.dm(f"owed on {bot.app.name}")
        await until(lambda bot=bot: hub.records(content=f"got owed on {bot.app.name}"))

    telegram.dm("wait for ever")
    await telegram.running("wait for ever")
    discord.dm("first in the queue")
    await discord.stored("first in the queue")
    mistyped = telegram.dm("secnod in the queue")
    await telegram.stored("secnod in the queue")
    telegram.app.edit(OWNER, mistyped, "second in the queue")
    await until(lambda: hub.records(content="second in the queue"))

    for job in (
        {"id": "later", "schedule": {"at": "2100-01-01T09:00"}, "reply": "It is 2100."},
        {"id": "rare", "schedule": {"every": "5000w"}, "message": "Look around."},
        {"id": "due", "schedule": {"at": "1s"}, "message": "Use it.", "agentId": "keyed", "env": {"KEY": "made-up"}},
    ):
        await telegram.call("jobs", action="add", job=job)
    await telegram.stored("Use it.")
    await until(lambda: len(hub.read("chats/default/settings.json")["jobs"]) == 2)


async def run_and_kill(hub):
    async with FakeTelegram() as telegram_app, FakeDiscord() as discord_app:
        telegram = Bot(hub, telegram_app)
        discord = Bot(hub, discord_app)
        await telegram.start()
        await until(discord_app.ready.is_set)
        await asyncio.to_thread(work_in_other_chats, hub)
        await work_in_the_dms(hub, telegram, discord)
        hub.close()


def keep(hub):
    shutil.rmtree(FIXTURE, ignore_errors=True)
    for pattern in (
        "settings.json",
        "chats/**/*.json*",
        "agents/**/*.json",
        "adapters/*/state.json",
        "state/**/*.json",
    ):
        for path in hub.home.glob(pattern):
            copy = FIXTURE / path.relative_to(hub.home)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes().replace(bytes(hub.root), ROOT.encode()))


def main():
    with tempfile.TemporaryDirectory() as folder:
        parent = Path(folder).resolve()
        hub = harness.Hub(parent, "w" * (len(ROOT) - len(str(parent)) - 1)).init()
        assert hub.read("settings.json")["formatVersion"] == 1, "this is not a checkout of e201f9d"
        furnish(hub)
        for name in ("warm", "spent", "coder"):
            hub.write(f"agents/{name}/settings.json", {"driver": "claude", "program": ["stand-in"]})
        hub.agent(BOSS, "boss", directory="coder")
        hub.agent('echo "the key is $KEY"', "keyed", directory="boss")
        try:
            asyncio.run(run_and_kill(hub))
        finally:
            hub.close()
        keep(hub)


if __name__ == "__main__":
    main()
