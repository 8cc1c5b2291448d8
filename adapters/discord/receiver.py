"""Keeps a gateway session, and fills every gap from history: Discord queues nothing for a bot that is away."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import discord

from adapters.core.chat_command import is_chat_command
from adapters.core.clock import ServiceClock
from adapters.core.errors import PlatformError, Refused, TryAgain
from adapters.core.messages import DM, Received
from adapters.core.platform import Inbox
from adapters.discord.client import Client, translated
from adapters.discord.reading import read_edit, read_interaction, read_message
from adapters.discord.sessions import SessionBudget

log = logging.getLogger(__name__)
ALIVE_SECONDS = 45
PAGE = 100
FRESH_EDIT = timedelta(hours=1)  # a pin of a message that was edited before that is reported as an update too
NO_CHAT = "This channel has no chat yet. Send /chat here to give it one, or write to me in our DM."


class NewSession:
    """Whatever was sent before it is only in history."""


Event = NewSession | discord.Message | discord.RawMessageUpdateEvent | discord.Interaction


@dataclass(frozen=True)
class Login:
    client: Client
    dm: discord.DMChannel
    owner: str
    clock: ServiceClock


class Receiver:
    """Events are handled one at a time, so that no live message moves a position past a gap."""

    def __init__(self, login: Login, inbox: Inbox, budget: SessionBudget) -> None:
        self._login = login
        self._client = login.client
        self._inbox = inbox
        self._budget = budget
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

        async def on_message(message: discord.Message) -> None:
            self._enqueue(message, read_message(message, self._client.bot.id))

        async def on_interaction(interaction: discord.Interaction) -> None:
            self._enqueue(interaction, read_interaction(interaction))

        async def on_raw_message_edit(update: discord.RawMessageUpdateEvent) -> None:
            self._enqueue(update, None)

        self._client.event(on_message)
        self._client.event(on_interaction)
        self._client.event(on_raw_message_edit)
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

    def _enqueue(self, event: Event, received: Received | None) -> None:
        self._events.put_nowait(event)
        if received:
            self._inbox.preview(received)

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
                self._inbox.behind()
                await self._budget.save(self._inbox)
                await self._catch_up()
            case discord.Message():
                await self._fetch_original(event)
                received = read_message(event, self._client.bot.id)
                if received and await self._accept(received):
                    await self._advance(received.conversation, event.id)
            case discord.RawMessageUpdateEvent():
                if received := read_edit(event.message, self._client.bot.id, self._login.clock.now() - FRESH_EDIT):
                    await self._inbox.accept(received)
            case discord.Interaction():
                await self._handle_interaction(event)

    async def _handle_interaction(self, interaction: discord.Interaction) -> None:
        received = read_interaction(interaction)
        if not received:
            return
        if await self._accept(received):
            await _acknowledge(interaction, received.text)
        elif received.user_id == self._login.owner:
            with suppress(PlatformError):
                async with translated(3):
                    await interaction.response.send_message(NO_CHAT, ephemeral=True)

    async def _fetch_original(self, message: discord.Message) -> None:
        """Discord may leave out the message that the owner replied to."""
        reference = message.reference
        is_owners_reply = message.type is discord.MessageType.reply and str(message.author.id) == self._login.owner
        if is_owners_reply and reference and reference.message_id and not reference.resolved:
            with suppress(Refused):
                async with translated():
                    reference.resolved = await message.channel.fetch_message(reference.message_id)

    async def _accept(self, received: Received) -> bool:
        turns_on = is_chat_command(received) and received.conversation not in self._inbox.conversations
        if turns_on and received.user_id == self._login.owner:  # what was said there before now is not for the agent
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
        """All of it is read first, since a later message may show that an earlier one has been handled."""
        after = int(self._inbox.position(conversation) or discord.utils.time_snowflake(self._inbox.since))
        channel = self._login.dm if conversation == DM else self._client.get_partial_messageable(int(conversation))
        messages = await _messages_after(channel, after)
        for message in messages:
            await self._fetch_original(message)
        bot_id = self._client.bot.id
        async with translated():
            earlier = [each async for each in channel.history(limit=PAGE, before=discord.Object(after + 1))]
        edits = [read_edit(each, bot_id, discord.utils.snowflake_time(after)) for each in [*earlier, *messages]]
        history = [*edits, *(read_message(each, bot_id) for each in messages)]
        bot_wrote_at = [each.created_at for each in messages if each.author.id == bot_id]
        await self._inbox.accept_history([each for each in history if each], bot_wrote_at)
        await self._advance(conversation, messages[-1].id if messages else after)

    async def _advance(self, conversation: str, message_id: int) -> None:
        if message_id > int(self._inbox.position(conversation) or 0):
            await self._inbox.advance(conversation, str(message_id))


async def _messages_after(channel: discord.abc.Messageable, after: int) -> list[discord.Message]:
    messages: list[discord.Message] = []
    while True:
        async with translated():
            page = [message async for message in channel.history(limit=PAGE, after=discord.Object(after))]
        messages += page
        if len(page) < PAGE:
            return messages
        after = page[-1].id


async def _acknowledge(interaction: discord.Interaction, text: str) -> None:
    """Stop the app's spinner. The answer itself goes out like any other message, and so outlives a restart."""
    with suppress(PlatformError):
        async with translated(3):
            if interaction.type is discord.InteractionType.component:
                await interaction.response.defer()
            else:  # the app doesn't keep what was typed
                typed = discord.utils.escape_markdown(text[:900])
                await interaction.response.send_message(f">>> {typed}", silent=True, suppress_embeds=True)
