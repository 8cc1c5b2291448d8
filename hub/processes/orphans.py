"""Ends what an earlier hub left running, and nothing that merely has the same pid.

Each child has a ledger file, named by a mark that is also in its environment. The file is made before the child is,
and gets the process group afterwards, so a crash at any moment leaves a way to find it.
"""

import contextlib
import os
import signal
from pathlib import Path

from hub.processes.child import signal_group

MARK = "CLAW_PROCESS_MARK"
_CLOCK_SLACK = 1.5  # a process's start time is derived from the boot time, which is known to the second


def sweep(ledger: Path) -> None:
    entries = {path.name: (path.read_text(), path.stat().st_mtime) for path in ledger.glob("*")}
    if not entries:
        return
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            group = os.getpgid(process.pid)
            mark = process.environ().get(MARK)
            marked = mark in entries and entries[mark][0] in ("", str(group))
            # An agent that cleared its environment is still known by having started just as its entry was written.
            leader = any(
                pid == str(process.pid) and abs(written - process.create_time()) < _CLOCK_SLACK
                for pid, written in entries.values()
                if mark is None
            )
            if (marked or leader) and group != os.getpgrp():
                signal_group(group, signal.SIGKILL)
    for name in entries:
        (ledger / name).unlink(missing_ok=True)
