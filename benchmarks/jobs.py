"""10,000 jobs, in one chat and spread over 1,000, against none."""

import statistics
import time
from datetime import datetime
from functools import partial

import psutil

from benchmarks.measure import command, figure, medians, ratio, workspace
from hub.features.jobs.scheduler import LONGEST_LOOK_SECONDS
from tests.harness import CLAWMINI

JOBS = 10_000


def job(number):
    schedule = {"cron": f"{number % 60} {number % 24} 29 2 *"} if number % 2 else {"every": f"{number + 1}d"}
    return {"id": f"job-{number}", "schedule": schedule, "message": "Look into it."}


def fill(hub, chats):
    for chat in ["default", *(f"chat-{number}" for number in range(1, chats))]:
        hub.write(f"chats/{chat}/settings.json", {"jobs": [job(number) for number in range(JOBS // chats)]})


def start_and_kill(hub):
    hub.start().kill()


def wait_until_idle(hub):
    """It reads every chat's jobs after its start."""
    while psutil.Process(hub.process.pid).cpu_percent(1) > 2:
        pass


def lateness(hub, text):
    """Of a reminder, in seconds."""
    added = hub.call("jobs", action="add", job={"id": "soon", "schedule": {"at": "1s"}, "reply": text})["job"]
    sent = hub.wait_for(content=text)["timestamp"]
    return (datetime.fromisoformat(sent) - datetime.fromisoformat(added["nextRun"])).total_seconds()


def compare(layouts, none, what, action, rounds):
    *times, base = medians(*(action(hub) for hub in (*layouts.values(), none)), rounds=rounds)
    for layout, taken in zip(layouts, times, strict=True):
        ratio(f"{what}, {layout}", taken, base)


def main():
    with workspace() as none, workspace() as together, workspace() as spread:
        fill(together, 1)
        fill(spread, 1000)
        layouts = {"in one chat": together, "over 1,000 chats": spread}
        measure = partial(compare, layouts, none)
        measure("start", lambda hub: partial(start_and_kill, hub), rounds=5)
        for hub in (none, together, spread):
            hub.start()
        for hub in layouts.values():
            wait_until_idle(hub)
        for text in ("hi", "/jobs", "/status"):
            measure(text, lambda hub, text=text: partial(hub.send, text), rounds=20)
        for words in (["list"], ["add", "new", "--every", "1d", "-r", "x"]):
            measure(f"jobs {words[0]}", lambda hub, words=words: command(hub, CLAWMINI, "jobs", *words), rounds=5)
        for layout, hub in layouts.items():
            late = statistics.median(lateness(hub, f"reminder {number}") for number in range(3))
            figure(f"a reminder's lateness, {layout}", late * 1000, "ms")
            wait_until_idle(hub)

        processes = {layout: psutil.Process(hub.process.pid) for layout, hub in layouts.items()}
        for process in processes.values():
            process.cpu_percent()
        time.sleep(LONGEST_LOOK_SECONDS)  # so that each looks for edits at least once
        base = psutil.Process(none.process.pid).memory_info().rss
        for layout, process in processes.items():
            figure(f"idle processor use, {layout}", process.cpu_percent(), "% of a core", 0.2)
            figure(f"memory added, {layout}", (process.memory_info().rss - base) / 2**20, "MiB")


if __name__ == "__main__":
    main()
