"""The chaos run with a shell agent: many quick messages, files, jobs and sub-agents, and also a full disk."""

import asyncio
import contextlib
import resource
from pathlib import Path

from tests.adapters.rig import OWNER
from tests.chaos.audit import audit
from tests.chaos.evidence import Evidence, Tally, left_on, logs_in, notes_in
from tests.chaos.storm import FAULTS, Storm
from tests.emulators.discord import FakeDiscord
from tests.emulators.telegram import FakeTelegram
from tests.harness import Hub

KINDS = {"plain": 70, "slow": 5, "long": 4, "attach": 6, "upload": 3, "job": 3, "delegate": 3, "fail": 1, "litter": 3}
AHEAD = 25  # messages that may be unanswered before the sender waits


class ShellStorm(Storm):
    """Each platform's DM is the chat of the same name."""

    def __init__(self, folder, seed, apps):
        super().__init__(Hub(folder).init(), seed, apps)
        self.sent = {app.name: [] for app in apps}
        self.diary = folder / "diary"
        self.diary.touch()
        self.hub.env["CHAOS_DIARY"] = str(self.diary)
        self.hub.agent(Path(__file__).with_name("agent.sh").read_text())
        for app, debounce in zip(apps, self.random.sample([0, 20], 2), strict=True):
            config = app.config(OWNER) | {"chatId": app.name, "debounceMs": debounce}
            self.hub.write(f"adapters/{app.name}/config.json", config)

    async def run(self, messages, kills):
        await self._begin()
        tally = Tally([self.hub.workspace.chat_log(app.name) for app in self.apps])
        faults = ["kill"] * kills + [*FAULTS, "disk"] * max(1, kills // 6)
        moments = [(self.random.randrange(messages), fault) for fault in faults]
        for number in range(messages):
            self._send(number, *self.random.choices(list(KINDS), KINDS.values()))
            await asyncio.sleep(self.random.expovariate(100))
            for fault in (fault for moment, fault in moments if moment == number):
                await self._cause(fault)
            if not await self._progress(lambda number=number: number - tally.settled() < AHEAD):
                return [*self.problems, f"stalled at message {number}", *self.audit()]
        await asyncio.gather(*self._passing, asyncio.sleep(2))  # by when every job is due
        # Kills may have hit every one of a rare kind. These also show that the hub is past its last start.
        for number, kind in enumerate(("attach", "upload", "job", "delegate", "plain"), messages):
            self._send(number, kind)
        return await self._finish()

    def evidence(self):
        shown = {app.name: left_on(app) for app in self.apps}
        return Evidence(self.sent, logs_in(self.hub.home), notes_in(self.diary), shown)

    def audit(self):
        return audit(self.evidence())

    def _send(self, number, kind):
        app = self.random.choice(self.apps)
        self.sent[app.name].append((f"m{number}", kind))
        if kind == "attach":
            self._last[app] = app.document(OWNER, "note.txt", f"ok-f{number}.\n".encode(), text=f"m{number} {kind}")
        else:
            self._last[app] = app.dm(OWNER, f"m{number} {kind}")

    async def _disk(self, app):
        """No file of the hub's can grow at all, or only by a part of a record."""
        process, log = self.hub.process, self.hub.workspace.chat_log(app.name)
        room = self.random.choice([0, (log.stat().st_size if log.exists() else 0) + self.random.randrange(300)])

        def limit(size):
            if process.poll() is None:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit(room)
        self._for_a_while(lambda: limit(resource.RLIM_INFINITY))


@contextlib.asynccontextmanager
async def shell_storm_in(folder, seed):
    async with FakeTelegram() as telegram, FakeDiscord() as discord:
        discord.nonce_seconds = 180
        with contextlib.closing(ShellStorm(folder, seed, [telegram, discord])) as storm:
            yield storm
