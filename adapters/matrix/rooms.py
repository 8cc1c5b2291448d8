"""The rooms that the owner has invited the bot to, which conversation each is, and sending into them."""

import logging
import secrets
from dataclasses import dataclass
from pathlib import Path

from adapters.core.errors import Refused, TryAgain
from adapters.core.messages import DM
from adapters.core.strangers import Strangers
from adapters.matrix.client import Client
from adapters.matrix.megolm import ENCRYPTED, RELATION, Megolm
from adapters.matrix.saved import Saved
from adapters.matrix.service import MatrixConfig
from hub.api import Json

log = logging.getLogger(__name__)

IN_THREAD = "|"  # in a conversation's id, between the room and the thread's first event
OTHERS_LISTED = 10


@dataclass(frozen=True)
class Room:
    id: str
    name: str
    is_encrypted: bool  # whether the bot encrypts there, and hears only what is encrypted
    has_owner: bool
    others: tuple[str, ...]  # who else is in it, or invited


class Rooms:
    def __init__(self, client: Client, megolm: Megolm, folder: Path, bot: str, config: MatrixConfig) -> None:
        self._client = client
        self._megolm = megolm
        self.bot = bot
        self.owner = config.authorized_user_id
        self.trusts_homeserver = config.trust_homeserver
        self.file = Saved(folder, "rooms", bot, self.owner)
        self.joined: dict[str, Json] = self.file.data.setdefault("joined", {})
        self._current: dict[str, Room] = {}
        self._strangers = Strangers("matrix")

    def conversation(self, room_id: str, thread: str = "") -> str:
        if thread:
            return room_id + IN_THREAD + thread
        return DM if room_id == self.file.data.get("dm") else room_id

    async def place(self, conversation: str) -> tuple[Room, str]:
        """The room, and the thread in it if any."""
        room_id, _, thread = conversation.partition(IN_THREAD)
        if conversation == DM and not (room_id := self.file.data.get("dm", "")):
            raise TryAgain(f"There is no DM yet. In your Matrix app, start a chat with {self.bot}")
        if room_id not in self.joined:
            raise Refused("the bot is no longer in that room")
        return await self.room(room_id), thread

    async def room(self, room_id: str, afresh: bool = False) -> Room:
        if afresh or room_id not in self._current:
            self._current[room_id] = self._described(room_id, await self._client.get("rooms", room_id, "state"))
        return self._current[room_id]

    def _described(self, room_id: str, events: list[Json]) -> Room:
        state = {event["type"]: event["content"] for event in events}
        members = {
            event["state_key"]
            for event in events
            if event["type"] == "m.room.member" and event["content"].get("membership") in ("join", "invite")
        }
        kept = self.joined.get(room_id, {})
        if "m.room.encryption" in state:
            kept["encrypted"] = True  # for good, whatever the homeserver says later
        name = str(state.get("m.room.name", {}).get("name", ""))
        others = tuple(sorted(members - {self.bot, self.owner}))
        return Room(room_id, name, "encrypted" in kept or not self.trusts_homeserver, self.owner in members, others)

    async def consider_invitation(self, room_id: str, invitation: Json) -> None:
        senders = inviters(invitation, self.bot)
        if senders != {self.owner}:
            self._strangers.turned_away(" ".join(sorted(senders - {self.owner})))
            return
        self.joined[room_id] = {"new": True}
        await self.file.save()  # or after a crash the bot would be in a room, and not know why
        try:
            await self._client.post("rooms", room_id, "join", body={})
        except Refused as refusal:
            log.warning("matrix: could not join %s: %s", room_id, refusal)
            self.forget(room_id)

    async def review(self, room_id: str) -> None:
        """After a change of its state. The first room that holds only the two of them becomes the DM."""
        room = await self.room(room_id, afresh=True)
        kept = self.joined[room_id]
        if not (room.others or self.file.data.get("dm")) and room.has_owner and "new" in kept:
            self.file.data["dm"] = room_id
        if set(room.others) - set(kept.get("others", ())):
            await self.warn(room_id, _company(room))
        kept["others"] = list(room.others)

    async def leave(self, room_id: str) -> None:
        await self._client.post("rooms", room_id, "leave", body={})
        self.forget(room_id)

    def forget(self, room_id: str) -> None:
        self.joined.pop(room_id, None)
        if self.file.data.get("dm") == room_id:
            del self.file.data["dm"]

    async def warn(self, room_id: str, text: str, transaction: str = "", about: str = "") -> None:
        """Unencrypted, so that a session that gets no keys can read it. `text` must hold nothing private."""
        content: Json = {"msgtype": "m.text", "body": text, "m.mentions": {}}
        if about:
            content[RELATION] = {"m.in_reply_to": {"event_id": about}}
        try:
            await self.send_plain(room_id, "m.room.message", content, transaction)
        except Refused as refusal:
            log.warning("matrix: could not say in %s: %s The homeserver says: %s", room_id, text, refusal)

    async def send(self, room: Room, content: Json, transaction: str = "") -> str:
        if not room.is_encrypted:
            return await self.send_plain(room.id, "m.room.message", content, transaction)
        encrypted = await self._megolm.encrypted(room.id, "m.room.message", content)
        return await self.send_plain(room.id, ENCRYPTED, encrypted, transaction)

    async def send_plain(self, room_id: str, kind: str, content: Json, transaction: str) -> str:
        """The homeserver answers a transaction id that it knows with the event that it made the first time."""
        transaction = transaction or secrets.token_hex(12)
        sent = await self._client.put("rooms", room_id, "send", kind, transaction, body=content)
        return str(sent["event_id"])


def inviters(invitation: Json, bot: str) -> set[str]:
    """Beside the true one, an invitation names whoever the inviter's homeserver cares to put there."""
    senders = set()
    for event in invitation["invite_state"]["events"]:
        match event:
            case {"type": "m.room.member", "state_key": invited, "content": {"membership": "invite"}} if invited == bot:
                senders.add(str(event.get("sender")))
    return senders


def _company(room: Room) -> str:
    names = ", ".join(room.others[:OTHERS_LISTED]) + (" and more" if len(room.others) > OTHERS_LISTED else "")
    if room.is_encrypted:
        return f"Also in this room: {names}. They can read what you write, but get no key to my messages."
    return f"Also in this room: {names}. They can read all that you and I write here. Only you are heard."
