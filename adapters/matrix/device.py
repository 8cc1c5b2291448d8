"""The bot's own device: its keys on disk, their public halves on the homeserver, and its cross-signature."""

import asyncio
import logging
from pathlib import Path

from vodozemac import Account

from adapters.core.errors import Misconfigured, Refused
from adapters.matrix.client import Client
from adapters.matrix.identity import Peer, identity_of
from adapters.matrix.saved import Saved
from adapters.matrix.service import NOT_CROSS_SIGNED
from adapters.matrix.signatures import signed
from hub.api import Json

log = logging.getLogger(__name__)

OLM = "m.olm.v1.curve25519-aes-sha2"
MEGOLM = "m.megolm.v1.aes-sha2"
ONE_TIME = "signed_curve25519"
ONE_TIME_KEYS = 50
PICKLE_KEY = bytes(32)  # the file's mode guards it: a secret key would have to lie beside it
FOREIGN_KEYS = (
    "This token's device has encryption keys that the bot does not hold: it is another app's, or the bot's keys file "
    "is gone. Run `clawmini pair matrix` in a terminal, and log in with the bot's password."
)


class Device:
    """A key is always on disk before anyone else learns of it."""

    def __init__(self, client: Client, folder: Path, user_id: str, device_id: str) -> None:
        self._client = client
        self.user_id = user_id
        self.id = device_id
        self._file = Saved(folder, "keys", user_id, device_id)
        self.kept = self._file.data
        pickle = self.kept.get("account")
        self.account = Account.from_pickle(pickle, PICKLE_KEY) if pickle else Account()
        self.keys = Peer(device_id, self.account.curve25519_key.to_base64(), _public_key(self.account))
        self._is_published = False
        self._publishing = asyncio.Lock()

    def note_account(self) -> None:
        """Call it after each change of the account, so that the next save has it."""
        self.kept["account"] = self.account.pickle(PICKLE_KEY)

    async def save(self) -> None:
        await self._file.save()

    async def publish(self, password: str = "") -> None:
        """Only with the password can it replace a cross-signing identity that the account already has."""
        async with self._publishing:
            if self._is_published:
                return
            listed = await identity_of(self._client, self.user_id)
            if self.keys not in listed.devices:
                if any(each.id == self.id for each in listed.devices):
                    raise Misconfigured(FOREIGN_KEYS)
                await self.top_up(0, has_fallback=False)
            try:
                if self.keys not in listed.cross_signed:
                    await self._cross_sign(password)
            except Refused as refusal:
                log.warning("matrix: %s The homeserver says: %s", NOT_CROSS_SIGNED, refusal)
            self._is_published = True

    async def top_up(self, left: int, has_fallback: bool) -> None:
        """Others use up a one-time key to open a session with the bot, or the fallback key if none is left."""
        if left >= ONE_TIME_KEYS // 2 and has_fallback:
            return
        self.account.generate_one_time_keys(max(0, ONE_TIME_KEYS - left - len(self.account.one_time_keys)))
        if not (has_fallback or self.account.fallback_key):
            self.account.generate_fallback_key()
        self.note_account()
        await self.save()
        body = {
            "device_keys": self._signed(self._description()),
            "one_time_keys": self._offered(self.account.one_time_keys, {}),
            "fallback_keys": self._offered(self.account.fallback_key, {"fallback": True}),
        }
        await self._client.post("keys", "upload", body=body)
        self.account.mark_keys_as_published()
        self.note_account()
        await self.save()

    async def is_cross_signed(self) -> bool:
        return self.keys in (await identity_of(self._client, self.user_id)).cross_signed

    async def _cross_sign(self, password: str) -> None:
        """Each cross-signing key is the signing key of an account that is used for nothing else."""
        fresh = {usage: Account().pickle(PICKLE_KEY) for usage in ("master", "self_signing", "user_signing")}
        pickles = self.kept.setdefault("crossSigning", fresh)
        await self.save()
        signers = {usage: Account.from_pickle(pickle, PICKLE_KEY) for usage, pickle in pickles.items()}
        body = {"auth": password_login(self.user_id, password)} if password else {}
        for usage, signer in signers.items():
            key = _public_key(signer)
            described = {"user_id": self.user_id, "usage": [usage], "keys": {f"ed25519:{key}": key}}
            body[f"{usage}_key"] = self._signed_by(signers["master"], described)
        await self._client.post("keys", "device_signing", "upload", body=body)
        device = self._signed_by(signers["self_signing"], self._description())
        await self._client.post("keys", "signatures", "upload", body={self.user_id: {self.id: device}})

    def _description(self) -> Json:
        keys = {f"curve25519:{self.id}": self.keys.identity_key, f"ed25519:{self.id}": self.keys.signing_key}
        return {"user_id": self.user_id, "device_id": self.id, "algorithms": [OLM, MEGOLM], "keys": keys}

    def _offered(self, keys: Json, fields: Json) -> Json:
        """Named after themselves: the library's counter would repeat a name once a backup is restored."""
        return {
            f"{ONE_TIME}:{key.to_bytes().hex()[:16]}": self._signed({"key": key.to_base64()} | fields)
            for key in keys.values()
        }

    def _signed(self, value: Json) -> Json:
        return signed(value, self.user_id, self.id, self.account)

    def _signed_by(self, signer: Account, value: Json) -> Json:
        return signed(value, self.user_id, _public_key(signer), signer)


def password_login(user: str, password: str) -> Json:
    return {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": user}, "password": password}


def _public_key(account: Account) -> str:
    return str(account.ed25519_key.to_base64())
