"""Finds and ends the descendants of the hub's children, and nothing that merely has the same pid.

Each function looks at every process on the machine: keep it off the event loop, and off the path of a turn.
"""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hub.processes import marks

if TYPE_CHECKING:
    from psutil import Process

_CLOCK_SLACK = 1.5  # a process's start time is derived from the boot time, which is known to the second
_KILL_ROUNDS = 100


@dataclass(frozen=True)
class Launch:
    """What is known of a child, even once it has gone."""

    mark: str
    pid: int  # also its group and its session; 0 until it has started
    time: float


@dataclass(frozen=True)
class _Seen:
    process: Process
    parent: int
    session: int
    marks: set[str]


def find(launches: Collection[Launch], known: Collection[Process] = ()) -> set[Process]:
    """These children and their descendants. `known` were found earlier, and may have lost their parents since."""
    table = _look(launches)
    found = {pid for pid, seen in table.items() if seen.process in known or _launches_of(seen, launches)}
    children = {launch.pid for launch in launches}
    while True:
        # A session holds only descendants of the process that began it.
        sessions = {table[pid].session for pid in found} & (found | children)
        more = {pid for pid, seen in table.items() if seen.parent in found or seen.session in sessions}
        if more <= found:
            return {table[pid].process for pid in found}
        found |= more


def surviving(launches: Collection[Launch]) -> set[Launch]:
    """Those of which a process can still be recognised."""
    return {launch for seen in _look(launches).values() for launch in _launches_of(seen, launches)}


def parents(launches: Collection[Launch]) -> set[int]:
    """The present parents of those children that still run."""
    table = _look(launches)
    running = [table[launch.pid] for launch in launches if launch.pid in table]
    return {seen.parent for seen in running if _launches_of(seen, launches)}


def terminate(launch: Launch) -> set[Process]:
    """Ask the descendants outside a child's group to end. Returns those inside it too, for `kill`."""
    import psutil

    found = find([launch])
    for process in found:
        with contextlib.suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) != launch.pid:
                process.terminate()
                process.resume()  # a suspended process acts on no other signal
    return found


def kill(launches: Collection[Launch], known: Collection[Process] = ()) -> None:
    """End these children and their descendants, also those that are born meanwhile."""
    import psutil

    killed: set[Process] = set()
    for _ in range(_KILL_ROUNDS):
        living = find(launches, {*known, *killed}) - killed
        if not living:
            return
        for process in living:
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGKILL)
        killed |= living


def _look(launches: Collection[Launch]) -> dict[int, _Seen]:
    """Every process outside the hub's own group. The hub has a mark too if an agent started it."""
    import psutil

    by_limit = any(marks.is_limit(launch.mark) for launch in launches)
    by_variable = not all(marks.is_limit(launch.mark) for launch in launches)
    table = {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getpgid(pid) == os.getpgrp():
                continue
            process = psutil.Process(pid)
            seen = _Seen(process, process.ppid(), os.getsid(pid), set())
            table[pid] = seen  # even if its marks can't be read
            if by_limit:
                seen.marks.add(marks.limit_of(pid))
            if by_variable:
                seen.marks.add(process.environ().get(marks.VARIABLE, ""))
    return table


def _launches_of(seen: _Seen, launches: Collection[Launch]) -> list[Launch]:
    return [launch for launch in launches if launch.mark in seen.marks or _is_child(seen.process, launch)]


def _is_child(process: Process, launch: Launch) -> bool:
    """A child that has shed its mark is still known by its pid, and by having started just then."""
    if process.pid != launch.pid:
        return False
    import psutil

    try:
        return bool(abs(process.create_time() - launch.time) < _CLOCK_SLACK)
    except psutil.Error:
        return False
