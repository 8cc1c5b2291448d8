"""What snapshots add to a turn. `benchmarks.rivals` has the DM against ductor."""

import subprocess
import time
from functools import partial

import psutil

from benchmarks.measure import command, figure, medians, ratio, workspace

AGENT = 'eval "$CLAW_CLI_MESSAGE"'


def make_repository(folder, count):
    """With files of 2 KB, 25 to a folder."""
    for number in range(count):
        path = folder / f"part{number // 1000}/folder{number // 25}/file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"line of file {number:>6}\n" * 100)
    time.sleep(1.1)  # git reads a file again and again if it is as new as the index
    commit = "git init -q && git add part* && git -c gc.auto=0 -c user.name=a -c user.email=a@example.org commit -qm a"
    subprocess.run(commit, shell=True, check=True, cwd=folder)


def turns(count, limit):
    with workspace() as covered, workspace() as bare:
        make_repository(covered.root, count)
        bare.configure(snapshots=False)
        for hub in (covered, bare):
            hub.agent(AGENT)
            hub.start()
        began = time.perf_counter()
        covered.send("true")
        figure(f"{count:,} files, first snapshot", time.perf_counter() - began, "s")
        print(f"  it says: {[record['content'] for record in covered.records(source='hub')]}")

        def after_an_edit(hub):
            with (hub.root / "owners").open("a") as file:
                file.write("x\n")
            hub.send("true")

        kinds = {
            "a turn that changes nothing": lambda hub: hub.send("true"),
            "a turn after the owner's edit": after_an_edit,
            "a turn that changes a file": lambda hub: hub.send("echo x >> agents"),
            "a turn that changes .gitignore, which needs a whole scan": lambda hub: hub.send("echo x >> .gitignore"),
        }
        status = command(covered, "git", "status", "--porcelain")
        for what, turn in kinds.items():
            # The turn that follows at once waits for what the hub does between turns, which then slows nothing else.
            actions = partial(turn, covered), partial(covered.send, "true"), partial(turn, bare), status
            with_them, following, without, base = medians(*actions, rounds=15)
            ratio(f"  added to {what}, to `git status`", with_them - without, base, limit)
            ratio("    added to a turn that follows it at once", following - without, base, limit)
        sizes = [psutil.Process(hub.process.pid).memory_info().rss / 2**20 for hub in (covered, bare)]
        figure("  memory added", sizes[0] - sizes[1], "MiB", 3)


if __name__ == "__main__":
    turns(1000, None)
    turns(50_000, 2)
