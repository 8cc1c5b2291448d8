"""Which devices are the owner's. The homeserver lists them, but only the keys that were pinned here vouch for them."""

from dataclasses import dataclass
from pathlib import Path

from adapters.core.errors import TryAgain
from adapters.matrix.client import Client
from adapters.matrix.saved import Saved
from adapters.matrix.signatures import is_signed
from hub.api import Json


@dataclass(frozen=True)
class Peer:
    """A device's public keys."""

    id: str
    identity_key: str
    signing_key: str


@dataclass(frozen=True)
class Identity:
    """What the homeserver lists for a user, less whatever has a wrong signature."""

    master_key: str = ""  # empty without cross-signing
    devices: frozenset[Peer] = frozenset()
    cross_signed: frozenset[Peer] = frozenset()

    @property
    def keys_to_pin(self) -> list[str]:
        return [self.master_key] if self.master_key else sorted(each.signing_key for each in self.devices)

    def vouched_for_by(self, pinned: list[str]) -> frozenset[Peer]:
        if self.master_key in pinned:
            return self.cross_signed
        return frozenset(each for each in self.devices if each.signing_key in pinned)


class Owner:
    def __init__(self, client: Client, folder: Path, user_id: str) -> None:
        self._client = client
        self.id = user_id
        self.file = Saved(folder, "owner", user_id)
        self.identity = Identity()
        self.is_stale = True

    @property
    def pinned(self) -> list[str]:
        return list(self.file.data.get("pinned", ()))

    @property
    def trusted(self) -> frozenset[Peer]:
        return self.identity.vouched_for_by(self.pinned)

    @property
    def has_changed(self) -> bool:
        listed = set(self.identity.keys_to_pin)
        return bool(listed) and listed.isdisjoint(self.pinned)

    async def refresh(self) -> None:
        """If pairing pinned nothing, the first keys that are seen are pinned. The caller saves them."""
        if self.is_stale:
            self.identity = await identity_of(self._client, self.id)
            self.is_stale = False
        if not self.pinned:
            self.pin()

    def pin(self) -> None:
        self.file.data["pinned"] = self.identity.keys_to_pin


async def identity_of(client: Client, user_id: str) -> Identity:
    found = await client.post("keys", "query", body={"device_keys": {user_id: []}})
    if found.get("failures"):  # or a key that has just come would be dropped as a stranger's
        raise TryAgain("The bot's homeserver can't reach the owner's")
    listed = found.get("device_keys", {}).get(user_id, {})
    devices = [peer for name, described in listed.items() if (peer := _peer(user_id, name, described))]
    master_key = _key_in(found.get("master_keys", {}).get(user_id, {}), "master")
    signer = found.get("self_signing_keys", {}).get(user_id, {})
    signer_key = _key_in(signer, "self_signing") if is_signed(signer, user_id, master_key, master_key) else ""
    cross_signed = [peer for peer in devices if is_signed(listed[peer.id], user_id, signer_key, signer_key)]
    return Identity(master_key, frozenset(devices), frozenset(cross_signed))


def _peer(user_id: str, device_id: str, described: Json) -> Peer | None:
    keys = described.get("keys", {})
    peer = Peer(device_id, keys.get(f"curve25519:{device_id}", ""), keys.get(f"ed25519:{device_id}", ""))
    is_as_listed = (described.get("user_id"), described.get("device_id")) == (user_id, device_id)
    return peer if is_as_listed and is_signed(described, user_id, device_id, peer.signing_key) else None


def _key_in(described: Json, usage: str) -> str:
    return next(iter(described.get("keys", {}).values()), "") if usage in described.get("usage", ()) else ""
