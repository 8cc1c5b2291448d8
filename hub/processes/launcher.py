"""The one way to start a child: agents, routers, extractors and checks."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hub.processes import orphans
from hub.processes.capture import Capture
from hub.processes.child import Child, signal_group, spawn
from hub.runtime.errors import ClawError
from hub.runtime.secrets import redact


class ProgramMissing(ClawError):
    pass


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: Capture
    stderr: Capture


def shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


def inherited() -> dict[str, str]:
    """The hub's environment, less its own settings, an outer hub's variables, and anything that holds a secret."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("CLAWMINI_", "CLAW_API_")) and redact(value) == value
    }


class Launcher:
    def __init__(self, ledger: Path) -> None:
        self._folder, self._ledger = ledger, orphans.Ledger(ledger)
        self._children: set[Child] = set()
        self._groups: dict[str, int] = {}  # mark -> the group of a child that has exited, while it has members

    async def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None, stdin: Path | bool = False
    ) -> Child:
        """`env` is added to the inherited environment."""
        mark = self._ledger.enter()
        environment = inherited() | dict(env or {}) | {orphans.MARK: mark}
        try:
            child = await spawn(argv, cwd, environment, stdin)
        except BaseException as error:
            self._ledger.strike(mark)
            if isinstance(error, OSError | ValueError):
                raise _explained(error, argv[0], cwd, environment) from error
            raise
        self._ledger.started(mark, child.pid)
        self._children.add(child)
        child.exited.add_done_callback(lambda _: self._forget(child, mark))
        return child

    def _forget(self, child: Child, mark: str) -> None:
        self._children.discard(child)
        self._groups[mark] = child.pid  # what it left running stays in the ledger, and ends with the hub
        for gone in [mark for mark, group in self._groups.items() if not signal_group(group, 0)]:
            del self._groups[gone]
            self._ledger.strike(gone)

    async def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: bytes | Path | None = None,
        stdout: Capture | None = None,
        stderr: Capture | None = None,
    ) -> Finished:
        """Run to the end. Cancelling this, as `asyncio.timeout` does, ends the child's process group."""
        out, err = stdout or Capture(), stderr or Capture()
        child = await self.start(argv, cwd, env, stdin if isinstance(stdin, Path) else bool(stdin))
        readers = [asyncio.create_task(out.fill(child.stdout)), asyncio.create_task(err.fill(child.stderr))]
        try:
            if stdin and isinstance(stdin, bytes):
                child.stdin.write(stdin)
                child.stdin.close()
            await asyncio.gather(*readers)
            return Finished(await child.wait(), out, err)
        except BaseException:
            await child.stop()
            raise

    async def end_all(self) -> None:
        """End every child, and whatever this hub's or a crashed hub's children left in their groups."""
        await asyncio.gather(*(child.stop() for child in self._children))
        await asyncio.to_thread(orphans.sweep, self._folder)


def _explained(error: OSError | ValueError, program: str, cwd: Path, env: Mapping[str, str]) -> ClawError:
    if not cwd.is_dir():
        return ClawError(f"The working directory {cwd} does not exist. Create it, or change the agent's directory.")
    if isinstance(error, FileNotFoundError):
        return ProgramMissing(f"`{program}` was not found on the hub's PATH ({env.get('PATH', '')}).")
    return ClawError(f"`{program}` could not be started: {getattr(error, 'strerror', error)}.")
