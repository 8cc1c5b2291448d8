"""Joins the model lists to the engine, and keeps them fresh."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hub.api import Chat, Command, Health, Hub, Notice, Settled
from hub.api.endpoints import EndpointError
from hub.features.models import changes, powers
from hub.features.models.catalogue import Catalogue, fetch
from hub.features.models.choosing import Chooser
from hub.features.models.credit import Credit
from hub.features.models.settings import Provider, model_settings

_LOOK_EVERY = 30  # seconds; settings are edited by hand, and timers stand still while a laptop sleeps
_RETRY_AFTER = 600


class _Refresher:
    def __init__(self, hub: Hub, catalogue: Catalogue) -> None:
        self._hub = hub
        self._catalogue = catalogue
        self._failed: dict[str, tuple[Provider, float, str]] = {}  # with what settings, when, and why
        self._stored: dict[str, list[str]] = {}

    async def refresh_daily(self, health: Health) -> None:
        await self._hub.ready.wait()
        while True:
            settings = model_settings(self._hub.workspace)
            self._failed = {
                name: failure
                for name, failure in self._failed.items()
                if failure[0] == settings.providers.get(name) and time.time() < failure[1] + _RETRY_AFTER
            }
            for name, provider in settings.providers.items():
                if name not in self._failed and await asyncio.to_thread(self._catalogue.is_due, name, provider):
                    await self._refresh(name, provider, settings.report_changes)
            if self._failed:
                health.failed(" ".join(f"The list from {name}: {why}" for name, (*_, why) in self._failed.items()))
            else:
                health.ok()
            await asyncio.sleep(_LOOK_EVERY)

    async def _refresh(self, name: str, provider: Provider, reporting: bool) -> None:
        try:
            new = await fetch(provider)
        except EndpointError as error:
            self._failed[name] = provider, time.time(), str(error)
            return
        old = await asyncio.to_thread(self._catalogue.of_provider, name, provider)
        await asyncio.to_thread(self._catalogue.store, name, provider, new)
        report = changes.report(name, old, new)
        if reporting and report:
            for chat in self._hub.owner_chats():
                await chat.notify_or_wait(Notice(report, source="models"))

    async def note_cli(self, chat: Chat, settled: Settled) -> None:
        """Keep what the agent's CLI offers, so that /model has it after a restart."""
        if not settled.plan:
            return
        agent = settled.plan.agent
        models = self._hub.sessions.models(agent.id)
        if models and models is not self._stored.get(agent.id):
            self._stored[agent.id] = models
            await asyncio.to_thread(self._catalogue.store_cli, agent, models)


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    catalogue = Catalogue(hub.workspace)
    credit = Credit(hub.workspace)
    refresher = _Refresher(hub, catalogue)
    chooser = Chooser(hub.workspace, catalogue)
    with (
        hub.commands.using(
            Command("model", "Choose the model for this chat", chooser.command),
            Command("effort", "Choose how hard the agent thinks", partial(powers.effort, hub), group="Agents"),
            Command("skills", "List the CLI's own skills and commands", partial(powers.skills, hub), group="Agents"),
        ),
        hub.hooks.adjust.using(powers.with_effort),
        hub.hooks.usage.using(lambda chat: credit.line()),
        hub.hooks.settled.using(refresher.note_cli),
    ):
        async with hub.supervisor.keep("models", refresher.refresh_daily, quiet=True):
            yield
