"""Search over 1,000,000 records, and what indexing them costs a turn."""

import itertools
import random
import statistics
import time

from benchmarks.measure import figure, fill_log, medians, ratio, workspace

RECORDS = 1_000_000


def sentences():
    """Words as frequent as a language's are, by Zipf's law."""
    chance = random.Random(1)
    words = [f"w{rank}" for rank in range(1, 50_001)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, 50_001)))
    return lambda _: " ".join(chance.choices(words, cum_weights=weights, k=20))


def indexing(full):
    """Turns come a second apart, so that each finds the indexer at work."""
    with workspace() as empty:
        began = time.monotonic()
        times = {full.start(): [], empty.start(): []}
        time.sleep(3)
        while "still being indexed" in full.send("/search w1", chat="side")["content"]:
            for hub in [full, empty] * 5:
                time.sleep(0.5)
                sent = time.perf_counter()
                hub.send("hi", chat="side")
                times[hub].append(time.perf_counter() - sent)
        figure("indexing 1,000,000 records, between turns", time.monotonic() - began, "s")
        ratio("a turn while indexing, to one in a hub with no history", *map(statistics.median, times.values()), 2)
        ratio("/search, to a turn", *medians(lambda: full.send("/search w20 w300"), lambda: full.send("hi")))
    full.stop()
    figure(
        "the index, to the log",
        (full.home / "state/search.db").stat().st_size / full.workspace.chat_log("default").stat().st_size,
        "×",
    )


def memories():
    with workspace() as hub:
        sentence = sentences()
        for number in range(10_000):
            hub.write(f"memory/default/{number}.md", f"---\nimportance: {number % 5 + 1}\n---\n{sentence(number)}")
        hub.start()
        for command in ("/memory", "/search w20 w300", "/new hello"):
            figure(f"{command} with 10,000 memories", medians(lambda c=command: hub.send(c), rounds=9)[0] * 1000, "ms")


if __name__ == "__main__":
    with workspace() as full:
        fill_log(full, RECORDS, text=sentences())
        indexing(full)
    memories()
