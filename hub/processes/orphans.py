"""Ends what an earlier hub left running, and nothing that merely has the same pid.

Each child has a line in a ledger, with a mark that is also in its environment. The line is written before the child is
made, and gets the process group afterwards, so a crash at any moment leaves a way to find it. Lines have one length
and are written over, which needs no new space on the disk.
"""

import contextlib
import itertools
import os
import re
import signal
import time
import uuid
from pathlib import Path

from hub.processes.child import signal_group

MARK = "CLAW_PROCESS_MARK"
_LINE = 64
_CLOCK_SLACK = 1.5  # a process's start time is derived from the boot time, which is known to the second


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "ledger"
        self._lines: dict[str, int] = {}

    def enter(self) -> str:
        """The mark for a child that is about to start."""
        mark, taken = uuid.uuid4().hex, set(self._lines.values())
        self._lines[mark] = next(line for line in itertools.count() if line not in taken)
        self.started(mark, 0)
        return mark

    def started(self, mark: str, pid: int) -> None:
        self._write(self._lines[mark], f"{mark} {pid} {time.time():.1f}")

    def strike(self, mark: str) -> None:
        self._write(self._lines.pop(mark), "")

    def _write(self, line: int, text: str) -> None:
        with contextlib.suppress(OSError):  # a failing disk is no reason to lose a turn, or not to stop one
            if not self._file.exists():
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.touch()
            with self._file.open("r+b", buffering=0) as file:
                os.pwrite(file.fileno(), f"{text:<{_LINE - 1}}\n".encode(), line * _LINE)


def sweep(folder: Path) -> None:
    file = folder / "ledger"
    with contextlib.suppress(OSError):
        if lines := re.findall(r"(\w+) (\d+) (\d+\.\d)", file.read_text(errors="replace")):
            _kill({mark: (int(pid), float(written)) for mark, pid, written in lines})
            file.write_bytes(b"")


def _kill(entries: dict[str, tuple[int, float]]) -> None:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            group = os.getpgid(process.pid)
            mark = process.environ().get(MARK)
            marked = mark in entries and entries[mark][0] in (0, group)
            # An agent that cleared its environment is still known by having started just as its line was written.
            leader = mark is None and any(
                pid == process.pid and abs(written - process.create_time()) < _CLOCK_SLACK
                for pid, written in entries.values()
            )
            if (marked or leader) and group != os.getpgrp():
                signal_group(group, signal.SIGKILL)
