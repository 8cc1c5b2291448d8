"""The faults that both chaos runs cause. The seed fixes which come in what order; the machine decides the rest."""

import asyncio
import contextlib
import random
import subprocess
import time
from collections import Counter

import psutil

from tests.adapters.rig import OWNER
from tests.chaos.audit import NOT_YET
from tests.emulators.events import until
from tests.harness import CLAWMINI

STRANGER = 6666
FAULTS = ["limit", "error", "cut", "hang", "outage", "gateway", "session", "download", "redeliver", "stranger"]
FAULTS += ["restart"]
PATIENCE = 120  # seconds without any progress


class Storm:
    """A subclass sends the traffic. The fault `x` is the method `_x`, which is given an app."""

    def __init__(self, hub, seed, apps):
        self.hub = hub
        self.random = random.Random(seed)
        self.apps = apps  # Telegram, then Discord
        self.caused = Counter()
        self.problems = []
        self._program = [CLAWMINI]
        self._passing = set()
        self._last = {}  # each app's latest message

    def evidence(self):
        raise NotImplementedError

    def audit(self):
        raise NotImplementedError

    def processes(self):
        """All that this run's hubs started, known by a home folder that only they have."""
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("HOME") == self.hub.env["HOME"]:
                    yield process

    def close(self):
        self.hub.close()
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()

    async def _begin(self):
        for app in self.apps:
            app.ready.clear()
        self._start()
        for app in self.apps:  # a first start takes what was sent before it for history
            await until(app.ready.is_set, PATIENCE)

    async def _cause(self, fault):
        self.caused[fault] += 1
        await getattr(self, f"_{fault}")(self.random.choice(self.apps))

    async def _finish(self):
        """Waits for the last answers, stops the hub, and gives the broken promises."""
        await self._progress(lambda: not any(line.startswith(NOT_YET) for line in self.audit()), every=1)
        await asyncio.to_thread(self.hub.stop)
        self.problems += [f"left behind: {process.cmdline()}" for process in self.processes()]
        if "Traceback" in self.hub.log:
            self.problems.append("the hub logged a traceback")
        return [*self.problems, *self.audit()]

    async def _progress(self, condition, every=0.02):
        """False if the condition doesn't come to hold, and the bots have long been silent."""
        since = time.monotonic()
        while not condition():
            if self.hub.process.poll() is not None:
                self.problems.append(f"the hub ended by itself, with code {self.hub.process.returncode}")
                self._start()
            latest = max(map(_last_sent_at, self.apps))
            if time.monotonic() - max(since, latest) > PATIENCE:
                return False
            await asyncio.sleep(every)
        return True

    def _start(self):
        hub = self.hub
        argv = [*self._program, "serve", "--quiet"]
        hub.process = subprocess.Popen(argv, cwd=hub.root, env=hub.env, stdin=subprocess.DEVNULL)

    def _crash(self):
        self.hub.kill()

    async def _shut_down(self):
        self.hub.process.terminate()
        await until(lambda: self.hub.process.poll() is not None, PATIENCE, lambda: "the hub did not stop")

    def _for_a_while(self, undo):
        async def later(seconds):
            await asyncio.sleep(seconds)
            undo()

        self._passing.add(asyncio.create_task(later(self.random.uniform(0.2, 1.5))))

    async def _kill(self, app):
        if self.random.random() < 0.1:  # so that some kills hit a start, and its recovery
            self._crash()
            self._start()
            await asyncio.sleep(self.random.uniform(0.2, 1.5))
        self._crash()
        self._start()

    async def _restart(self, app):
        await self._shut_down()
        self._start()

    async def _hang(self, app):
        """A send hangs, before or after it has arrived, until the hub is killed."""
        held, hold = len(app.of_kind("held")), self.random.random() < 0.7
        app.hold_next(after=hold)
        app.dm(OWNER, "/status")  # so that something is sent
        await self._progress(lambda: len(app.of_kind("held")) > held)
        self._crash()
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


def _last_sent_at(app):
    return next((event.at for event in reversed(app.events) if event.kind == "send"), 0)
