"""The project commands through a DM and the CLI, at the usual size and at ten times it."""

import asyncio
import contextlib
import json
import re
import time
import uuid
from collections import defaultdict
from pathlib import Path

from benchmarks.measure import ratio, workspace
from benchmarks.snapshots import make_repository
from tests.adapters.rig import Bot
from tests.emulators.events import until
from tests.emulators.telegram import FakeTelegram

FILES = 1000
LINES = 200  # that a turn changes, 20 to a file
PROJECTS = 10
SESSIONS = 20  # that a terminal began, each of 200 KB
ROUNDS = 2
PATIENCE = 300  # seconds. Removing a large worktree waits for the disk


def store_sessions(home, folder, count):
    """As Claude Code keeps them."""
    store = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    store.mkdir(parents=True)
    for number in range(count):
        entry = {"type": "user", "cwd": str(folder), "message": {"role": "user", "content": f"task {number} " * 100}}
        (store / f"{uuid.uuid4()}.jsonl").write_text(f"{json.dumps(entry)}\n" * 200)


class Desk:
    """A hub with a sandboxed shell agent, and a bot whose DM is in the project `api`."""

    def __init__(self, hub, app, scale):
        self.hub = hub
        self.bot = Bot(hub, app)
        self.scale = scale
        self.times = defaultdict(list)

    async def start(self):
        hub = self.hub
        home = Path(hub.env["HOME"])
        api = home / "code/api"
        await asyncio.to_thread(make_repository, api, FILES * self.scale)
        for number in range(PROJECTS * self.scale):
            (home / f"code/other{number}/.git").mkdir(parents=True)
            hub.write(f"chats/other{number}/settings.json", {"directory": str(home / f"code/other{number}")})
        store_sessions(home, api, SESSIONS * self.scale)
        hub.configure(snapshots=True, projectRoots=["~/code"])
        hub.write("agents/claude/settings.json", {"driver": "claude"})  # it is never run
        hub.agent('eval "$CLAW_CLI_MESSAGE"; echo done', sandbox=True)
        await self.bot.start()
        await self.bot.ask("/project api", "Opened")
        await self.by_dm("true", "api", "done")  # the first snapshot

    async def by_dm(self, text, chat, expected):
        """The seconds until the answer reached the emulator."""
        events = self.bot.app.events
        before = len(events)
        began = time.monotonic()
        self.bot.dm(text)
        answer = await until(lambda: next((each for each in events[before:] if expected in each.text), None), PATIENCE)
        return answer.at - began

    async def by_cli(self, text, chat, expected):
        began = time.monotonic()
        done = await asyncio.to_thread(self.hub.cli, "messages", "send", "-c", chat, text)
        assert expected in done.stdout, done
        return time.monotonic() - began

    async def round(self, interface, send):
        async def timed(what, text, expected, chat="api"):
            self.times[interface, what].append(await send(text, chat, expected))

        async def edit(chat):
            script = f"for n in $(seq {LINES * self.scale // 20}); do seq 20 > {uuid.uuid4().hex}-$n; done"
            await asyncio.to_thread(self.hub.send, script, chat=chat)

        await timed("/usage, which touches no project", "/usage", "Today")
        await timed("/project", "/project", "Which project?")
        await timed("/project NAME", "/project api", "Opened")
        await timed("/sessions", "/sessions", "Sessions in")
        await timed("/file", "/file part0/folder0", "25 items")
        await edit("api")
        await timed("/diff", "/diff", "last turn")
        await timed("/diff all", "/diff all", "Since")
        await timed("/undo", "/undo", "Undone")
        await timed("/branch", "/branch fix", "Opened")
        await edit("api-fix")
        await timed("/merge, the list", "/merge", "Merging", "api-fix")
        merge = self.hub.records("api-fix", source="command")[-1]["buttons"][0]["command"]
        await timed("/merge, the merge", merge, "Merged", "api-fix")


async def measure():
    async with contextlib.AsyncExitStack() as stack:
        desks = []
        for scale in (1, 10):
            app = await stack.enter_async_context(FakeTelegram())
            desks.append(Desk(stack.enter_context(workspace()), app, scale))
        await asyncio.gather(*(desk.start() for desk in desks))
        for _ in range(ROUNDS):  # they take turns, so that other load falls on all alike
            for desk in desks:
                await desk.round("DM", desk.by_dm)
                await desk.round("CLI", desk.by_cli)
    usual, large = desks
    size = f"{FILES:,} files, {LINES} changed lines, {PROJECTS} projects and {SESSIONS} sessions"
    print(f"The best time at ten times the size, against that with {size}")
    for key, times in usual.times.items():
        ratio(f"  {', '.join(key)}", min(large.times[key]), min(times))


if __name__ == "__main__":
    asyncio.run(measure())
