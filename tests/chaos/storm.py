"""Sends the traffic and causes the faults. The seed fixes which come in what order; the machine decides the rest."""

import asyncio
import contextlib
import random
import resource
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil

from tests.chaos.audit import NOT_YET, audit
from tests.chaos.evidence import Evidence, Tally
from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.telegram import FakeTelegram
from tests.harness import CLAWMINI, Hub

OWNER, STRANGER = 1001, 6666
KINDS = {"plain": 70, "slow": 5, "long": 4, "attach": 6, "upload": 3, "job": 3, "delegate": 3, "fail": 1, "litter": 3}
FAULTS = ["limit", "error", "cut", "hang", "outage", "gateway", "session", "download", "redeliver", "stranger", "disk"]
FAULTS += ["restart"]
AHEAD = 25  # messages that may be unanswered before the sender waits
PATIENCE = 120  # seconds without any progress


class Storm:
    def __init__(self, folder, seed, apps):
        self.hub, self.random, self.apps = Hub(folder).init(), random.Random(seed), apps
        self.diary, self.sent, self.caused = folder / "diary", {app.name: [] for app in apps}, Counter()
        self.problems, self._passing, self._last = [], set(), {}
        self.diary.touch()
        self.hub.env["CHAOS_DIARY"] = str(self.diary)
        self.hub.agent(Path(__file__).with_name("agent.sh").read_text())
        for app, debounce in zip(apps, self.random.sample([0, 20], 2), strict=True):
            config = app.config(OWNER) | {"chatId": app.name, "debounceMs": debounce}
            self.hub.write(f"adapters/{app.name}/config.json", config)

    async def run(self, messages, kills):
        self._start()
        for app in self.apps:  # a first start takes what was sent before it for history
            await until(app.ready.is_set, PATIENCE)
        tally = Tally([self.hub.workspace.chat_log(app.name) for app in self.apps])
        faults = ["kill"] * kills + FAULTS * max(1, kills // 6)
        moments = [(self.random.randrange(messages), fault) for fault in faults]
        for number in range(messages):
            self._send(number, *self.random.choices(list(KINDS), KINDS.values()))
            await asyncio.sleep(self.random.expovariate(100))
            for fault in (fault for moment, fault in moments if moment == number):
                self.caused[fault] += 1
                await getattr(self, f"_{fault}")(self.random.choice(self.apps))
            if not await self._progress(lambda number=number: number - tally.settled() < AHEAD):
                return [*self.problems, f"stalled at message {number}", *audit(self.evidence())]
        await asyncio.gather(*self._passing, asyncio.sleep(2))  # by when every job is due
        # Kills may have hit every one of a rare kind. These also show that the hub is past its last start.
        for number, kind in enumerate(("attach", "upload", "job", "delegate", "plain"), messages):
            self._send(number, kind)
        await self._progress(lambda: not any(line.startswith(NOT_YET) for line in audit(self.evidence())), every=1)
        await asyncio.to_thread(self.hub.stop)
        self.problems += [f"left behind: {process.cmdline()}" for process in self.processes()]
        self.problems += ["the hub logged a traceback"] if "Traceback" in self.hub.log else []
        return [*self.problems, *audit(self.evidence())]

    def evidence(self):
        return Evidence.gather(self.hub.home, self.diary, self.sent, self.apps)

    def processes(self):
        """All that this run's hubs started, known by a variable that only they have."""
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("CHAOS_DIARY") == str(self.diary):
                    yield process

    def _send(self, number, kind):
        app = self.random.choice(self.apps)
        self.sent[app.name].append((f"m{number}", kind))
        if kind == "attach":
            self._last[app] = app.document(OWNER, "note.txt", f"ok-f{number}.\n".encode(), text=f"m{number} {kind}")
        else:
            self._last[app] = app.dm(OWNER, f"m{number} {kind}")

    async def _progress(self, condition, every=0.02):
        """False if the condition doesn't come to hold, and the bots have long been silent."""
        since = time.monotonic()
        while not condition():
            if self.hub.process.poll() is not None:
                self.problems.append(f"the hub ended by itself, with code {self.hub.process.returncode}")
                self._start()
            latest = max((event.at for app in self.apps for event in app.of_kind("send")[-1:]), default=0)
            if time.monotonic() - max(since, latest) > PATIENCE:
                return False
            await asyncio.sleep(every)
        return True

    def _start(self):
        argv, hub = [CLAWMINI, "serve", "--quiet"], self.hub
        hub.process = subprocess.Popen(argv, cwd=hub.root, env=hub.env, stdin=subprocess.DEVNULL)

    def _for_a_while(self, undo):
        async def later(seconds):
            await asyncio.sleep(seconds)
            undo()

        self._passing.add(asyncio.create_task(later(self.random.uniform(0.2, 1.5))))

    async def _kill(self, app):
        if self.random.random() < 0.1:  # so that some kills hit a start, and its recovery
            self.hub.kill()
            self._start()
            await asyncio.sleep(self.random.uniform(0.2, 1.5))
        self.hub.kill()
        self._start()

    async def _restart(self, app):
        self.hub.process.terminate()
        await until(lambda: self.hub.process.poll() is not None, PATIENCE, lambda: "the hub did not stop")
        self._start()

    async def _hang(self, app):
        """A send hangs, before or after it has arrived, until the hub is killed."""
        held, hold = len(app.of_kind("held")), self.random.random() < 0.7
        app.hold_next(after=hold)
        app.dm(OWNER, "/status")  # so that something is sent
        await self._progress(lambda: len(app.of_kind("held")) > held)
        self.hub.kill()
        self._start()

    async def _limit(self, app):
        app.fail_next(status=429, retry_after=1)

    async def _error(self, app):
        app.fail_next(self.random.randint(1, 3), status=self.random.choice([500, 502, 503]))

    async def _cut(self, app):
        app.drop_next(self.random.randint(1, 2))

    async def _outage(self, app):
        app.offline = True
        self._for_a_while(lambda: setattr(app, "offline", False))
        if app.name == "discord":
            await app.drop_gateway()

    async def _gateway(self, _):
        await self.apps[1].drop_gateway(self.random.choice([None, 4000]))

    async def _session(self, _):
        await self.apps[1].drop_gateway(resumable=False)

    async def _download(self, app):
        app.failing_downloads = 2

    async def _redeliver(self, app):
        if app in self._last:
            app.redeliver(self._last[app])

    async def _stranger(self, app):
        app.dm(STRANGER, "m99999999 plain")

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
async def storm_in(folder, seed):
    async with FakeTelegram() as telegram, FakeDiscord() as discord:
        discord.nonce_seconds = 180
        storm = Storm(folder, seed, [telegram, discord])
        try:
            yield storm
        finally:
            storm.hub.close()
            for process in storm.processes():
                process.kill()
