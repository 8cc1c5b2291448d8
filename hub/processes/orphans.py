"""Keeps a file of the hub's children, so that the next hub can end what a crash left running.

A child's line is written before the child is made, and gets the pid afterwards, so a crash at any moment leaves a way
to find it. Lines have one length and are written over, which needs no new space on the disk.
"""

import contextlib
import itertools
import os
import re
import time
from pathlib import Path

from hub.processes import descendants, marks
from hub.processes.descendants import Launch
from hub.runtime.errors import StorageError
from hub.workspace.files import make_folder, storing

_FILE = "ledger"
_LINE = 64
_FIELDS = re.compile(r"(\w+) (\d+) (\d+\.\d)(?: (\d+))?")  # mark, pid, time, and the hub's pid if it was written


class LaunchFile:
    """A failing disk is no reason to lose a turn, or not to stop one, so nothing here raises."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / _FILE
        self._lines: dict[int, Launch] = {}

    @property
    def launches(self) -> list[Launch]:
        return list(self._lines.values())

    def add(self) -> Launch:
        """For a child that is about to start."""
        launch = Launch(marks.new(), 0, time.time())
        line = next(line for line in itertools.count() if line not in self._lines)
        self._lines[line] = launch
        self._write(line)
        return launch

    def update(self, launch: Launch) -> None:
        for line in self._lines_with(launch.mark):
            self._lines[line] = launch
            self._write(line)

    def remove(self, launch: Launch) -> None:
        for line in self._lines_with(launch.mark):
            del self._lines[line]
            self._write(line)

    def is_missing(self) -> bool:
        return bool(self._lines) and not os.path.exists(self._file)

    def restore(self) -> None:
        """Write the file again if it was deleted."""
        if self.is_missing():
            self._write(0)

    def _lines_with(self, mark: str) -> list[int]:
        return [line for line, launch in self._lines.items() if launch.mark == mark]

    def _write(self, line: int) -> None:
        with contextlib.suppress(StorageError), storing(self._file):
            changed = {line}
            if not self._file.exists():
                make_folder(self._file.parent)
                self._file.touch()
                changed.update(self._lines)
            with self._file.open("r+b", buffering=0) as file:
                for number in changed:
                    os.pwrite(file.fileno(), self._text(number), number * _LINE)

    def _text(self, line: int) -> bytes:
        launch = self._lines.get(line)
        text = f"{launch.mark} {launch.pid} {launch.time:.1f} {os.getpid()}" if launch else ""
        return f"{text:<{_LINE - 1}}\n".encode()


def sweep(folder: Path) -> None:
    """End what the file lists, and empty it. A file that was copied from a hub that still runs is only emptied."""
    file = folder / _FILE
    with contextlib.suppress(StorageError), storing(file):
        lines = _FIELDS.findall(file.read_text(errors="replace"))
        if not lines:
            return
        launches = [Launch(mark, int(pid), float(written)) for mark, pid, written, _ in lines]
        writers = {int(hub) for *_, hub in lines if hub} or descendants.parents(launches)
        if not any(_is_another_hub(pid) for pid in writers):
            descendants.kill(launches)
        file.write_bytes(b"")


def _is_another_hub(pid: int) -> bool:
    """Told by its command and not by its start time, which moves when the clock is set."""
    import psutil

    try:
        return pid != os.getpid() and "serve" in psutil.Process(pid).cmdline()
    except psutil.Error:
        return False
