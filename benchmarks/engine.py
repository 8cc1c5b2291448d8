"""The hub through its CLI and its control socket."""

import subprocess
import time

import psutil

from benchmarks.measure import BARE_PYTHON, command, figure, fill_log, medians, ratio, workspace
from tests.harness import CLAWMINI


def sending():
    with workspace() as hub:
        hub.start()
        send = command(hub, CLAWMINI, "messages", "send", "hi")
        ratio("messages send", *medians(send, command(hub, *BARE_PYTHON)), 1.3)


def long_history():
    with workspace() as empty, workspace() as full:
        fill_log(full, 1_000_000)

        def start(hub):
            return lambda: (hub.start(), hub.kill())

        ratio("start with 1,000,000 records", *medians(start(full), start(empty), rounds=9), 1.2)
        empty.start(), full.start()
        for words in (["send", "hi"], ["tail"]):
            actions = [command(hub, CLAWMINI, "messages", *words) for hub in (full, empty)]
            ratio(f"messages {words[0]} with 1,000,000 records", *medians(*actions), 1.2)


def peak_mib(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))


def large_output():
    with workspace() as hub:
        hub.agent('yes "a line of output" | head -c "$CLAW_CLI_MESSAGE"')
        hub.start().send("10")
        time.sleep(3)  # what the first turn loads in the background is not the output's doing
        before = peak_mib(hub.process.pid)
        hub.send("100000000")
        time.sleep(3)
        figure("peak memory added by 100 MB of output", peak_mib(hub.process.pid) - before, "MiB", 20)


def many_turns():
    with workspace() as hub:
        process = psutil.Process(hub.start().process.pid)
        readings = []
        for count in (2000, 8000):
            for number in range(count):
                hub.send(f"turn {number}")
            time.sleep(3)
            readings.append((process.memory_info().rss / 2**20, process.num_fds(), hub.call("status")["tasks"]))
        for what, early, late in zip(("MiB", "descriptors", "tasks"), *readings, strict=True):
            print(f"{what} after 2,000 and 10,000 turns: {early:.1f}, {late:.1f}")


def many_chats():
    with workspace() as one, workspace() as many:
        many.start()
        for number in range(1000):
            many.send("hi", chat=f"chat-{number}")
        many.stop()
        ratio("start with 1,000 chats", *medians(*(lambda h=h: h.start().kill() for h in (many, one)), rounds=5))
        one.start(), many.start()
        ratio("turn with 1,000 chats", *medians(*(lambda h=h: h.send("hi") for h in (many, one)), rounds=100))
        ratio(
            "chats list with 1,000", *medians(*(command(h, CLAWMINI, "chats", "list") for h in (many, one)), rounds=9)
        )
        text = "word " * (2**20 // 5)
        send = [CLAWMINI, "--workspace", one.root, "messages", "send", "-"]
        (large,) = medians(
            lambda: subprocess.run(send, input=text, text=True, capture_output=True, check=True), rounds=5
        )
        figure("messages send of 1 MiB, echoed", large * 1000, "ms")
        time.sleep(10)
        for name, hub in (("one chat", one), ("1,000 chats", many)):
            figure(f"idle processor use, {name}", psutil.Process(hub.process.pid).cpu_percent(30), "% of a core", 0.2)


if __name__ == "__main__":
    for benchmark in (sending, long_history, large_output, many_turns, many_chats):
        benchmark()
