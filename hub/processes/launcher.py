"""The one way to start a child: agents, routers, extractors and checks."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hub.processes import descendants, marks, orphans
from hub.processes.capture import Capture
from hub.processes.child import Child, spawn
from hub.processes.descendants import Launch
from hub.runtime.errors import ClawError
from hub.runtime.secrets import is_protected
from hub.workspace.files import require_workspace

PRUNE_EVERY = 64  # children that exit between two looks at what they left running


class ProgramMissing(ClawError):
    pass


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: Capture
    stderr: Capture


class ExactEnvironment(dict[str, str]):
    """All that a child gets. It inherits nothing."""


def shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


def inherited() -> dict[str, str]:
    """The hub's environment, less its own settings, an outer hub's variables, and anything that holds a secret."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("CLAWMINI_", "CLAW_API_")) and not is_protected(value)
    }


class Launcher:
    def __init__(self, ledger: Path) -> None:
        self._folder = ledger
        self.file = orphans.LaunchFile(ledger)
        self._children: set[Child] = set()
        self._exited: list[Launch] = []  # they stay in the file while a descendant may run, which ends with the hub
        self._prune_at = PRUNE_EVERY
        self._pruning: asyncio.Task[None] | None = None

    async def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None, stdin: Path | bool = False
    ) -> Child:
        """`env` is added to the inherited environment, unless it is an `ExactEnvironment`."""
        require_workspace()
        launch = self.file.add()
        base = {} if isinstance(env, ExactEnvironment) else inherited()
        environment = base | dict(env or {}) | {marks.VARIABLE: launch.mark}
        try:
            child = await spawn(argv, cwd, environment, stdin, launch.mark)
        except (OSError, ValueError) as error:
            self.file.remove(launch)
            raise _explained(error, argv[0], cwd, environment) from error
        except asyncio.CancelledError:  # it may have run for long enough to have a descendant
            self._exited.append(launch)
            await asyncio.to_thread(descendants.kill, [launch])
            raise
        self.file.update(child.launch)
        self._children.add(child)
        child.exited.add_done_callback(lambda _: self._note_exit(child))
        return child

    def _note_exit(self, child: Child) -> None:
        self._children.discard(child)
        self._exited.append(child.launch)
        if len(self._exited) >= self._prune_at and not self._pruning:
            self._pruning = asyncio.create_task(self._prune())

    async def _prune(self) -> None:
        """Forget the children that left nothing running. Not the latest: a look can miss a daemon as it forks."""
        try:
            older = self._exited[: -PRUNE_EVERY // 4]
            gone = set(older) - await asyncio.to_thread(descendants.surviving, older)
            for launch in gone:
                self.file.remove(launch)
            self._exited = [launch for launch in self._exited if launch not in gone]
        finally:
            self._prune_at = len(self._exited) + PRUNE_EVERY
            self._pruning = None

    async def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: bytes | Path | None = None,
        stdout: Capture | None = None,
        stderr: Capture | None = None,
    ) -> Finished:
        """Run to the end. Cancelling this, as `asyncio.timeout` does, ends the child and its descendants."""
        out = stdout or Capture()
        err = stderr or Capture()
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
        """End every child, and whatever this hub's or a crashed hub's children left running."""
        await asyncio.gather(*(child.stop() for child in self._children))
        if self.file.launches:  # the file may have been deleted or moved
            await asyncio.to_thread(descendants.kill, self.file.launches)
        await asyncio.to_thread(orphans.sweep, self._folder)


def _explained(error: OSError | ValueError, program: str, cwd: Path, env: Mapping[str, str]) -> ClawError:
    if not cwd.is_dir():
        return ClawError(f"The working directory {cwd} does not exist. Create it, or change the agent's directory.")
    if isinstance(error, FileNotFoundError):
        return ProgramMissing(f"`{program}` was not found on the hub's PATH ({env.get('PATH', '')}).")
    return ClawError(f"`{program}` could not be started: {getattr(error, 'strerror', error)}.")
