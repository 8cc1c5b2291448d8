"""What the benchmarks share."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from tests.harness import Hub

BARE_PYTHON = [sys.executable, "-c", "import argparse, json, http.client"]


@contextlib.contextmanager
def workspace():
    """A new workspace with default settings. Its hub is not running yet."""
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Hub(Path(folder)).init()) as hub:
        yield hub


def medians(*actions, rounds=30):
    """The median seconds of each action. They take turns, so that other load falls on all alike."""
    times = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, taken in zip(actions, times, strict=True):
            began = time.perf_counter()
            action()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken[1:]) for taken in times]  # the first round warms the caches


def command(hub, *argv):
    return lambda: subprocess.run(argv, cwd=hub.root, env=hub.env, capture_output=True, check=True)


def fill_log(hub, count, chat="default", text=lambda number: f"message number {number}"):
    """Give a chat a history of this many records."""
    path = hub.workspace.chat_log(chat)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        for number in range(count // 2):
            asked = {"id": str(uuid.uuid4()), "role": "user", "content": text(number)}
            asked["timestamp"] = "2027-01-01T00:00:00.000Z"
            answer = {"id": str(uuid.uuid4()), "role": "log", "messageId": asked["id"], "stdout": "", "exitCode": 0}
            log.write(f"{json.dumps(asked)}\n{json.dumps(asked | answer)}\n")


def figure(what, value, unit, limit=None):
    verdict = "" if limit is None else f"  target ≤ {limit:g}: {'met' if value <= limit else 'MISSED'}"
    print(
        f"{what}: {value:.3g} {unit}{verdict}" if value < 1000 else f"{what}: {value:,.0f} {unit}{verdict}", flush=True
    )


def ratio(what, ours, base, limit=None):
    """Of two times in seconds."""
    figure(f"{what} ({ours * 1000:.1f} ms against {base * 1000:.1f} ms)", ours / base, "×", limit)
