"""Git in an agent's directory. It obeys files that the agent writes, so it runs inside the agent's limits."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from hub.drivers.confinement import confine_command
from hub.processes.launcher import Finished, Launcher
from hub.runtime.timing import time_limit
from hub.workspace.agents import Agent
from hub.workspace.paths import Workspace

_GIT = (
    *("git", "--no-pager", "--no-optional-locks", "-c", "core.quotepath=false"),
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"),  # programs that the repository could name
)


class Git:
    def __init__(self, workspace: Workspace, launcher: Launcher) -> None:
        self.workspace = workspace
        self._launcher = launcher

    async def run(self, agent: Agent, *args: str, seconds: int = 10, writable: Sequence[Path] = ()) -> Finished:
        argv = await asyncio.to_thread(confine_command, self.workspace, agent, [*_GIT, *args], writable)
        async with time_limit(seconds, f"`git {args[0]}` took more than {seconds} seconds in {agent.directory}."):
            return await self._launcher.run(argv, agent.directory)
