"""Sub-agents in a chat that has had the usual number of them, and in one that has had ten times as many."""

from functools import partial

from benchmarks.lite import hold
from benchmarks.measure import medians, ratio, workspace

USUAL = 10
ROUNDS = 9


def with_finished(hub, count):
    """Gives `clawmini-lite` in a turn that has started none yet."""
    hub.configure(subagents={"maxRuns": count})
    lite = hold(hub.start())
    for _ in range(count):
        lite("subagents", "spawn", "hi")()
    hub.send("/stop")
    return hold(hub)


def restart(hub):
    hub.kill()
    hub.start()


def main():
    with workspace() as large, workspace() as usual:
        hubs = (large, usual)
        lites = (with_finished(large, USUAL * 10), with_finished(usual, USUAL))
        print(f"{USUAL * 10} finished sub-agents, to {USUAL}:")
        for text in ("/tasks", "/status"):
            ratio(f"  {text}", *medians(*(partial(hub.send, text) for hub in hubs)))
        for words in (["list"], ["spawn", "hi"]):
            ratio(f"  subagents {words[0]}", *medians(*(lite("subagents", *words) for lite in lites), rounds=ROUNDS))
        ratio("  a restart", *medians(*(partial(restart, hub) for hub in hubs), rounds=5))


if __name__ == "__main__":
    main()
