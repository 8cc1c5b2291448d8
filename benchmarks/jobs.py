"""10,000 jobs, in one chat and spread over 1,000."""

import statistics
import time
from datetime import datetime

import psutil

from benchmarks.measure import command, figure, medians, ratio, workspace
from tests.harness import CLAWMINI


def many_jobs(chats):
    with workspace() as none, workspace() as many:
        for chat in ["default", *(f"chat-{number}" for number in range(1, chats))]:
            schedules = (
                {"cron": f"{n % 60} {n % 24} 29 2 *"} if n % 2 else {"every": f"{n + 1}d"}
                for n in range(10_000 // chats)
            )
            jobs = [
                {"id": f"job-{n}", "schedule": schedule, "message": "Look into it."}
                for n, schedule in enumerate(schedules)
            ]
            many.write(f"chats/{chat}/settings.json", {"jobs": jobs})
        print(f"10,000 jobs in {chats:,} chats, against none:")
        ratio("  start", *medians(*(lambda hub=hub: hub.start().kill() for hub in (many, none)), rounds=5))
        many.start(), none.start()
        time.sleep(15)
        for text in ("hi", "/jobs", "/status"):
            ratio(
                f"  {text}", *medians(*(lambda hub=hub, text=text: hub.send(text) for hub in (many, none)), rounds=20)
            )
        for words in (["list"], ["add", "new", "--every", "1d", "-r", "x"]):
            ratio(
                f"  jobs {words[0]}",
                *medians(*(command(hub, CLAWMINI, "jobs", *words) for hub in (many, none)), rounds=5),
            )
        delays = []
        for number in range(5):
            job = {"id": "soon", "schedule": {"at": "2s"}, "reply": str(number)}
            due = many.call("jobs", action="add", job=job)["job"]["nextRun"]
            delays.append(
                datetime.fromisoformat(many.wait_for(content=str(number))["timestamp"]) - datetime.fromisoformat(due)
            )
        figure("  a reminder comes late by", statistics.median(delay.total_seconds() for delay in delays) * 1000, "ms")
        time.sleep(5)
        ours, base = (psutil.Process(hub.process.pid) for hub in (many, none))
        figure("  memory added", (ours.memory_info().rss - base.memory_info().rss) / 2**20, "MiB")
        figure("  idle processor use", ours.cpu_percent(60), "% of a core", 0.2)


if __name__ == "__main__":
    many_jobs(1)
    many_jobs(1000)
