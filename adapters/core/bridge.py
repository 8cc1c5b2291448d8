"""Joins a platform to the hub. An adapter's whole service is `serve(hub, name, ItsPlatform)`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from adapters.core.bots import RunningBots
from adapters.core.chat_command import chat_command
from adapters.core.config import AdapterConfig, config_path, load_config
from adapters.core.connection import Connection
from adapters.core.conversations import Conversations
from adapters.core.incoming.downloads import Downloads
from adapters.core.incoming.intake import Intake
from adapters.core.incoming.reception import Reception
from adapters.core.link import Link
from adapters.core.messages import DM
from adapters.core.outgoing.cursors import Cursors
from adapters.core.outgoing.outbound import Outbound
from adapters.core.platform import Platform
from adapters.core.reactions import Reactions
from adapters.core.receipts import Receipts
from adapters.core.state import Store
from hub.api import Health, Hub, Stage, StorageError, at_most, cancel, stamp

CONFIG_EVERY = 2  # seconds between looks at config.json
FIRST_CONTACT = 5  # seconds that the first start waits, so that what is sent after it is not taken for history


@asynccontextmanager
async def serve(
    hub: Hub, name: str, platform: Callable[[Any], Platform], settings: type[AdapterConfig] = AdapterConfig
) -> AsyncIterator[None]:
    """Run the adapter, and run it afresh whenever its config.json changes. `platform` is called with the settings."""
    started = asyncio.Event()
    path = config_path(hub.workspace, name)

    async def attempt(health: Health) -> None:
        try:
            config = load_config(hub.workspace, name, settings)
            if config is None:
                del hub.supervisor.health[name]  # not configured, so nothing to report on
                return
            store = Store(path.with_name("state.json"))
            connection = Connection(lambda: platform(config), health)
            conversations = Conversations(hub, name, store)
            link = Link(hub, name, config, store, connection, conversations, Receipts(name), Reactions(connection))
            await _run(link, started)
        finally:
            started.set()

    async def follow_config() -> None:
        while True:
            version = stamp(path)
            async with hub.supervisor.keep(name, attempt):
                while stamp(path) == version:
                    await asyncio.sleep(CONFIG_EVERY)

    task = hub.supervisor.spawn(follow_config())
    try:
        await started.wait()
        yield
    finally:
        await cancel(task)


async def _run(link: Link, started: asyncio.Event) -> None:
    hub = link.hub
    state = link.store.state
    health = link.connection.health
    link.conversations.resume(link.config)
    cursors = Cursors(link)
    await cursors.resume()
    downloads = Downloads(link)
    outbound = Outbound(link, cursors)
    reception = Reception(link, Intake(link, downloads))
    state.running = True
    await link.store.save()
    async with AsyncExitStack() as stack:
        stack.push_async_callback(_note_clean_end, link.store)
        stack.enter_context(hub.hooks.prepare.using(downloads.prepare, order=Stage.FETCH))
        stack.enter_context(hub.hooks.owner_chats.using(lambda: state.conversations[DM]))
        stack.enter_context(hub.hooks.features.using(link, RunningBots(hub)))
        stack.enter_context(hub.commands.using(chat_command(hub)))
        reception.turn_hold.hold_queued_work()
        stack.callback(reception.lost)
        receiving = asyncio.create_task(link.connection.run(reception, reception.logged_in, reception.lost))
        stack.push_async_callback(cancel, receiving)
        stack.push_async_callback(downloads.close)
        await stack.enter_async_context(hub.supervisor.keep(f"{link.name} delivery", outbound.run, quiet=True))
        stack.push_async_callback(outbound.finish)
        if reception.first_start:
            await _first_contact(health, receiving)
            reception.first_start = False
        started.set()
        await asyncio.shield(receiving)  # the connection outlasts a cancellation, for the last words


async def _first_contact(health: Health, receiving: asyncio.Task[None]) -> None:
    async with at_most(FIRST_CONTACT):
        while not (health.last_success or health.problem or receiving.done()):
            await asyncio.sleep(0.01)


async def _note_clean_end(store: Store) -> None:
    store.state.running = False
    with suppress(StorageError):  # the next start then takes it for a crash, which is safe
        await store.save()
