"""Search over 1,000,000 records, and what indexing them costs a turn."""

import asyncio
import contextlib
import itertools
import random
import sqlite3
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import figure, fill_log, medians, ratio, workspace
from hub.api.memory import Memories
from hub.engine.hub import LiveHub
from hub.features.memory.service import service

RECORDS = 1_000_000
DIRECT = """SELECT name, timestamp, entries.text FROM message_words JOIN entries ON id = message_words.rowid
    WHERE message_words MATCH ? ORDER BY message_words.rowid DESC LIMIT 10"""
QUERIES = {"the commonest word": "w1", "a rare word": "w40000", "two words": "w20 w300", "no match": "w3 absent"}


def sentences():
    """Words as frequent as a language's are, by Zipf's law."""
    chance, words = random.Random(1), [f"w{rank}" for rank in range(1, 50_001)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, 50_001)))
    return lambda _: " ".join(chance.choices(words, cum_weights=weights, k=20))


def indexing(full):
    """Turns come a second apart, so that each finds the indexer at work."""
    with workspace() as empty:
        began, times = time.monotonic(), {full.start(): [], empty.start(): []}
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


async def searching(full):
    """The direct query has an open connection too, and a thread, since no server may wait for the disk in its loop."""
    hub, loop = LiveHub(full.workspace), asyncio.get_running_loop()
    db = sqlite3.connect(full.home / "state/search.db", check_same_thread=False)

    def direct(words):
        return db.execute(DIRECT, (words,)).fetchall()

    async with service(hub):
        with contextlib.closing(db), ThreadPoolExecutor(1) as thread:
            for name, words in QUERIES.items():
                times = []
                for _ in range(200):
                    marks = [time.perf_counter()]
                    ours = await hub.get(Memories).search(words)
                    marks.append(time.perf_counter())
                    await hub.get(Memories).search(words, agent_id="default", chat_id="default")
                    marks.append(time.perf_counter())
                    theirs = await loop.run_in_executor(thread, direct, words)
                    marks.append(time.perf_counter())
                    direct(words)
                    times.append([late - early for early, late in itertools.pairwise([*marks, time.perf_counter()])])
                assert [hit["id"] for hit in ours] == [row[0] for row in theirs]
                owners, agents, threaded, bare = map(statistics.median, zip(*times, strict=True))
                ratio(f"search for {name}, to the direct query", owners, threaded, 2)
                ratio("  an agent's, which also filters by chat", agents, threaded)
                ratio("  the owner's, to the direct query with no thread", owners, bare)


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
        asyncio.run(searching(full))
    memories()
