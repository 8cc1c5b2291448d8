"""Encrypts and decrypts the events of rooms."""

import asyncio
import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field

from vodozemac import GroupSession, InboundGroupSession, MegolmMessage, SessionKey

from adapters.core.errors import TryAgain
from adapters.matrix.client import Client, encoded
from adapters.matrix.device import MEGOLM, ONE_TIME, PICKLE_KEY, Device
from adapters.matrix.olm import Olm, Peer
from hub.api import Json

RELATION = "m.relates_to"
KEYS_KEPT = 500
MESSAGES_PER_KEY = 100  # this and the next are the defaults of the specification
SECONDS_PER_KEY = 7 * 24 * 3600


@dataclass
class _Sending:
    """Never saved: each start makes a new one, so no crash can use a step of its ratchet twice."""

    session: GroupSession = field(default_factory=GroupSession)
    began: float = field(default_factory=time.time)
    shared_with: set[Peer] = field(default_factory=set)

    def is_good_for(self, peers: set[Peer]) -> bool:
        is_fresh = self.session.message_index < MESSAGES_PER_KEY and time.time() - self.began < SECONDS_PER_KEY
        return is_fresh and self.shared_with <= peers  # a device that was logged out reads nothing more


class Megolm:
    def __init__(self, client: Client, device: Device, owner: str) -> None:
        self._device = device
        self._owner = owner
        self._olm = Olm(client, device, owner)
        self._keys: dict[str, str] = device.kept.setdefault("megolm", {})
        # For each of the owner's keys, which event used each step of it. As one string, since a save copies them all.
        self._steps: dict[str, str] = device.kept.setdefault("megolmSteps", {})
        self._sending: dict[str, _Sending] = {}
        self._busy = asyncio.Lock()

    async def take_in(self, sync: Json) -> None:
        """Store the keys that came. The homeserver drops them at the next sync."""
        async with self._busy:
            if self._owner in sync.get("device_lists", {}).get("changed", ()):
                self._olm.forget_peers()
            events = sync.get("to_device", {}).get("events", ())
            for event in events:
                match await self._olm.read(event):
                    case {"type": "m.room_key", "content": {"room_id": str(room_id), "session_key": str(key)}}:
                        with suppress(ValueError):
                            self._keep(self._owner, room_id, SessionKey(key))
            await self._device.save(account_changed=bool(events))
            left = sync.get("device_one_time_keys_count", {}).get(ONE_TIME, 0)
            await self._device.top_up(left, ONE_TIME in sync.get("device_unused_fallback_key_types", [ONE_TIME]))

    def _keep(self, sender: str, room_id: str, key: SessionKey) -> None:
        session = InboundGroupSession(key)
        self._keys.setdefault(f"{sender} {room_id} {session.session_id}", session.pickle(PICKLE_KEY))
        if len(self._keys) > KEYS_KEPT:
            oldest = next(iter(self._keys))
            del self._keys[oldest]
            self._steps.pop(oldest, None)

    async def save(self) -> None:
        """Store which events have been decrypted."""
        await self._device.save()

    def decrypted(self, room_id: str, event: Json) -> Json | None:
        """None unless the key has come, from the very user who sent the event.

        A plain event is given as it is, and a copy of an earlier event's ciphertext is given with no content.
        """
        if event["type"] != "m.room.encrypted":
            return event
        outer = event["content"]
        try:
            name = f"{event['sender']} {room_id} {outer['session_id']}"
            session = InboundGroupSession.from_pickle(self._keys[name], PICKLE_KEY)
            message = session.decrypt(MegolmMessage.from_base64(outer["ciphertext"]))
            if event["sender"] == self._owner and not self._claim_step(name, message.message_index, event):
                return event | {"content": {}}
            inner = json.loads(message.plaintext)
            opened = event | {"type": inner["type"], "content": inner["content"] | _relation_of(outer)}
            return opened if inner["room_id"] == room_id else None
        except (KeyError, TypeError, ValueError):
            return None

    def _claim_step(self, name: str, index: int, event: Json) -> bool:
        """False if another event has used it. A homeserver could otherwise have an old message run again."""
        digest = hashlib.sha256(f"{event['event_id']} {event['origin_server_ts']}".encode()).hexdigest()[:12]
        steps = self._steps.get(name, "")
        if f" {index}:" in steps:
            return f" {index}:{digest}" in steps
        self._steps[name] = f"{steps} {index}:{digest}"
        return True

    async def encrypted(self, room_id: str, kind: str, content: Json) -> Json:
        await self._device.publish()
        async with self._busy:
            session = await self._shared_session(room_id)
            message = session.encrypt(encoded({"type": kind, "content": content, "room_id": room_id}))
        return _relation_of(content) | {
            "algorithm": MEGOLM,
            "ciphertext": message.to_base64(),
            "session_id": session.session_id,
            "sender_key": self._device.identity_key,
            "device_id": self._device.id,
        }

    async def _shared_session(self, room_id: str) -> GroupSession:
        peers = await self._olm.peers()
        sending = self._sending.get(room_id)
        if not (sending and sending.is_good_for(peers)):
            sending = self._sending[room_id] = _Sending()
            self._keep(self._device.user_id, room_id, sending.session.session_key)  # to read what is replied to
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
            raise TryAgain("None of the owner's devices can be given the room's key. Open a Matrix app")
        return session


def _relation_of(content: Json) -> Json:
    """It travels outside the encryption, for the homeserver to group threads and edits by."""
    return {RELATION: content[RELATION]} if RELATION in content else {}
