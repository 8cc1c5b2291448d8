"""The long chaos run: `python -m tests.chaos`. It needs Linux."""

import argparse
import asyncio
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.chaos.audit import outcomes
from tests.chaos.storm import storm_in


async def main(args):
    folder, started = Path(tempfile.mkdtemp(prefix="clawmini-chaos-")), time.monotonic()
    print(f"Seed {args.seed}: {args.messages} messages and {args.kills} kills, in {folder}", flush=True)
    async with storm_in(folder, args.seed) as storm:
        problems = await storm.run(args.messages, args.kills)
        evidence = storm.evidence()
    (folder / "shown.txt").write_text("".join(f"{app}: {t!r}\n" for app, all in evidence.shown.items() for t in all))
    print("Faults:", dict(storm.caused))
    print("Outcomes:", dict(Counter(found[0]["outcome"] for found in outcomes(evidence).values())))
    print("Jobs and sub-agents:", dict(Counter(name[0] for name in evidence.diary["made"])))
    print(*problems[:100], f"{len(problems)} broken promises in {time.monotonic() - started:.0f} s.", sep="\n")
    if not problems:
        shutil.rmtree(folder)
    return bool(problems)


parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--messages", type=int, default=10_000)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
sys.exit(asyncio.run(main(parser.parse_args())))
