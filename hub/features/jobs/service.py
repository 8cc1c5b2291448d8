"""Joins jobs to the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.engine.command_table import Command
from hub.engine.hooks import Call
from hub.engine.hub import Hub
from hub.features.jobs import actions, commands, turns
from hub.features.jobs.scheduler import Scheduler
from hub.workspace import chats
from hub.workspace.files import Json


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    scheduler, hooks = Scheduler(hub), hub.hooks
    with (
        hooks.features.using(scheduler),
        hooks.prepare.using(partial(turns.prepare, hub)),
        hooks.finished.using(partial(turns.finished, hub)),
        hooks.status.using(partial(commands.status_line, hub)),
        hooks.calls.using(Call("jobs", partial(_call, hub))),
        hub.commands.using(Command("jobs", "List, run and delete scheduled jobs", partial(commands.jobs, hub))),
    ):
        async with hub.supervisor.keep("jobs", scheduler.loop, quiet=True):
            yield


async def _call(hub: Hub, body: Json) -> AsyncIterator[Json]:
    chat_id = chats.named(hub.workspace, body.get("chat"))
    match body["action"]:
        case "list":
            yield {"jobs": await actions.list_jobs(hub, chat_id)}
        case "add":
            yield {"job": await actions.add_job(hub, chat_id, body["job"])}
        case "delete":
            await actions.delete_job(hub, chat_id, body["id"])
        case "run":
            yield {"said": await actions.run_job(hub, chat_id, body["id"])}
