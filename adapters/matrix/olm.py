"""Encrypted channels to each of the owner's devices, and to nobody else's. They carry the keys of rooms."""

import json
import logging
import secrets
from contextlib import suppress

from vodozemac import AnyOlmMessage, Curve25519PublicKey, OlmDecryptionException, Session

from adapters.matrix.client import Client, encoded
from adapters.matrix.device import OLM, ONE_TIME, PICKLE_KEY, Device
from adapters.matrix.identity import Peer
from adapters.matrix.signatures import from_base64, is_signed, to_base64
from hub.api import Json, StorageError

log = logging.getLogger(__name__)

SESSIONS_KEPT = 20  # for each device


class Olm:
    """Call one method at a time."""

    def __init__(self, client: Client, device: Device, owner: str) -> None:
        self._client = client
        self._device = device
        self._owner = owner
        self._sessions: dict[str, list[str]] = device.kept.setdefault("olm", {})  # by identity key, newest first
        # The others get a new session: a saved one may be from a backup, and so behind what the device has seen.
        self.in_step: set[Peer] = set()

    async def send(self, peers: frozenset[Peer], kind: str, content: Json) -> set[Peer]:
        """Returns those that it went to. A device that offers no key to open a session with is left out."""
        if out_of_step := peers - self.in_step:
            await self._open_sessions(out_of_step)
        reached = {peer for peer in peers if peer.identity_key in self._sessions}
        if reached:
            messages = {peer.id: self._encrypt(peer, kind, content) for peer in reached}
            with suppress(StorageError):  # answers go out on a full disk too, and the sync loop saves it later
                await self._device.save()
            body = {"messages": {self._owner: messages}}
            await self._client.put("sendToDevice", "m.room.encrypted", secrets.token_hex(12), body=body)
        return reached

    async def _open_sessions(self, peers: frozenset[Peer]) -> None:
        wanted = {self._owner: {peer.id: ONE_TIME for peer in peers}}
        claimed = await self._client.post("keys", "claim", body={"one_time_keys": wanted})
        for peer in peers:
            for key in claimed.get("one_time_keys", {}).get(self._owner, {}).get(peer.id, {}).values():
                if is_signed(key, self._owner, peer.id, peer.signing_key):
                    public_keys = map(Curve25519PublicKey.from_base64, (peer.identity_key, key["key"]))
                    self._keep(peer, self._device.account.create_outbound_session(*public_keys))
        self.in_step |= {peer for peer in peers if peer.identity_key in self._sessions}

    def _encrypt(self, peer: Peer, kind: str, content: Json) -> Json:
        device = self._device
        payload = {
            "type": kind,
            "content": content,
            "sender": device.user_id,
            "keys": {"ed25519": device.keys.signing_key},
            "recipient": self._owner,
            "recipient_keys": {"ed25519": peer.signing_key},
        }
        pickle = self._sessions[peer.identity_key][0]
        session = Session.from_pickle(pickle, PICKLE_KEY)
        message_type, body = session.encrypt(encoded(payload)).to_parts()
        self._keep(peer, session, replacing=pickle)
        ciphertext = {peer.identity_key: {"type": message_type, "body": to_base64(body)}}
        return {"algorithm": OLM, "sender_key": device.keys.identity_key, "ciphertext": ciphertext}

    def read(self, peer: Peer, content: Json) -> Json | None:
        """What that device sent to this one, or else None. The caller saves the device."""
        try:
            part = content["ciphertext"][self._device.keys.identity_key]
            message = AnyOlmMessage.from_parts(part["type"], from_base64(part["body"]))
            payload: Json = json.loads(self._decrypt(peer, message))
            claimed = (
                payload["sender"],
                payload["keys"]["ed25519"],
                payload["recipient"],
                payload["recipient_keys"]["ed25519"],
            )
        except (KeyError, OverflowError, TypeError, ValueError):  # also a repeat, after a crash
            log.info("matrix: a message from the owner's device %.64r could not be decrypted", peer.id)
            self.in_step.discard(peer)
            return None
        expected = (self._owner, peer.signing_key, self._device.user_id, self._device.keys.signing_key)
        return payload if claimed == expected else None

    def _decrypt(self, peer: Peer, message: AnyOlmMessage) -> bytes:
        opening = message.to_pre_key()
        for pickle in self._sessions.get(peer.identity_key, []):
            session = Session.from_pickle(pickle, PICKLE_KEY)
            with suppress(OlmDecryptionException):
                plaintext = session.decrypt(message)
                self._keep(peer, session, replacing=pickle)
                return bytes(plaintext)
            if opening and session.session_matches(opening):  # the fallback key would open that session a second time
                raise ValueError("a repeat")
        if not opening:
            raise ValueError("no session fits")
        identity_key = Curve25519PublicKey.from_base64(peer.identity_key)
        session, plaintext = self._device.account.create_inbound_session(identity_key, opening)
        self._device.note_account()
        self._keep(peer, session)
        return bytes(plaintext)

    def _keep(self, peer: Peer, session: Session, replacing: str = "") -> None:
        sessions = self._sessions.setdefault(peer.identity_key, [])
        if replacing:
            sessions[sessions.index(replacing)] = session.pickle(PICKLE_KEY)
        else:
            sessions.insert(0, session.pickle(PICKLE_KEY))
            del sessions[SESSIONS_KEPT:]
