"""What the sandbox's gate costs a download and the other chats, and the memory of a sandbox's helper processes.

Run `python -m benchmarks.gate` as root. It needs curl, and makes a network namespace with only its own server.
"""

import asyncio
import contextlib
import multiprocessing
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

import psutil

from benchmarks.measure import figure, ratio, workspace
from tests.adapters.rig import Bot
from tests.emulators.events import until
from tests.emulators.internet import PUBLIC, made_up_hosts
from tests.emulators.telegram import FakeTelegram
from tests.hub.drivers.isolation import loopback_only

MEGABYTES = 200
ROUNDS = 3
DMS = 7  # in each round
HOST = "packages.example"
CURL = f"/usr/bin/curl -sSf -w '%{{size_download}} %{{time_total}}' http://{HOST}/"
EVALUATE = 'eval "$CLAW_CLI_MESSAGE"'


def serve(listener):
    block = bytes(10**6)
    while True:
        client = listener.accept()[0]
        with client, contextlib.suppress(OSError):
            client.recv(1 << 16)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (MEGABYTES * len(block)))
            for _ in range(MEGABYTES):
                client.sendall(block)


@contextlib.contextmanager
def server():
    """In a process of its own, so that it holds up no DM."""
    with socket.create_server((PUBLIC, 80)) as listener:
        process = multiprocessing.get_context("fork").Process(target=serve, args=[listener])
        process.start()
        try:
            yield
        finally:
            process.kill()
            process.join()


def seconds_in(output):
    size, seconds = output.split()
    if int(size) != MEGABYTES * 10**6:
        raise SystemExit(f"The download ended after {size} bytes.")
    return float(seconds)


def downloads(hub):
    """To a file, as a package manager does, and to nowhere, which shows the gate's whole cost."""
    for name, target, limit in (("to a file", "download", 2), ("discarded", "/dev/null", None)):
        curl = f"rm -f download; {CURL} -o {target}"
        direct = []
        plain = []
        tunnelled = []
        for _ in range(ROUNDS):
            direct.append(seconds_in(subprocess.check_output(curl, shell=True, cwd=hub.root, env=hub.env)))
            plain.append(seconds_in(hub.send(curl, chat="download", agent="walled")["content"]))
            tunnelled.append(seconds_in(hub.send(f"{curl} --proxytunnel", chat="download", agent="walled")["content"]))
        ratio(f"{MEGABYTES} MB {name}, against direct: plain", median(plain), median(direct), limit)
        ratio("  tunnelled", median(tunnelled), median(direct), limit)


async def dm_seconds(bot):
    times = []
    for _ in range(DMS):
        began = time.monotonic()
        answer = await bot.ask(uuid.uuid4().hex)
        times.append(answer.at - began)
    return times


@contextlib.asynccontextmanager
async def downloading(hub, agent):
    """One download after another, in a chat of its own."""
    flag = hub.root / "downloading"
    again = f"touch {flag.name}; while [ -e {flag.name} ]; do {CURL} -o /dev/null --proxytunnel || exit; done"
    message = await asyncio.to_thread(hub.post, again, chat="download", agent=agent)
    await until(flag.exists)
    yield
    flag.unlink()
    result = await asyncio.to_thread(hub.outcome, message, "download")
    if result["outcome"] != "answered":
        raise SystemExit(f"The downloads failed: {result}")


async def dms(hub, bot):
    """A download takes processor time from the hub even with no gate, so that is measured too."""
    idle = []
    busy = {"walled": [], "bare": []}
    for _ in range(ROUNDS):
        idle += await dm_seconds(bot)
        for agent, times in busy.items():
            async with downloading(hub, agent):
                times += await dm_seconds(bot)
    ratio("Another chat's DM during downloads through the gate, against idle", median(busy["walled"]), median(idle), 2)
    ratio("  during direct downloads, against idle", median(busy["bare"]), median(idle))


def helpers(hub):
    """What lies between the hub and the agent's command."""
    keeper = next(child for child in psutil.Process(hub.process.pid).children() if "keeper" in str(child.cmdline()))
    bubblewraps = [child for child in keeper.children(recursive=True) if child.name() == "bwrap"]
    for name, processes in (("its keeper", [keeper]), (f"its {len(bubblewraps)} of bubblewrap", bubblewraps)):
        memories = [process.memory_full_info() for process in processes]
        figure(f"A sandbox's helper processes, {name}: resident", sum(one.rss for one in memories) / 2**20, "MiB")
        figure("  not shared with any other process", sum(one.uss for one in memories) / 2**20, "MiB")


async def measure(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        subprocess.run(["git", "init", "-q"], cwd=hub.root, check=True)
        hub.agent(EVALUATE, "walled", sandbox=True, hosts=[HOST], directory=".")
        hub.agent(EVALUATE, "bare", sandbox=False, directory=".")
        await bot.start()
        await asyncio.to_thread(downloads, hub)
        await dms(hub, bot)
        async with downloading(hub, "walled"):
            helpers(hub)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        loopback_only(),
        made_up_hosts(Path(folder)),
        server(),
        workspace() as hub,
    ):
        asyncio.run(measure(hub))
