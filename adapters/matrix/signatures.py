"""Signed JSON, and the unpadded Base64 that Matrix writes keys in."""

import base64

from vodozemac import Account, Ed25519PublicKey, Ed25519Signature

from adapters.matrix.client import encoded
from hub.api import Json


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode().rstrip("=")


def from_base64(text: str) -> bytes:
    """Of either alphabet."""
    return base64.urlsafe_b64decode(text + "==")


def signed(value: Json, user_id: str, key_id: str, signer: Account) -> Json:
    return value | {"signatures": {user_id: {f"ed25519:{key_id}": signer.sign(encoded(value)).to_base64()}}}


def is_signed(value: Json, user_id: str, key_id: str, public_key: str) -> bool:
    covered = {key: each for key, each in value.items() if key not in ("signatures", "unsigned")}
    try:
        signature = Ed25519Signature.from_base64(value["signatures"][user_id][f"ed25519:{key_id}"])
        Ed25519PublicKey.from_base64(public_key).verify_signature(encoded(covered), signature)
    except (KeyError, TypeError, ValueError):
        return False
    return True
