"""The table of built-in commands."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import OWN_WORDS, Command, Hub
from hub.features.commands import agents, answers, queue, reports, tasks
from hub.features.commands.startup import startup_report
from hub.features.commands.waiting import WaitingNotices


def _table(hub: Hub) -> list[Command]:
    return [
        Command("help", "List the commands", partial(reports.help_, hub)),
        Command("status", "Show the agent, the queue and the connections", partial(reports.status, hub)),
        Command("stop", "Stop the run and drop the queue", partial(queue.stop, hub), urgent=True, stops=True),
        Command(
            "interrupt",
            "Stop the run and send everything waiting as one turn",
            partial(queue.interrupt, hub),
            urgent=True,
            group="Runs",
        ),
        Command("retry", "Run the last turn again", partial(queue.retry, hub), urgent=True, group="Runs"),
        Command("later", "Queue a message for after this turn", partial(queue.later, hub), group="Runs"),
        Command("tasks", "List sub-agents and background work", partial(tasks.tasks, hub), group="Runs"),
        Command("cancel", "", partial(queue.cancel_waiting, hub), urgent=True),
        Command("approve", "Allow the agent's request", partial(answers.approve, hub), urgent=True, group="Runs"),
        Command("deny", "Refuse the agent's request", partial(answers.deny, hub), urgent=True, group="Runs"),
        Command("answer", "", partial(answers.answer, hub), urgent=True),
        Command(OWN_WORDS, "", partial(answers.in_own_words, hub), urgent=True),
        Command("agent", "List the agents, or switch to one", partial(agents.agent, hub)),
        Command(
            "handoff",
            "Get the command that resumes this session in a terminal",
            partial(agents.handoff, hub),
            group="Projects",
        ),
        Command("usage", "Show tokens and cost", partial(reports.usage, hub), group="Agents"),
    ]


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with (
        hub.commands.using(*_table(hub), order=-1),
        hub.hooks.appended.using(WaitingNotices(hub).on_record),
        hub.hooks.listings.using(tasks.listing(hub), order=2),
    ):
        async with startup_report(hub):
            yield
