"""Everything that an adapter sends unasked: each followed chat's records and progress, and the command menu."""

import asyncio

from adapters.core.errors import PlatformError
from adapters.core.link import Link
from adapters.core.messages import DM, MenuItem
from adapters.core.outgoing.cursors import Cursors
from adapters.core.outgoing.delivery import Courier
from adapters.core.outgoing.progress import Progress
from adapters.core.retry import Retry
from adapters.core.routing import is_sub_agents
from adapters.core.state import Cursor
from hub.api import ClawError, Health, at_most, cancel

MENU_EVERY = 5  # seconds between looks for new files in `commands/`
OWN_COMMANDS = "Your own"  # the group of those files
LAST_WORDS = 3  # seconds that a shutdown waits for what is still to be sent


class Outbound:
    def __init__(self, link: Link, cursors: Cursors) -> None:
        self._cursors = cursors
        self._sub_agents: set[str] = set()
        self._link = link
        self._hub = link.hub
        self._saved_cursors = link.store.state.cursors
        self._followed: set[str] = set()
        self._progress: Progress | None = None

    async def run(self, health: Health) -> None:
        progress = Progress(self._link, health)
        self._progress = progress
        self._followed = set()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(progress.remove_stranded())
                tasks.create_task(self._keep_menu())
                async for _ in self._hub.changed.watch():
                    self._add_new_chats()
                    for chat_id in self._saved_cursors.keys() - self._followed:
                        self._followed.add(chat_id)
                        tasks.create_task(self._follow(chat_id, progress, health))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            await progress.close()

    def _add_new_chats(self) -> None:
        for chat_id in self._hub.chats.keys() - self._saved_cursors.keys() - self._sub_agents:
            chat = self._hub.chats[chat_id]
            if chat.log.closed or not chat.log.end:
                continue
            if is_sub_agents(chat):
                self._sub_agents.add(chat_id)
            else:
                self._cursors.add(chat_id)
        self._sub_agents &= self._hub.chats.keys()

    async def finish(self) -> None:
        """What is left after this is sent at the next start."""
        async with at_most(LAST_WORDS):
            while self._link.connection.working and not self._is_done():
                await asyncio.sleep(0.02)

    def _is_done(self) -> bool:
        followed = (chat for chat in self._hub.chats.values() if chat.id in self._saved_cursors)
        sent = all(self._saved_cursors[chat.id].offset >= chat.log.end for chat in followed)
        return sent and (self._hub.running or not self._progress or self._progress.idle)

    async def _follow(self, chat_id: str, progress: Progress, health: Health) -> None:
        while True:
            await self._serve_until_deleted(chat_id, progress, health)
            # The chat was deleted. If a conversation still shows it, the next message begins it anew.
            self._saved_cursors[chat_id] = Cursor(offset=0)
            mapped = self._link.conversations.showing(chat_id)
            if not mapped:
                del self._saved_cursors[chat_id]
                self._followed.remove(chat_id)
                self._hub.changed.fire()  # one of that name may have been made since
            await self._hub.supervisor.until_stored(self._link.store.save)
            if not mapped:
                return

    async def _serve_until_deleted(self, chat_id: str, progress: Progress, health: Health) -> None:
        """A chat whose files can't be read is tried again by itself, while the others go on."""
        deleted = asyncio.Event()

        async def serve(own_health: Health) -> None:
            chat = await self._cursors.open(chat_id)
            own_health.ok()
            watching = self._hub.supervisor.spawn(progress.watch(chat))
            try:
                await Courier(self._link, chat, health).run()
            finally:
                await cancel(watching)
            deleted.set()

        async with self._hub.supervisor.keep(f"{self._link.name} delivery from {chat_id}", serve, quiet=True):
            await deleted.wait()

    async def _keep_menu(self) -> None:
        link = self._link
        health = Health(f"{self._link.name} menu")
        published: list[MenuItem] = []

        async def publish() -> None:
            await (await link.connection.platform()).set_menu(published)

        await self._hub.ready.wait()
        while True:
            try:
                commands = self._hub.commands.menu(link.store.state.conversations[DM])
                listed = [command for command in commands if command.group in ("", OWN_COMMANDS)]
                items = [MenuItem(command.name, command.help) for command in listed]
                if published != items:
                    published = items
                    await Retry(health)(publish)
            except (ClawError, PlatformError) as error:
                health.failed(str(error))
            await asyncio.sleep(MENU_EVERY)
