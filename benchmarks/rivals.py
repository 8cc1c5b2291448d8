"""clawmini against ductor, and against a cold run of each CLI, with real CLIs and a model that answers at once.

Run `python -m benchmarks.rivals` as root, after `.ci/install-agent-clis`. Everything but the download of ductor
happens with loopback as the only network.
"""

import argparse
import asyncio
import itertools
import signal
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from statistics import median

import psutil

from benchmarks import rivals_products as products
from benchmarks.measure import figure, ratio
from benchmarks.snapshots import make_repository
from tests.emulators.model import ModelServer
from tests.emulators.telegram import FakeTelegram
from tests.hub.drivers import clis, isolation

PAUSE = 1.5  # seconds before each DM, the first included: longer than either product's debounce
TIMEOUT = 120
WARM, FIRST, START = "DM to answer, warm session", "DM to answer, first turn after start", "start to first poll"
MEMORY, AGENT = "idle memory, agent not counted", "memory of the warm agent"
TARGETS = {WARM: 0.2, FIRST: 1, START: 0.2}
COLD = {  # a CLI's arguments for one turn, and the target for a warm DM against it
    "claude": ("-p --output-format stream-json --verbose", 0.4),
    "gemini": ("-o stream-json --skip-trust -m gemini-3.8-flash", 0.1),
    "opencode": ("run --format json --title chat", 0.1),
}
_numbers = itertools.count()


@asynccontextmanager
async def machine(cli):
    """A repository of 1,000 files, and an environment with a new HOME in which the CLI reaches the scripted model."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        async with ModelServer() as model:
            (root := Path(folder, "work")).mkdir()
            make_repository(root, 1000)
            yield root, cli.environment(Path(folder, "home"), model.url)


async def dm_to_answer(telegram):
    await asyncio.sleep(PAUSE)
    answer, sent = f"Answer {next(_numbers)} is here", time.monotonic()
    telegram.dm(products.OWNER, f"[[say: {answer}]]")
    event = await telegram.wait_for(lambda e: e.kind in ("send", "edit") and e.text.startswith(answer), TIMEOUT)
    return event.at - sent


async def one_life(command, root, env, telegram, turns, figures):
    log = root.parent / "output.txt"
    telegram.ready.clear()
    with log.open("w") as output:
        started = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *command, cwd=root, env=env, stdin=asyncio.subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        await asyncio.wait_for(telegram.ready.wait(), TIMEOUT)
        figures[START].append(time.monotonic() - started)
        figures[FIRST].append(await dm_to_answer(telegram))
        figures[WARM] += [await dm_to_answer(telegram) for _ in range(turns)]
        await asyncio.sleep(PAUSE)
        figures[MEMORY].append(psutil.Process(process.pid).memory_info().rss / 2**20)
        family = psutil.Process(process.pid).children(recursive=True)
        figures[AGENT].append(sum(child.memory_info().rss for child in family) / 2**20)
    except TimeoutError as error:
        raise SystemExit(f"No answer: {error}\nIts output ended:\n{log.read_text()[-3000:]}") from error
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
        await process.wait()


async def measure(set_ups, cli, starts, turns):
    """Each product's medians. They take turns, so that other load falls on all alike."""
    async with AsyncExitStack() as stack:
        installed, figures = [], [defaultdict(list) for _ in set_ups]
        for set_up in set_ups:
            root, env = await stack.enter_async_context(machine(cli))
            telegram = await stack.enter_async_context(FakeTelegram())
            installed.append((set_up(root, env, telegram, cli), root, env, telegram))
            await one_life(*installed[-1], 0, defaultdict(list))  # fills caches, and makes the session
        for _ in range(starts):
            for product, its_figures in zip(installed, figures, strict=True):
                await one_life(*product, turns, its_figures)
    return [{name: median(values) for name, values in one.items()} for one in figures]


async def cold_run(cli, runs):
    times, pipe = [], asyncio.subprocess.PIPE
    async with machine(cli) as (root, env):
        for _ in range(runs + 1):
            started = time.monotonic()
            process = await asyncio.create_subprocess_exec(
                cli.name, *COLD[cli.name][0].split(), cwd=root, env=env, stdin=pipe, stdout=pipe, stderr=pipe
            )
            output, errors = await process.communicate(b"MSG-cold")
            if b"seen=MSG-cold" not in output:
                raise SystemExit(f"{cli.name} did not answer:\n{errors.decode()[-3000:]}")
            times.append(time.monotonic() - started)
    return median(times[1:])


async def compare(starts, turns):
    known = {cli.name: cli for cli in clis.known()}
    ours, theirs = await measure([products.clawmini, products.ductor], known["claude"], starts, turns)
    for name, target in TARGETS.items():
        ratio(f"{name}, against ductor", ours[name], theirs[name], target)
    figure(f"{MEMORY} (ductor: {theirs[MEMORY]:.0f} MiB)", ours[MEMORY], "MiB", 70)
    for name, (_, target) in COLD.items():
        [with_it] = [ours] if name == "claude" else await measure([products.clawmini], known[name], 1, turns)
        ratio(f"{WARM}, against a cold run of {name}", with_it[WARM], await cold_run(known[name], turns), target)
        figure(f"  {AGENT}", with_it[AGENT], "MiB")
        figure("  of the hub beside it", with_it[MEMORY], "MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3, help="of each product (default: %(default)s)")
    parser.add_argument("--turns", type=int, default=5, help="warm ones, after each start (default: %(default)s)")
    args = parser.parse_args()
    products.install_ductor()
    with isolation.loopback_only():
        asyncio.run(compare(args.starts, args.turns))


if __name__ == "__main__":
    main()
