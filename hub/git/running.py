"""Git in an agent's directory. It obeys files that the agent writes, so it runs inside the agent's limits."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from hub.drivers.confinement import confine_command
from hub.engine.hub import Hub
from hub.processes.launcher import Finished
from hub.runtime.timing import time_limit
from hub.workspace.agents import Agent

_GIT = (
    *("git", "--no-pager", "--no-optional-locks", "-c", "core.quotepath=false"),
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"),  # programs that the repository could name
)


async def git(hub: Hub, agent: Agent, *args: str, seconds: int = 10, writable: Sequence[Path] = ()) -> Finished:
    argv = await asyncio.to_thread(confine_command, hub.workspace, agent, [*_GIT, *args], writable)
    async with time_limit(seconds, f"`git {args[0]}` took more than {seconds} seconds in {agent.directory}."):
        return await hub.launcher.run(argv, agent.directory)
