"""The table of built-in commands."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.engine.command_table import Command
from hub.engine.hub import Hub
from hub.features.commands import agents, answers, notices, queue, reports

TABLE = (
    ("help", "List the commands", reports.help_),
    ("status", "Show the agent, the queue and the connections", reports.status),
    ("stop", "Stop the run and drop the queue", queue.stop),
    ("interrupt", "Stop the run and send everything waiting as one turn", queue.interrupt),
    ("retry", "Run the last turn again", queue.retry),
    ("cancel", "", queue.cancel),
    ("approve", "Allow the agent's request", answers.approve),
    ("deny", "Refuse the agent's request", answers.deny),
    ("answer", "", answers.answer),
    ("agent", "List the agents, or switch to one", agents.agent),
    ("diff", "Show the changes in the working directory", agents.diff),
    ("handoff", "Get the command that resumes this session in a terminal", agents.handoff),
    ("usage", "Show tokens and cost", reports.usage),
)


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with (
        hub.commands.using(*(Command(name, text, partial(handler, hub)) for name, text, handler in TABLE), order=-1),
        hub.hooks.appended.using(notices.watch_waiting),
    ):
        async with notices.startup_report(hub):
            yield
