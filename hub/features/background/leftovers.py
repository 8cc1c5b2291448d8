"""Finds the processes that agents have let go of, as `make test &` does. All of this blocks, and loads psutil."""

import contextlib
import os
import signal
import stat
from collections.abc import Collection
from typing import BinaryIO

import psutil

from hub.api.tasks import is_inherited

OUTPUT_KEPT = 2000  # bytes


class Leftover:
    def __init__(self, process: psutil.Process, tag: str) -> None:
        self.process = process
        self.tag = tag
        self.title = " ".join(process.cmdline()) or process.name()
        self._output = _open_output(process)  # kept open, so that it can be read after the process has ended

    def output(self) -> str:
        if not self._output or self._output.closed:
            return ""
        size = os.fstat(self._output.fileno()).st_size
        return os.pread(self._output.fileno(), OUTPUT_KEPT, max(0, size - OUTPUT_KEPT)).decode(errors="replace")

    def close(self) -> None:
        if self._output:
            self._output.close()

    def stop(self) -> None:
        with contextlib.suppress(psutil.Error):
            family = [self.process, *self.process.children(recursive=True)]
            _send(signal.SIGTERM, family)
            _, survivors = psutil.wait_procs(family, timeout=2)
            _send(signal.SIGKILL, survivors)


def _send(number: signal.Signals, processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def _open_output(process: psutil.Process) -> BinaryIO | None:
    """Its standard output, if that is a file. Only Linux tells."""
    path = f"/proc/{process.pid}/fd/1"
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.stat(path).st_mode):
            return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
    return None


def find(variable: str, tags: Collection[str], known: Collection[Leftover]) -> list[Leftover]:
    """Those in whose environment the variable holds one of these tags. One that is known already is given again."""
    tagged = {}
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            env = process.environ()
            if env.get(variable) in tags and is_inherited(process.pid, env):
                tagged[process] = env[variable]
    by_process = {leftover.process: leftover for leftover in known}
    found = []
    for process, tag in tagged.items():
        with contextlib.suppress(psutil.Error, OSError):
            if process in by_process:
                found.append(by_process[process])
            elif _is_orphan(process, tagged):
                found.append(Leftover(process, tag))
    return found


def _is_orphan(process: psutil.Process, tagged: Collection[psutil.Process]) -> bool:
    """Whatever the CLI itself still holds, such as an MCP server, is not."""
    parent = process.parent()
    if not parent or parent.pid == os.getpid():
        return False
    if parent.name() != "bwrap":
        return parent not in tagged
    # In the sandbox an orphan passes to bubblewrap, beside the CLI and the sandbox's own helpers.
    first = min(parent.children(), key=lambda child: (child.create_time(), child.pid), default=process)
    return process != first and os.getpgid(process.pid) not in (os.getpgid(first.pid), os.getpgid(parent.pid))
