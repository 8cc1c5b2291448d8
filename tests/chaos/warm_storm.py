"""The chaos run with the real Claude Code and Codex, on a machine that `clawmini setup` has set up."""

import asyncio
import contextlib
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil

from tests.adapters.rig import OWNER
from tests.chaos import warm_audit
from tests.chaos.audit import TASK
from tests.chaos.evidence import left_on, logs_in
from tests.chaos.lane import Lane, Stop, doubted_in
from tests.chaos.model import TaskModel
from tests.chaos.owner import Owner
from tests.chaos.storm import FAULTS, PATIENCE, Storm
from tests.chaos.warm_audit import Trace, WarmEvidence
from tests.day.phone import Phone
from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.internet import NAMES, PUBLIC, made_up_hosts, site
from tests.emulators.telegram import FakeTelegram
from tests.harness import CLAWMINI, Hub, is_alive
from tests.hub.drivers import isolation
from tests.hub.drivers.test_end_to_end import CLIS

KINDS = {"plain": 16, "tool": 10, "steps": 2, "steer": 2, "burst": 1, "approve": 2, "deny": 1, "host": 1, "refuse": 1}
KINDS |= {"question": 2, "background": 2, "litter": 1, "park": 1, "failover": 1, "stop": 2, "new": 1, "undo": 1}
KINDS_WHEN_ASKING = {"tool": 5, "deny": 2, "steps": 1, "stop": 1}
COMMANDS = ["/stop", "/stop", "/approve", "/deny", "/new", "/interrupt", "/status", "/undo", "/tasks"]
# Each situation that a run has to meet, and the kind of traffic or the fault that leads to it.
SITUATIONS = {
    "answer by claude": "plain",
    "answer by codex": "plain",
    "command in the sandbox": "tool",
    "several passages": "steps",
    "snapshot": "tool",
    "steering": "steer",
    "approved command outside": "approve",
    "outside refused": "deny",
    "tool allowed": "tool",
    "tool refused": "deny",
    "typed answer": "question",
    "host through the gate": "host",
    "host refused": "refuse",
    "parked, then run": "park",
    "failover": "failover",
    "background report": "background",
    "turn stopped": "stop",
    "continued after a kill": "kill_at_work",
    "passage owed through a kill": "kill_at_work",
    "stop during an outage": "stop_while_down",
    "restore with work waiting": "restore",
    "clock forward": "clock",
    "clock back": "clock",
}
TRIES = 4  # at the end, for each situation that the storm has not met
CATCH_UP = 4  # seconds after a start within which the hub has surely held its turns back for a bot's backlog
HOUR = 3600
CLAUDE = "default"  # the agent that `setup` makes


class WarmStorm(Storm):
    def __init__(self, folder, seed, apps, model, fetched):
        super().__init__(Hub(folder), seed, apps)
        telegram, discord = apps
        self.folder = folder
        self.model = model
        self.lanes = [
            Lane("telegram", telegram, CLAUDE),
            Lane("discord", discord, "codex"),
            Lane("ask_telegram", telegram, "codex", asks=True),
            Lane("ask_discord", discord, CLAUDE, asks=True),
        ]
        self.kinds = {}  # of each task that was sent
        self.met_in_the_storm = {}
        self.owner = None
        self._fetched = fetched
        self._mounts = _mounts_in(folder)
        self._left = []
        self._orphans = []  # what the last hub was running when it was killed
        self._started_at = 0
        self._outage_at = 0
        self._clock_file = folder / "clock"
        self._turns = 0
        self._counted = dict.fromkeys((lane.name for lane in self.lanes), 0)
        self._is_calm = False

    # The run

    async def run(self, turns, kills, report=lambda line: None):
        await self._set_up()
        thumb = asyncio.create_task(self.owner.run())
        try:
            async with asyncio.TaskGroup() as tasks:
                for lane in self.lanes:
                    tasks.create_task(self._keep_busy(lane))
                await self._rage(turns, kills, report)
                self._is_calm = True
            await asyncio.gather(*self._passing)
            self.met_in_the_storm = self.met()
            await self._meet_the_rest()
            await asyncio.gather(*map(self._undo_a_turn, self.lanes[:2]))
            await self._finish()
            self._look_for_leftovers()
        except* TimeoutError as stalls:
            self.problems += [f"stalled: {stall}" for stall in stalls.exceptions]
        finally:
            thumb.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await thumb
        met = self.met()
        return [*self.problems, *self.audit(), *(f"never met: {name}" for name in SITUATIONS if not met[name])]

    async def _rage(self, turns, kills, report):
        """Faults come at given numbers of turns. One that is overdue waits for a turn, so that each finds work."""
        rounds = max(1, kills // 20)
        faults = [*FAULTS, "clock", "commands_offline"] * rounds + ["restore"] * max(1, kills // 40)
        ways_to_kill = ["kill", "kill_at_work", "stop_while_down", "kill", "commands_while_down"]
        faults += [ways_to_kill[number % len(ways_to_kill)] for number in range(kills)]
        began = time.monotonic()
        reported = 0
        for moment, fault in sorted((self.random.randrange(turns), fault) for fault in faults):
            await self._wait(lambda moment=moment: self._count_turns() >= moment, f"turn {moment}")
            await asyncio.sleep(self.random.uniform(0, 0.2))
            await self._cause(fault)
            if time.monotonic() - reported > 15:
                reported = time.monotonic()
                report(f"{reported - began:.0f} s: {self._turns} turns, {self.caused['kill -9']} kills")
        await self._wait(lambda: self._count_turns() >= turns, "the last turn")

    async def _meet_the_rest(self):
        met = self.met_in_the_storm
        for attempt in range(TRIES):
            for name, way in SITUATIONS.items():
                if met[name]:
                    continue
                lanes = self.lanes[2:] if name.startswith("tool ") else self.lanes[:2]
                lane = lanes[(attempt + name.endswith("codex")) % 2]
                if way not in KINDS:
                    await self._cause(way)
                await self._play(lane, way if way in KINDS else "plain")
                await asyncio.gather(*map(self._until_idle, self.lanes))
                met = self.met()

    async def _undo_a_turn(self, lane):
        """After all that, snapshots still work."""
        await self._play(lane, "tool")
        before = (lane.folder / "work.txt").read_text()
        await self._play(lane, "tool")
        if (lane.folder / "work.txt").read_text() == before:
            self.problems.append(f"not run: the last turn in {lane.name} changed nothing")
        lane.type("/undo")
        await until(lambda: (lane.folder / "work.txt").read_text() == before, PATIENCE, lambda: f"/undo in {lane.name}")

    def evidence(self):
        lanes = [lane.catch_up() for lane in self.lanes]
        lines = [line.split() for lane in lanes for line in (lane.folder / "diary").read_text().splitlines()]
        # /proc/uptime also counts the time that the machine slept.
        slept = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
        traces = [Trace(step, command, where, float(uptime) - slept) for step, command, where, uptime in lines]
        records = [(lane, record) for lane in lanes for record in lane.timeline if "id" in record]
        gone = [record["content"] for lane, record in records if record["id"] in lane.rolled_back]
        return WarmEvidence(
            sent={lane.name: lane.sent for lane in lanes},
            logs=logs_in(self.hub.home),
            diary={"ran": [trace.step for trace in traces], "made": [], "uploaded": []},
            shown={lane.name: left_on(lane.app, lane.thread) for lane in lanes},
            rolled_back={*TASK.findall("\n".join(gone)), *(task for _, each in records for task in doubted_in(each))},
            lanes=lanes,
            passages=self.model.passages,
            commands=self.model.commands,
            traces=traces,
            fetched=self._fetched,
            allowed=self.owner.allowed,
            heard=self.model.heard,
            typed_answers=self.model.typed_answers,
            refused=self.model.refused,
            left=self._left,
        )

    def audit(self):
        return warm_audit.audit(self.evidence())

    def met(self):
        return warm_audit.situations(self.evidence())

    # The machine

    async def _set_up(self):
        hub = self.hub
        telegram, discord = self.apps
        for name in ("claude", "codex"):
            hub.env |= CLIS[name].environment(self.folder / "home", self.model.url)
        hub.env |= {"CLAWMINI_TELEGRAM_API_BASE_URL": telegram.url, "CHAOS_OUTSIDE": "1"}
        (self.folder / "home/.gitconfig").write_text("[user]\nname = Mara\nemail = mara@example.org\n")
        self._phone = Phone(hub, telegram, self.model)
        await self._phone.set_up(CLIS["claude"])
        await asyncio.to_thread(hub.cli, "down")
        await asyncio.to_thread(hub.cli, "agents", "add", "codex", "-t", "codex")
        files = {"step.sh": Path(__file__).with_name("step.sh").read_text(), "work.txt": "", ".gitignore": "diary\n"}
        for lane in self.lanes:
            lane.folder = self._phone.repository(lane.name, files)
            (lane.folder / "diary").touch()
            settings = {"directory": str(lane.folder), "defaultAgent": lane.agent}
            hub.write(f"chats/{lane.name}/settings.json", settings | ({"approvals": "ask"} if lane.asks else {}))
        hub.configure("adapters/telegram/config.json", chatId="telegram")
        hub.write("adapters/discord/config.json", discord.config(OWNER) | {"chatId": "discord"})
        self._take_over_the_clock()
        await self._begin()
        for lane in self.lanes[2:]:
            lane.thread = lane.app.open_thread(OWNER, lane.name)
            lane.type(f"/chat {lane.name}")
            await lane.app.wait_for(lambda event, lane=lane: (event.kind, event.thread) == ("send", lane.thread))
        for lane in self.lanes:
            lane.follow(hub.workspace.chat_log(lane.name))
        by_name = {lane.name: lane for lane in self.lanes}
        self.model.place_in = lambda chat: len(by_name[chat].catch_up().timeline)
        self.owner = Owner(self.lanes, self.kinds, self.random)

    def _take_over_the_clock(self):
        """libfaketime moves the date for the hub alone: given to the loader like this, no child inherits it."""
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        assert library, "Install libfaketime first."
        launcher = Path(__file__).with_name("under_faketime.py")
        self._program = ["ld.so", "--preload", library, sys.executable, "-P", launcher, CLAWMINI]
        self._set_clock(0)
        self.hub.env["FAKETIME_TIMESTAMP_FILE"] = str(self._clock_file)
        self.hub.env |= dict.fromkeys(("FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"), "1")
        self.hub.env["FAKETIME_FORCE_MONOTONIC_FIX"] = "0"

    def _set_clock(self, ahead):
        self.model.clock_ahead = ahead
        draft = self._clock_file.with_suffix(".new")
        draft.write_text(f"+{ahead}\n")
        draft.replace(self._clock_file)

    def _start(self):
        self._started_at = time.monotonic()
        super()._start()

    def _crash(self):
        self.caused["kill -9"] += 1
        self._check_orphans()
        with contextlib.suppress(psutil.Error):
            self._orphans += psutil.Process(self.hub.process.pid).children(recursive=True)
        at = time.monotonic()
        super()._crash()
        self._note_end(at)

    async def _shut_down(self):
        await super()._shut_down()
        self._note_end(time.monotonic())

    def _note_end(self, at):
        for lane in self.lanes:
            lane.hub_ended(at)
        self._free_the_clock()

    def _free_the_clock(self):
        """libfaketime leaves two files if it is killed, and fails in the next process that has the same id."""
        for name in ("faketime_shm", "sem.faketime_sem") if self.hub.process else ():
            Path(f"/dev/shm/{name}_{self.hub.process.pid}").unlink(missing_ok=True)

    def _check_orphans(self):
        """Once a hub runs an agent, nothing is left of the hubs before it."""
        if self.model.asked_at > self._started_at + 0.2:
            alive = [process for process in self._orphans if process.is_running() and is_alive(process.pid)]
            self._left += [f"process {process.cmdline()} of a killed hub" for process in alive]
            self._orphans = []

    def _look_for_leftovers(self):
        self._left += [f"mount {mount}" for mount in _mounts_in(self.folder) - self._mounts]
        for lane in self.lanes:
            changed = self._phone.git(lane.folder, "status", "--porcelain").splitlines()
            self._left += [f"file {line} in {lane.name}" for line in changed if not line.endswith(" work.txt")]

    def close(self):
        super().close()
        self._free_the_clock()

    # The traffic

    async def _wait(self, condition, what):
        if not await self._progress(condition):
            raise TimeoutError(f"waiting for {what}")

    async def _until_idle(self, lane):
        """Other chats' answers are no sign of progress in this one, but each new hub gets the whole time."""
        began = time.monotonic()
        while not self._looked_at(lane).is_idle:
            if time.monotonic() - max(began, self._started_at) > PATIENCE:
                raise TimeoutError(f"{lane.name} after {lane.sent[-1:]}")
            await asyncio.sleep(0.01)

    def _looked_at(self, lane):
        for stop in lane.catch_up().stops[-3:]:
            is_prompt = 0 < stop.heard_at < stop.sent_at + CATCH_UP and self._outage_at < stop.sent_at - 2
            stop.is_ahead_of_work |= stop.found_hub_down and is_prompt
        return lane

    def _count_turns(self):
        for lane in self.lanes:
            new = lane.timeline[self._counted[lane.name] :]
            self._counted[lane.name] += len(new)
            self._turns += sum("outcome" in record and "agentId" in record for record in new)
        return self._turns

    async def _keep_busy(self, lane):
        kinds = list(Counter(KINDS_WHEN_ASKING if lane.asks else KINDS).elements())
        deck = []
        while not self._is_calm:
            deck = deck or self.random.sample(kinds, len(kinds))
            await self._play(lane, deck.pop())
            if lane.asks:  # each kill costs a new process in every chat that is busy
                await asyncio.sleep(self.random.uniform(0, 6))

    async def _play(self, lane, kind):
        if kind in ("steer", "stop"):
            await self._set_to_work(lane)
        if kind == "stop":
            self._command(lane, self.random.choice(["/stop", "/stop", "/interrupt"]))
        elif kind in ("new", "undo"):
            self._command(lane, f"/{kind}")
        elif kind in ("steer", "burst"):
            for _ in range(1 if kind == "steer" else 3):
                self._send(lane, "tool")
                await asyncio.sleep(self.random.uniform(0, 0.1))
        else:
            self._send(lane, kind)
        await self._until_idle(lane)
        if kind == "failover":
            lane.type("/stand-in off")
        if kind == "background" and self._is_calm:
            await asyncio.sleep(4)  # the hub looks for its end every two seconds

    async def _set_to_work(self, lane):
        task = self._send(lane, "slow")
        await self._wait(lambda: task in self.model.waiting_in or lane.catch_up().is_idle, task)

    def _send(self, lane, kind):
        task = f"m{len(self.kinds)}"
        self.kinds[task] = kind
        lane.sent.append((task, kind))
        lane.unheard.add(task)
        self._last[lane.app] = lane.type(f"{task} {kind}")
        return task

    def _command(self, lane, command):
        if command == "/approve":
            self.owner.say_yes(lane, command)
            return
        key = f":{lane.type(command)}"
        if command == "/stop":
            is_down = self.hub.process.poll() is not None
            lane.stops.append(Stop({task for task, _ in lane.sent}, time.monotonic(), is_down, key))

    # The faults that only this run has

    def _dm_of(self, app):
        return self.lanes[self.apps.index(app)]

    def _send_commands(self, app):
        for _ in range(self.random.randint(1, 3)):
            lane = self.random.choice([lane for lane in self.lanes if lane.app is app])
            self._command(lane, self.random.choice(COMMANDS))

    async def _cause(self, fault):
        if fault in ("outage", "commands_offline", "gateway", "session"):
            self._outage_at = time.monotonic()
        await super()._cause(fault)

    async def _commands_offline(self, app):
        await self._outage(app)
        self._send_commands(app)

    async def _commands_while_down(self, app):
        self._crash()
        self._send_commands(app)
        self._start()

    async def _kill_at_work(self, app):
        await self._set_to_work(self._dm_of(app))
        await asyncio.sleep(self.random.uniform(0.3, 0.7))
        self._crash()
        self._start()

    async def _stop_while_down(self, app):
        lane = self._dm_of(app)
        if self._is_calm:
            await self._set_to_work(lane)
        self._crash()
        self._send(lane, "tool")
        self._command(lane, "/stop")
        self._start()
        await self._wait(lambda: self._looked_at(lane).stops[-1].heard_at, "/stop")

    async def _clock(self, app):
        """Never behind the CLIs' clock, for which a quota's return would then be past."""
        self._set_clock(0 if self.model.clock_ahead else self.random.choice([2, 26, 24 * 40]) * HOUR)

    async def _restore(self, app):
        """The backup is made with work under way and waiting. That work is done, and then the backup is put back."""
        lane = self._dm_of(app)
        backup = self.folder / "backup.tar"
        await self._set_to_work(lane)
        self._crash()
        subprocess.run(["tar", "-cf", backup, "--warning=no-file-ignored", ".clawmini"], cwd=self.hub.root, check=True)
        self._start()
        task = self._send(lane, "tool")
        await self._wait(lambda: task in self.model.heard or lane.catch_up().is_idle, task)
        await self._shut_down()
        if "Traceback" in self.hub.log:
            self.problems.append("the hub logged a traceback")
        shutil.move(self.hub.home, self.folder / f"replaced-{self.caused['restore']}")
        subprocess.run(["tar", "-xf", backup], cwd=self.hub.root, check=True)
        self._last.clear()  # a service repeats only what the bot has not confirmed
        for each in self.lanes:
            each.follow(self.hub.workspace.chat_log(each.name))
        self._start()


def _mounts_in(folder):
    """In any process's namespace."""
    found = set()
    for table in [Path("/proc/thread-self/mountinfo"), *Path("/proc").glob("[0-9]*/mountinfo")]:
        with contextlib.suppress(OSError):
            found |= {" ".join(line.split()[3:5]) for line in table.read_text().splitlines() if str(folder) in line}
    return found


@contextlib.asynccontextmanager
async def warm_storm_in(folder, seed, turns):
    """The only network is loopback. Each task has a host of its own, so that an answer opens no other's."""
    hosts = NAMES | {f"m{number}.example": PUBLIC for number in range(3 * turns + 500)}
    with isolation.loopback_only(), made_up_hosts(folder, hosts):
        async with TaskModel() as model, FakeTelegram() as telegram, FakeDiscord() as discord, site(PUBLIC, 80) as web:
            discord.nonce_seconds = 180
            with contextlib.closing(WarmStorm(folder, seed, [telegram, discord], model, web.requests)) as storm:
                yield storm
