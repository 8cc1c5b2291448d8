"""Keeps a gateway session, and fills every gap from history: Discord queues nothing for a bot that is away."""

import asyncio
import logging
import time
from contextlib import suppress

import discord

from adapters.core.errors import PlatformError, Refused, TryAgain
from adapters.core.messages import DM, Received
from adapters.core.platform import Inbox
from adapters.discord.client import Client, translated
from adapters.discord.reading import read_edit, read_interaction, read_message
from adapters.discord.sessions import SessionBudget

log = logging.getLogger(__name__)
ALIVE_SECONDS = 45
PAGE = 100


class NewSession:
    """Whatever was sent before it is only in history."""


Event = NewSession | discord.Message | discord.RawMessageUpdateEvent | discord.Interaction


class Receiver:
    """Events are handled one at a time, so that no live message moves a position past a gap."""

    def __init__(self, client: Client, dm: discord.DMChannel, owner: str, inbox: Inbox, budget: SessionBudget) -> None:
        self._client, self._dm, self._owner, self._inbox, self._budget = client, dm, owner, inbox, budget
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()  # None once the gateway has ended
        self._caught_up = False

    async def run(self) -> None:
        self._budget.require(self._inbox)
        gateway = asyncio.create_task(self._listen())
        try:
            await self._handle_events()
            await gateway
        finally:
            gateway.cancel()
            await asyncio.gather(gateway, return_exceptions=True)
            if self._client.ws and self._client.ws.open:
                with suppress(PlatformError):
                    async with translated(2):
                        await self._client.ws.close(code=1000)

    async def _listen(self) -> None:
        """The library resumes a dropped session by itself. If that fails, the core decides when to try again."""

        async def on_connect() -> None:
            self._events.put_nowait(NewSession())

        async def before_identify_hook(shard_id: int | None, *, initial: bool = False) -> None:
            await self._budget.spend(self._inbox, initial)

        for name in ("on_message", "on_raw_message_edit", "on_interaction"):
            setattr(self._client, name, self._events.put)
        self._client.event(on_connect)
        self._client.event(before_identify_hook)
        try:
            async with translated(None):
                await self._client.connect(reconnect=False)
        except AttributeError:  # how the library reports a first connection that closes before its greeting
            if self._client.ws:
                raise
        finally:
            self._events.put_nowait(None)
        raise TryAgain("Discord's gateway closed the connection")

    async def _handle_events(self) -> None:
        report_at = time.monotonic() + ALIVE_SECONDS
        while True:
            try:
                async with asyncio.timeout(report_at - time.monotonic()):
                    event = await self._events.get()
            except TimeoutError:
                report_at = time.monotonic() + ALIVE_SECONDS
                if self._caught_up and self._client.ws.open:  # the library closes one whose heartbeats have stopped
                    await self._inbox.alive()
                continue
            if event is None:
                return
            await self._handle(event)

    async def _handle(self, event: Event) -> None:
        match event:
            case NewSession():
                await self._budget.save(self._inbox)
                await self._catch_up()
            case discord.Message():
                if (received := read_message(event, self._client.bot.id)) and await self._accept(received):
                    await self._advance(received.conversation, event.id)
            case discord.RawMessageUpdateEvent():
                if received := read_edit(event.message, self._client.bot.id):
                    await self._inbox.accept(received)
            case discord.Interaction():
                if (received := read_interaction(event)) and await self._accept(received):
                    await _acknowledge(event, received.text)

    async def _accept(self, received: Received) -> bool:
        turns_on = received.text.lower().startswith("/chat") and received.conversation not in self._inbox.conversations
        if turns_on and received.user_id == self._owner:  # what was said there before now is not for the agent
            await self._advance(received.conversation, int(received.id) - 1)
        return await self._inbox.accept(received)

    async def _catch_up(self) -> None:
        for conversation in self._inbox.conversations:
            try:
                await self._read_history(conversation)
            except Refused as refusal:
                if conversation == DM:
                    raise TryAgain(f"Discord refused the DM's history: {refusal}") from None
                log.warning("Discord refused the history of channel %s: %s", conversation, refusal)
        self._caught_up = True
        await self._inbox.alive()

    async def _read_history(self, conversation: str) -> None:
        channel = self._dm if conversation == DM else self._client.get_partial_messageable(int(conversation))
        last = int(self._inbox.position(conversation) or discord.utils.time_snowflake(self._inbox.since))
        while True:
            async with translated():
                page = [message async for message in channel.history(limit=PAGE, after=discord.Object(last))]
            for message in page:
                if received := read_message(message, self._client.bot.id):
                    await self._inbox.accept(received)
                last = message.id
            await self._advance(conversation, last)
            if len(page) < PAGE:
                return

    async def _advance(self, conversation: str, message_id: int) -> None:
        if message_id > int(self._inbox.position(conversation) or 0):
            await self._inbox.advance(conversation, str(message_id))


async def _acknowledge(interaction: discord.Interaction, text: str) -> None:
    """Stop the app's spinner. The answer itself goes out like any other message, and so outlives a restart."""
    with suppress(PlatformError):
        async with translated(3):
            if interaction.type is discord.InteractionType.component:
                await interaction.response.defer()
            else:  # the app doesn't keep what was typed
                typed = discord.utils.escape_markdown(text[:900])
                await interaction.response.send_message(f">>> {typed}", silent=True, suppress_embeds=True)
