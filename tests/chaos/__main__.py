"""The long chaos runs: `python -m tests.chaos shell` and `warm`. They need Linux, and the second needs root."""

import argparse
import asyncio
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tests.chaos.audit import outcomes
from tests.chaos.shell_storm import shell_storm_in
from tests.chaos.warm_storm import warm_storm_in


async def with_shell(folder, args):
    async with shell_storm_in(folder, args.seed) as storm:
        problems = await storm.run(args.messages, args.kills)
        evidence = storm.evidence()
    print("Outcomes:", dict(Counter(found[0]["outcome"] for found in outcomes(evidence).values())))
    print("Jobs and sub-agents:", dict(Counter(name[0] for name in evidence.diary["made"])))
    return storm, evidence, problems


async def with_warm_agents(folder, args):
    async with warm_storm_in(folder, args.seed, args.turns) as storm:
        problems = await storm.run(args.turns, args.kills, partial(print, flush=True))
        evidence = storm.evidence()
        met = storm.met()
    print(f"{'Met':28}{'in the storm':>12}{'in all':>8}")
    for name, count in sorted(met.items()):
        print(f"{name:28}{storm.met_in_the_storm.get(name, 0):12}{count:8}")
    return storm, evidence, problems


async def main(args):
    folder = Path(tempfile.mkdtemp(prefix="clawmini-chaos-")).resolve()
    started = time.monotonic()
    print(f"Seed {args.seed}, in {folder}, which is kept if a promise is broken.", flush=True)
    storm, evidence, problems = await args.run(folder, args)
    evidence.save(folder)
    print("Faults:", dict(storm.caused))
    print(*problems[:100], f"{len(problems)} broken promises in {time.monotonic() - started:.0f} s.", sep="\n")
    if not (problems or args.keep):
        shutil.rmtree(folder)
    return bool(problems)


parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
runs = parser.add_subparsers(required=True)
for name, run, size, usual in (
    ("shell", with_shell, "--messages", 10_000),
    ("warm", with_warm_agents, "--turns", 2000),
):
    options = runs.add_parser(name)
    options.add_argument(size, type=int, default=usual)
    options.add_argument("--kills", type=int, default=200)
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--keep", action="store_true", help="keep the evidence of a run that passes")
    options.set_defaults(run=run)
sys.exit(asyncio.run(main(parser.parse_args())))
