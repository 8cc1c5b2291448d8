"""Signed JSON, and the unpadded Base64 that Matrix writes keys in."""

import base64

from vodozemac import Ed25519PublicKey, Ed25519Signature

from adapters.matrix.client import encoded
from hub.api import Json


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode().rstrip("=")


def from_base64(text: str) -> bytes:
    """Of either alphabet."""
    return base64.urlsafe_b64decode(text + "==")


def signed_part(value: Json) -> bytes:
    return encoded({key: each for key, each in value.items() if key not in ("signatures", "unsigned")})


def with_signature(value: Json, user_id: str, key_id: str, signature: str) -> Json:
    return value | {"signatures": {user_id: {f"ed25519:{key_id}": signature}}}


def is_signed(value: Json, user_id: str, key_id: str, public_key: str) -> bool:
    try:
        signature = Ed25519Signature.from_base64(value["signatures"][user_id][f"ed25519:{key_id}"])
        Ed25519PublicKey.from_base64(public_key).verify_signature(signed_part(value), signature)
    except (KeyError, TypeError, ValueError):
        return False
    return True
