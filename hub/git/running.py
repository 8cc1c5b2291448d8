"""The two ways to run git on an agent's files: inside the agent's limits, or with commands that start no program."""

import asyncio
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hub.drivers.confinement import confine_command
from hub.processes.capture import Capture
from hub.processes.launcher import Finished, Launcher
from hub.runtime.errors import ClawError
from hub.runtime.timing import time_limit
from hub.workspace.agents import Agent
from hub.workspace.paths import Workspace

_GIT = (
    *("git", "--no-pager", "--no-optional-locks", "-c", "core.quotepath=false"),
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"),  # programs that the repository could name
)
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}  # a partial clone would fetch, by a named program
_LONGEST_OUTPUT = 64 << 20
_PLUMBING_SECONDS = 300


class GitFailed(ClawError):
    pass


class Git:
    """A repository's config can name programs, so this runs inside the agent's limits."""

    def __init__(self, workspace: Workspace, launcher: Launcher) -> None:
        self.workspace = workspace
        self.launcher = launcher

    async def run(
        self, agent: Agent, *args: str, seconds: int = 10, writable: Sequence[Path] = (), stdin: bytes | None = None
    ) -> Finished:
        argv = await asyncio.to_thread(confine_command, self.workspace, agent, [*_GIT, *args], writable)
        async with time_limit(seconds, f"git took more than {seconds} seconds in {agent.directory}."):
            ran = await self.launcher.run(argv, agent.directory, stdin=stdin, stdout=Capture(limit=_LONGEST_OUTPUT))
        if ran.stdout.size > _LONGEST_OUTPUT:
            raise GitFailed(f"git printed more than the hub can hold in {agent.directory}.")
        return ran


async def plumbing(
    launcher: Launcher,
    folder: Path,
    *args: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes | None = None,
    stdout: Capture | None = None,
) -> str:
    """Git's output, with the hub's own rights. Only for the hub's own store, or to read refs and objects."""
    output = stdout or Capture(limit=_LONGEST_OUTPUT)
    async with time_limit(_PLUMBING_SECONDS, f"`git {args[0]}` took more than {_PLUMBING_SECONDS} seconds."):
        ran = await launcher.run([*_GIT, *args], folder, _OFFLINE | dict(env or {}), stdin, output)
    if ran.exit_code:
        raise GitFailed(f"`git {args[0]}` failed: {ran.stderr.tail.strip()}")
    if output.size > _LONGEST_OUTPUT and not stdout:
        raise GitFailed(f"`git {args[0]}` printed more than the hub can hold.")
    return os.fsdecode(bytes(output.head))


def joined(paths: Iterable[str]) -> bytes:
    """For git's `-z` input."""
    return os.fsencode("\0".join([*paths, ""]))


def separated(output: str) -> list[str]:
    """Of git's `-z` output."""
    return output.split("\0")[:-1]
