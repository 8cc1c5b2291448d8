"""Joins it to the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Command, Hub, Plan, Provision, cancel
from hub.features.permissions.hosts import Hosts
from hub.features.permissions.listings import listings
from hub.features.permissions.mode import mode
from hub.features.permissions.outside import OutsideCommands
from hub.features.permissions.turns import in_hubs_sandbox
from hub.features.permissions.watch import Watch

WALLS = """\
You run in a sandbox. You can write nowhere but in your working directory and /tmp, and your owner's home folder and \
credentials are hidden. The network works through the proxy in your environment. The first use of a host asks your \
owner, so it may wait. Don't look for a way round a refusal: say what you need. Your owner opens a local or private \
address with `/mode allow HOST:PORT` (`!mode` in Slack and Matrix); until then, localhost is the sandbox's own. Of \
your changes to a repository's config, those to branches and the author's name reach your owner at once. One to a \
remote is shown with your answer, and holds outside the sandbox only once your owner keeps it. To push there sooner, \
name the URL. Any other holds only in this sandbox until it ends."""


@asynccontextmanager
async def _describe_walls(plan: Plan) -> AsyncIterator[Provision]:
    yield Provision(instructions=WALLS if in_hubs_sandbox(plan.agent) else "")


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    hosts = Hosts(hub)
    watch = Watch(hub)
    hooks = hub.hooks
    with (
        hub.commands.using(Command("mode", "Show or set what the agent may do unasked", partial(mode, watch))),
        hooks.features.using(OutsideCommands(hub, watch), watch),
        hooks.listings.using(*listings(watch), order=3),
        hooks.connect.using(hosts.may_connect),
        hooks.adjust.using(hosts.adjust, order=1),
        hooks.around_run.using(watch.around_run, hosts.around_run),
        hooks.starting.using(watch.starting),
        hooks.process.using(watch.process, _describe_walls),
        hooks.finishing.using(watch.finishing, order=1),
    ):
        recovery = hub.supervisor.spawn(watch.recover())
        try:
            yield
        finally:
            await cancel(recovery)
            await watch.close()
