"""What Discord does differently."""

import asyncio
import io
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp
import discord

from adapters.core.clock import ServiceClock
from adapters.core.connectors import connector
from adapters.core.errors import Misconfigured, Refused, TryAgain
from adapters.core.messages import DM, Key, MenuItem, Outgoing
from adapters.core.platform import Inbox, Limits
from adapters.discord.client import CANNOT_DM, Client, IntentRefused, open_client, translated
from adapters.discord.config import DiscordConfig
from adapters.discord.receiver import Login, Receiver
from adapters.discord.sessions import SessionBudget
from adapters.markdown import Piece
from adapters.markdown.discord import DISCORD

UNKNOWN_MESSAGE = 10008
COMMAND_NAME = "[a-z0-9_-]{1,32}"
SLASH_COMMAND = {
    "type": 1,
    "contexts": [0, 1],  # servers, and the DM with the bot
    "options": [{"type": 3, "name": "text", "description": "What follows the command"}],
}


class Discord:
    dialect = DISCORD
    limits = Limits(
        upload_bytes=10 << 20,
        download_bytes=500 << 20,  # what Nitro lets a user send
        split_length=1800,  # the app splits no paste, so this is someone who does it by hand
        typing_seconds=8,
        edit_seconds=2,
        nonce_seconds=90,  # Discord says "a few minutes"
        reconnect_seconds=30,  # `SessionBudget` rations the sessions
        ordered_ids=True,  # a slash command's id too: each begins with its time
    )
    _client: Client
    _dm: discord.DMChannel

    def __init__(self, config: DiscordConfig) -> None:
        self._config = config
        self.clock = ServiceClock()
        self._budget = SessionBudget()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[str]:
        async with open_client(self._config, self.clock) as self._client:
            self._dm = await open_dm(self._client, self._config.authorized_user_id)
            yield str(self._client.bot.id)

    async def receive(self, inbox: Inbox) -> None:
        login = Login(self._client, self._dm, self._config.authorized_user_id, self.clock)
        try:
            await Receiver(login, inbox, self._budget).run()
        except TryAgain as fault:
            fault.still_connected = not isinstance(fault, IntentRefused)
            raise

    async def send(self, conversation: str, message: Outgoing) -> str:
        channel = self._channel(conversation)
        body = message.body
        options: dict[str, Any] = {
            "nonce": message.nonce or None,
            "silent": message.silent,
            "view": _view(message.keys),
        }
        if message.reply_to:
            options["reference"] = channel.get_partial_message(int(message.reply_to)).to_reference(
                fail_if_not_exists=False
            )
        if isinstance(body, Piece):
            # No previews: Discord would fetch whatever an agent links to.
            options |= {"content": _text(body, message.simple), "suppress_embeds": True}
        else:
            data = await asyncio.to_thread(body.path.read_bytes)
            options |= {"content": body.caption, "file": discord.File(io.BytesIO(data), body.name)}
        async with translated(30 if isinstance(body, Piece) else 300):
            try:
                return str((await channel.send(**options)).id)
            except discord.NotFound as refusal:
                if refusal.code != UNKNOWN_MESSAGE:
                    raise
                return "0"  # an earlier try with this nonce arrived, and has been deleted since

    async def edit(self, conversation: str, message_id: str, message: Outgoing) -> None:
        assert isinstance(message.body, Piece)
        async with translated():
            await self._message(conversation, message_id).edit(
                content=_text(message.body, message.simple), view=_view(message.keys)
            )

    async def delete(self, conversation: str, message_id: str) -> None:
        async with translated():
            await self._message(conversation, message_id).delete()

    async def react(self, conversation: str, message_id: str) -> None:
        async with translated():
            await self._message(conversation, message_id).add_reaction("👀")

    async def react_joined(self, conversation: str, message_id: str) -> None:
        async with translated():
            await self._message(conversation, message_id).add_reaction("👌")

    async def typing(self, conversation: str) -> None:
        async with translated():
            await self._channel(conversation).typing()

    async def download(self, ref: str, target: Path) -> None:
        channel, message_id, file_id = ref.split("/")
        async with translated():
            message = await self._message(channel, message_id).fetch()
        files = [*message.attachments, *(file for copy in message.message_snapshots for file in copy.attachments)]
        address = next((file.url for file in files if str(file.id) == file_id), None)
        if not address:
            raise Refused("it has been removed from its message")
        # The library would read the whole file into memory.
        timeout = aiohttp.ClientTimeout(sock_connect=30, sock_read=60)
        session = aiohttp.ClientSession(connector=await connector(), timeout=timeout)
        async with translated(None), session, session.get(address, proxy=self._client.http.proxy) as response:
            response.raise_for_status()
            with target.open("wb") as file:
                async for chunk in response.content.iter_chunked(1 << 18):
                    await asyncio.to_thread(file.write, chunk)

    async def set_menu(self, items: Sequence[MenuItem]) -> None:
        named = {item.name if re.fullmatch(COMMAND_NAME, item.name) else item.plain_name: item for item in items}
        shown = {name: item for name, item in named.items() if re.fullmatch(COMMAND_NAME, name)}
        commands: list[Any] = [
            SLASH_COMMAND | {"name": name, "description": item.help[:100] or name} for name, item in shown.items()
        ]
        assert self._client.application_id
        async with translated():  # a CommandTree would want a Python function for each
            await self._client.http.bulk_upsert_global_commands(self._client.application_id, commands[:100])

    def can_make_topic(self, beside: str) -> bool:
        return beside != DM

    async def make_topic(self, beside: str, title: str) -> str:
        async with translated():
            channel = await self._client.fetch_channel(int(beside))
            parent_id = channel.parent_id if isinstance(channel, discord.Thread) else channel.id
            thread = await self._client.http.start_thread_without_message(
                parent_id, name=title[:100], auto_archive_duration=10080, type=discord.ChannelType.public_thread.value
            )
        return str(thread["id"])

    def _channel(self, conversation: str) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(self._dm.id if conversation == DM else int(conversation))

    def _message(self, conversation: str, message_id: str) -> discord.PartialMessage:
        return self._channel(conversation).get_partial_message(int(message_id))


async def open_dm(client: Client, user_id: str) -> discord.DMChannel:
    try:
        async with translated():
            try:
                return await client.create_dm(discord.Object(int(user_id)))
            except discord.HTTPException as refusal:  # a bot's id gets the same code as a person who takes no DMs
                if refusal.code in CANNOT_DM and (await client.fetch_user(int(user_id))).bot:
                    raise Refused("it is a bot's") from None
                raise
    except (Refused, ValueError):
        raise Misconfigured(
            f'"authorizedUserId" must be your own numeric Discord id, not "{user_id}". Run `clawmini pair discord`.'
        ) from None


def _text(piece: Piece, simple: bool) -> str:
    return piece.plain if simple else piece.markup


def _view(keys: Sequence[Key]) -> discord.ui.View | None:
    """Only the look of the buttons. Presses come as interactions, so they work after a restart too."""
    if not keys:
        return None
    view = discord.ui.View(timeout=None)
    for key in list({key.data: key for key in keys}.values())[:25]:
        view.add_item(discord.ui.Button(label=key.label[:80], custom_id=key.data))
    view.stop()  # or the library would keep it for ever
    return view
