"""Short child processes for commands that run outside the hub."""

import asyncio
import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hub.processes.launcher import Finished, Launcher
from hub.sandbox.bubblewrap import sandbox_problem


@contextlib.contextmanager
def own_launcher() -> Iterator[Launcher]:
    """With a ledger apart from the hub's, which ends whatever it finds in its own when it starts."""
    with tempfile.TemporaryDirectory() as ledger:
        yield Launcher(Path(ledger))


async def probe(argv: Sequence[str], cwd: Path = Path("/"), env: Mapping[str, str] | None = None) -> Finished:
    with own_launcher() as launcher:
        return await launcher.run(argv, cwd, env)


def run(argv: Sequence[str]) -> Finished:
    return asyncio.run(probe(argv))


async def sandbox_trouble() -> str | None:
    with own_launcher() as launcher:
        return await sandbox_problem(launcher)
