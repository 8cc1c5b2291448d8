"""What Matrix does differently."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from adapters.core.buttons import is_stop
from adapters.core.choices import reactions_to_offer, with_choices
from adapters.core.clock import ServiceClock
from adapters.core.errors import Misconfigured, PlatformError, Refused, TryAgain
from adapters.core.messages import MenuItem, Outgoing
from adapters.core.pieces import nonce
from adapters.core.platform import Inbox, Limits
from adapters.markdown import Piece
from adapters.markdown.matrix import MATRIX, as_html
from adapters.matrix import media
from adapters.matrix.client import NO_ADDRESS, Client, open_client
from adapters.matrix.device import Device
from adapters.matrix.identity import Owner
from adapters.matrix.megolm import RELATION, Megolm
from adapters.matrix.reading import KEYS, PREFIX
from adapters.matrix.receiver import SEEN, Receiver
from adapters.matrix.rooms import Rooms
from adapters.matrix.service import MatrixConfig
from hub.api import Json, StorageError

TYPING_MS = 8000
EDIT_PREVIEW = 1000  # characters, for clients that can't show an edit in place


class Matrix:
    dialect = MATRIX
    limits = Limits(
        upload_bytes=50 << 20,  # Synapse's default
        download_bytes=100 << 20,
        split_length=1 << 16,  # no client splits a paste
        typing_seconds=6,
        edit_seconds=15,  # by default Synapse allows an event every 5 s, after a burst of 10
        nonce_seconds=1800,  # the least for which Synapse remembers a transaction id
        reconnect_seconds=30,
        command_prefix=PREFIX,
        has_buttons=False,
    )
    client: Client

    def __init__(self, config: MatrixConfig, folder: Path) -> None:
        self._config = config
        self._folder = folder
        self.clock = ServiceClock()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[str]:
        """It writes nothing, since `doctor` connects beside a running hub."""
        owner = self._config.authorized_user_id
        async with open_client(self._config, self.clock) as self.client:
            bot, device_id = await identify(self.client)
            if bot == owner:
                raise Misconfigured("The token is the owner's own. The bot needs a Matrix account of its own.")
            self.device = await asyncio.to_thread(Device, self.client, self._folder, bot, device_id)
            self.owner = await asyncio.to_thread(Owner, self.client, self._folder, owner)
            self._megolm = Megolm(self.client, self.device, self.owner)
            self.rooms = await asyncio.to_thread(Rooms, self.client, self._megolm, self._folder, bot, self._config)
            yield bot

    async def receive(self, inbox: Inbox) -> None:
        """A fault that passes ends no connection, so that a send and the next try work on the same keys."""
        try:
            await self.device.publish()
            await Receiver(self.client, self.device, self.owner, self._megolm, self.rooms, inbox).run()
        except TryAgain as fault:
            raise TryAgain(str(fault), after=fault.after, still_connected=True) from None
        except (Refused, StorageError) as fault:
            raise TryAgain(str(fault), still_connected=True) from None

    async def send(self, conversation: str, message: Outgoing) -> str:
        room, thread = await self.rooms.place(conversation)
        if isinstance(body := message.body, Piece):
            content = self._text(body, message)
        else:
            content = await media.upload(self.client, body, "file" if message.simple else body.kind, room.is_encrypted)
        content |= _placement(thread, message.reply_to)
        content |= {"m.mentions": {}, KEYS: [key.data for key in message.keys]}  # so an "@room" in it calls nobody
        event_id = await self.rooms.send(room, content, message.nonce)
        if len(message.keys) > 1 and self._config.trust_homeserver:
            with suppress(PlatformError):  # they only save the owner a tap or two
                for sign in reactions_to_offer(message.keys):
                    await self._annotate(conversation, event_id, sign)
        return event_id

    async def edit(self, conversation: str, message_id: str, message: Outgoing) -> None:
        assert isinstance(message.body, Piece)
        room, _ = await self.rooms.place(conversation)
        content = {
            "msgtype": "m.notice",
            "body": f"* {message.body.plain[:EDIT_PREVIEW]}",
            "m.mentions": {},
            "m.new_content": self._text(message.body, message),
            RELATION: {"rel_type": "m.replace", "event_id": message_id},
        }
        await self.rooms.send(room, content)

    def _text(self, piece: Piece, message: Outgoing) -> Json:
        by_reaction = self._config.trust_homeserver or all(is_stop(key.data) for key in message.keys)
        piece = with_choices(piece, message.keys, MATRIX, by_reaction)
        content = {"msgtype": "m.notice" if message.silent else "m.text", "body": piece.plain}
        if message.simple:
            return content
        return content | {"format": "org.matrix.custom.html", "formatted_body": as_html(piece)}

    async def delete(self, conversation: str, message_id: str) -> None:
        room, _ = await self.rooms.place(conversation)
        await self.client.put("rooms", room.id, "redact", message_id, nonce("redact", message_id), body={})

    async def react(self, conversation: str, message_id: str) -> None:
        await self._annotate(conversation, message_id, SEEN)

    async def react_joined(self, conversation: str, message_id: str) -> None:
        await self._annotate(conversation, message_id, "👌")

    async def _annotate(self, conversation: str, message_id: str, sign: str) -> None:
        room, _ = await self.rooms.place(conversation)
        content = {RELATION: {"rel_type": "m.annotation", "event_id": message_id, "key": sign}}
        await self.rooms.send_plain(room.id, "m.reaction", content, nonce(message_id, sign))

    async def typing(self, conversation: str) -> None:
        room, _ = await self.rooms.place(conversation)
        await self.client.put("rooms", room.id, "typing", self.rooms.bot, body={"typing": True, "timeout": TYPING_MS})

    async def download(self, ref: str, target: Path) -> None:
        await media.download(self.client, ref, target, self.limits.download_bytes)

    async def set_menu(self, items: Sequence[MenuItem]) -> None:
        """Matrix has no command menu."""

    def can_make_topic(self, beside: str) -> bool:
        return True

    async def make_topic(self, beside: str, title: str) -> str:
        room, _ = await self.rooms.place(beside)
        root = await self.rooms.send(room, {"msgtype": "m.notice", "body": title, "m.mentions": {}})
        return self.rooms.conversation(room.id, root)


async def identify(client: Client) -> tuple[str, str]:
    """The user and the device that the token belongs to."""
    try:
        me = await client.get("account", "whoami")
    except Refused:
        raise Misconfigured(NO_ADDRESS) from None
    if "device_id" not in me:
        raise Misconfigured("This token has no device, so it can't encrypt. Run `clawmini pair matrix` to log in.")
    return me["user_id"], me["device_id"]


def _placement(thread: str, reply_to: str) -> Json:
    if not (thread or reply_to):
        return {}
    related: Json = {"m.in_reply_to": {"event_id": reply_to or thread}}
    if thread:
        related |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply_to}
    return {RELATION: related}
