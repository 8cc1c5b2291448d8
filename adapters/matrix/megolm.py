"""Encrypts and decrypts the events of rooms."""

import asyncio
import json
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from vodozemac import GroupSession, InboundGroupSession, MegolmMessage, SessionKey

from adapters.core.errors import TryAgain
from adapters.matrix.client import Client, encoded
from adapters.matrix.device import MEGOLM, PICKLE_KEY, Device
from adapters.matrix.identity import Owner, Peer
from adapters.matrix.olm import Olm
from adapters.matrix.service import CHANGED_IDENTITY
from hub.api import Json, StorageError

RELATION = "m.relates_to"
ENCRYPTED = "m.room.encrypted"
NO_DEVICE = "None of your verified sessions can be given the room's key. Open your Matrix app, and verify it"
KEYS_KEPT = 500
MESSAGES_PER_KEY = 100  # this and the next are the defaults of the specification
SECONDS_PER_KEY = 7 * 24 * 3600


@dataclass
class _Sending:
    """Never saved: each start makes a new one, so no crash can use a step of its ratchet twice."""

    session: GroupSession = field(default_factory=GroupSession)
    began: float = field(default_factory=time.time)
    shared_with: set[Peer] = field(default_factory=set)

    def is_good_for(self, peers: frozenset[Peer]) -> bool:
        is_fresh = self.session.message_index < MESSAGES_PER_KEY and time.time() - self.began < SECONDS_PER_KEY
        return is_fresh and self.shared_with <= peers  # a device that was logged out reads nothing more


@dataclass(frozen=True)
class Decrypted:
    event: Json
    step: tuple[str, int]  # the name of its key, and its place among that key's messages
    is_trusted: bool  # the key came from the bot, or from a device that is trusted now
    is_spent: bool  # it has been handled, under this event id or another


class Megolm:
    def __init__(self, client: Client, device: Device, owner: Owner) -> None:
        self._device = device
        self._owner = owner
        self._olm = Olm(client, device, owner.id)
        self._keys: dict[str, Json] = device.kept.setdefault("megolm", {})
        self._taken_in: deque[Json] = deque(maxlen=100)  # a sync that is not confirmed brings them again
        self._sending: dict[str, _Sending] = {}
        self._busy = asyncio.Lock()

    async def take_in(self, sync: Json) -> None:
        """The caller saves the device before the next sync, at which the homeserver drops the keys that came."""
        async with self._busy:
            if self._owner.id in sync.get("device_lists", {}).get("changed", ()):
                self._owner.is_stale = True
            await self._owner.refresh()
            for event in sync.get("to_device", {}).get("events", ()):
                if (event["sender"], event["type"]) == (self._owner.id, ENCRYPTED) and event not in self._taken_in:
                    await self._take_in_key(event["content"])
                    self._taken_in.append(event)

    async def _take_in_key(self, content: Json) -> None:
        """Also from a device that is not trusted: it won't send the key again once it has been verified."""
        sender_key = content.get("sender_key")
        self._owner.is_stale = all(peer.identity_key != sender_key for peer in self._owner.identity.devices)
        await self._owner.refresh()
        peer = next((each for each in self._owner.identity.devices if each.identity_key == sender_key), None)
        match peer and self._olm.read(peer, content):
            case {"type": "m.room_key", "content": {"room_id": str(room_id), "session_key": str(key)}} if peer:
                with suppress(ValueError):
                    self._keep(self._owner.id, peer, room_id, SessionKey(key))

    async def ask_for_keys(self) -> None:
        """An app takes a new Olm session as a sign that a key got lost, and sends it again with its next message."""
        async with self._busy:
            self._olm.in_step.clear()
            await self._olm.send(self._owner.trusted, "m.dummy", {})

    def _keep(self, sender: str, peer: Peer, room_id: str, key: SessionKey) -> None:
        session = InboundGroupSession(key)
        kept = {"session": session.pickle(PICKLE_KEY), "device": peer.identity_key, "spent": " "}
        self._keys.setdefault(f"{sender} {room_id} {session.session_id}", kept)
        if len(self._keys) > KEYS_KEPT:
            del self._keys[next(iter(self._keys))]

    def decrypted(self, room_id: str, event: Json) -> Decrypted | None:
        """None unless it is encrypted and its key has come, from the very user who sent the event."""
        outer = event["content"]
        try:
            name = f"{event['sender']} {room_id} {outer['session_id']}"
            key = self._keys[name]
            session = InboundGroupSession.from_pickle(key["session"], PICKLE_KEY)
            message = session.decrypt(MegolmMessage.from_base64(outer["ciphertext"]))
            inner = json.loads(message.plaintext)
            opened = event | {"type": inner["type"], "content": _relation_of(outer) | inner["content"]}
        except (KeyError, TypeError, ValueError):
            return None
        if inner.get("room_id") != room_id:
            return None
        is_trusted = any(peer.identity_key == key["device"] for peer in self._owner.trusted | {self._device.keys})
        index = message.message_index
        return Decrypted(opened, (name, index), is_trusted, f" {index} " in key["spent"])

    async def spend(self, room_id: str, event: Json) -> None:
        """Store that it has been handled. A homeserver could otherwise have an old message run again."""
        decrypted = self.decrypted(room_id, event)
        if decrypted and not decrypted.is_spent:
            name, index = decrypted.step
            self._keys[name]["spent"] += f"{index} "  # one string, since each save copies them all
            with suppress(StorageError):  # a /stop may follow, and the sync loop saves it later
                await self._device.save()

    async def encrypted(self, room_id: str, kind: str, content: Json) -> Json:
        await self._device.publish()
        async with self._busy:
            session = await self._shared_session(room_id)
            message = session.encrypt(encoded({"type": kind, "content": content, "room_id": room_id}))
        return _relation_of(content) | {
            "algorithm": MEGOLM,
            "ciphertext": message.to_base64(),
            "session_id": session.session_id,
            "sender_key": self._device.keys.identity_key,
            "device_id": self._device.id,
        }

    async def _shared_session(self, room_id: str) -> GroupSession:
        await self._owner.refresh()
        peers = self._owner.trusted
        if not peers:
            self._owner.is_stale = True
            raise TryAgain(CHANGED_IDENTITY if self._owner.has_changed else NO_DEVICE)
        sending = self._sending.get(room_id)
        if not (sending and sending.is_good_for(peers)):
            sending = self._sending[room_id] = _Sending()
            # The bot needs its own key to read what is replied to.
            self._keep(self._device.user_id, self._device.keys, room_id, sending.session.session_key)
        session = sending.session
        if without_key := peers - (sending.shared_with & self._olm.in_step):
            key = {
                "algorithm": MEGOLM,
                "room_id": room_id,
                "session_id": session.session_id,
                "session_key": session.session_key.to_base64(),
            }
            sending.shared_with |= await self._olm.send(without_key, "m.room_key", key)
        if not sending.shared_with:
            raise TryAgain(NO_DEVICE)
        return session


def _relation_of(content: Json) -> Json:
    """It travels outside the encryption, for the homeserver to group threads and edits by, and may be inside too."""
    return {RELATION: content[RELATION]} if RELATION in content else {}
