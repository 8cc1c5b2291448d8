"""Joins jobs to the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Command, ControlCall, Hub, Json, chats
from hub.api.jobs import Jobs
from hub.features.jobs import commands, kept_env, reminders, turns
from hub.features.jobs.actions import JobActions
from hub.features.jobs.scheduler import Scheduler


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    scheduler = Scheduler(hub)
    hooks = hub.hooks
    with (
        hooks.features.using(scheduler, JobActions(hub, scheduler)),
        hooks.prepare.using(partial(turns.prepare, scheduler)),
        hooks.settled.using(partial(turns.clear_up, hub)),
        hooks.deleted.using(partial(kept_env.remove_for_chat, hub.workspace)),
        hooks.status.using(partial(commands.status_line, hub)),
        hooks.calls.using(ControlCall("jobs", partial(_call, hub))),
        hub.commands.using(
            Command("jobs", "List, run and delete scheduled jobs", partial(commands.jobs, hub), group="Assistant")
        ),
        hub.commands.using(Command(reminders.COMMAND, "", partial(reminders.press, hub))),
    ):
        async with (
            hub.supervisor.keep("jobs", scheduler.loop, quiet=True),
            hub.supervisor.keep("jobs' variables", partial(kept_env.sweep, hub), quiet=True),
        ):
            yield


async def _call(hub: Hub, body: Json) -> AsyncIterator[Json]:
    chat_id = chats.named(hub.workspace, body.get("chat"))
    jobs = hub.get(Jobs)
    match body["action"]:
        case "list":
            yield {"jobs": await jobs.listed(chat_id)}
        case "add":
            yield {"job": await jobs.add(chat_id, body["job"])}
        case "delete":
            await jobs.delete(chat_id, body["id"])
        case "run":
            yield {"said": await jobs.run(chat_id, body["id"])}
