"""The bot's own device: its keys on disk, their public halves on the homeserver, and its cross-signature."""

import asyncio
import logging
import secrets
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from vodozemac import Account

from adapters.core.errors import Misconfigured, Refused
from adapters.matrix.client import Client
from adapters.matrix.saved import Saved
from adapters.matrix.service import NOT_CROSS_SIGNED
from adapters.matrix.signatures import from_base64, is_signed, signed_part, to_base64, with_signature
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
        self.identity_key: str = self.account.curve25519_key.to_base64()
        self.signing_key: str = self.account.ed25519_key.to_base64()
        self._is_published = False
        self._publishing = asyncio.Lock()

    async def save(self, account_changed: bool = False) -> None:
        if account_changed:
            self.kept["account"] = self.account.pickle(PICKLE_KEY)
        await self._file.save()

    async def publish(self, password: str = "") -> None:
        """Only with the password can it replace a cross-signing identity that the account already has."""
        async with self._publishing:
            if self._is_published:
                return
            known = (await self._query())["device_keys"].get(self.user_id, {}).get(self.id)
            if known and known["keys"] != self._description()["keys"]:
                raise Misconfigured(FOREIGN_KEYS)
            if not known:
                await self.top_up(0, has_fallback=False)
            try:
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
        await self.save(account_changed=True)
        body = {
            "device_keys": self._signed(self._description()),
            "one_time_keys": self._offered(self.account.one_time_keys, {}),
            "fallback_keys": self._offered(self.account.fallback_key, {"fallback": True}),
        }
        await self._client.post("keys", "upload", body=body)
        self.account.mark_keys_as_published()
        await self.save(account_changed=True)

    async def is_cross_signed(self) -> bool:
        found = await self._query()
        device = found["device_keys"].get(self.user_id, {}).get(self.id, {})
        keys = found.get("self_signing_keys", {}).get(self.user_id, {}).get("keys", {})
        return any(is_signed(device, self.user_id, key, key) for key in keys.values())

    async def _cross_sign(self, password: str) -> None:
        if await self.is_cross_signed():
            return
        usages = ("master", "self_signing", "user_signing")
        seeds = self.kept.setdefault("crossSigning", {usage: to_base64(secrets.token_bytes(32)) for usage in usages})
        await self.save()
        body = {}
        for usage, seed in seeds.items():
            key = _public_key(seed)
            described = {"user_id": self.user_id, "usage": [usage], "keys": {f"ed25519:{key}": key}}
            body[f"{usage}_key"] = self._signed_by(seeds["master"], described)
        if password:
            body["auth"] = password_login(self.user_id, password)
        await self._client.post("keys", "device_signing", "upload", body=body)
        device = self._signed_by(seeds["self_signing"], self._description())
        await self._client.post("keys", "signatures", "upload", body={self.user_id: {self.id: device}})

    async def _query(self) -> Json:
        return {"device_keys": {}} | dict(
            await self._client.post("keys", "query", body={"device_keys": {self.user_id: []}})
        )

    def _description(self) -> Json:
        keys = {f"curve25519:{self.id}": self.identity_key, f"ed25519:{self.id}": self.signing_key}
        return {"user_id": self.user_id, "device_id": self.id, "algorithms": [OLM, MEGOLM], "keys": keys}

    def _offered(self, keys: Json, fields: Json) -> Json:
        """Named after themselves: the library's counter would repeat a name once a backup is restored."""
        return {
            f"{ONE_TIME}:{key.to_bytes().hex()[:16]}": self._signed({"key": key.to_base64()} | fields)
            for key in keys.values()
        }

    def _signed(self, value: Json) -> Json:
        return with_signature(value, self.user_id, self.id, self.account.sign(signed_part(value)).to_base64())

    def _signed_by(self, seed: str, value: Json) -> Json:
        signature = Ed25519PrivateKey.from_private_bytes(from_base64(seed)).sign(signed_part(value))
        return with_signature(value, self.user_id, _public_key(seed), to_base64(signature))


def password_login(user: str, password: str) -> Json:
    return {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": user}, "password": password}


def _public_key(seed: str) -> str:
    return to_base64(Ed25519PrivateKey.from_private_bytes(from_base64(seed)).public_key().public_bytes_raw())
