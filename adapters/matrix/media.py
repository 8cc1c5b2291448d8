"""Files, to and from the homeserver. For an encrypted room they are encrypted too."""

import asyncio
import hashlib
import json
import mimetypes
import re
import secrets
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from adapters.core.errors import Refused
from adapters.core.messages import Upload
from adapters.core.pieces import megabytes
from adapters.matrix.client import Client
from adapters.matrix.signatures import from_base64, to_base64
from hub.api import Json

VOICE = "org.matrix.msc3245.voice"
UNKNOWN_TYPE = "application/octet-stream"
MESSAGE_TYPES = {"file": "m.file", "image": "m.image", "voice": "m.audio"}
_ADDRESS = re.compile(r"mxc://(\w[\w.:-]*/[\w-]+)", re.ASCII)


async def upload(client: Client, file: Upload, kind: str, encrypt: bool) -> Json:
    """The content of the message that shows it."""
    data = await asyncio.to_thread(file.path.read_bytes)
    mime = mimetypes.guess_type(file.name)[0] or UNKNOWN_TYPE
    content: Json = {
        "msgtype": MESSAGE_TYPES[kind],
        "body": file.caption or file.name,
        "filename": file.name,
        "info": {"mimetype": mime, "size": len(data)},
    }
    if kind == "voice":
        content |= {VOICE: {}, "org.matrix.msc1767.audio": {}}
    if not encrypt:
        return content | {"url": await _store(client, data, mime)}
    data, secret = await asyncio.to_thread(_encrypted, data)
    return content | {"file": secret | {"url": await _store(client, data, UNKNOWN_TYPE)}}


async def download(client: Client, ref: str, target: Path, limit: int) -> None:
    """`ref` is the JSON of a message's `file`, or of an object with only its `url`."""
    try:
        file = json.loads(ref)
        address = _ADDRESS.fullmatch(file["url"])
        cipher = _cipher(from_base64(file["key"]["k"]), from_base64(file["iv"])) if "key" in file else None
        expected = from_base64(file["hashes"]["sha256"]) if cipher else None
    except (KeyError, TypeError, ValueError):
        raise Refused("the message does not say how to fetch it") from None
    if not address:
        raise Refused("its address is not one on Matrix")
    decryptor = cipher.decryptor() if cipher else None
    digest = hashlib.sha256()
    with target.open("wb") as out:
        async for chunk in client.stream(f"/_matrix/client/v1/media/download/{address[1]}"):
            digest.update(chunk)
            await asyncio.to_thread(out.write, decryptor.update(chunk) if decryptor else chunk)
            if out.tell() > limit:
                raise Refused(f"it is larger than the {megabytes(limit)} that a bot may download")
    if cipher and digest.digest() != expected:
        raise Refused("it is not the file that was sent")


async def _store(client: Client, data: bytes, mime: str) -> str:
    stored = await client.request("POST", "/_matrix/media/v3/upload", content=data, headers={"Content-Type": mime})
    return str(stored["content_uri"])


def _encrypted(data: bytes) -> tuple[bytes, Json]:
    key = secrets.token_bytes(32)
    counter = secrets.token_bytes(8) + bytes(8)
    data = _cipher(key, counter).encryptor().update(data)
    url_safe_key = to_base64(key).replace("+", "-").replace("/", "_")
    return data, {
        "v": "v2",
        "key": {"kty": "oct", "alg": "A256CTR", "ext": True, "key_ops": ["encrypt", "decrypt"], "k": url_safe_key},
        "iv": to_base64(counter),
        "hashes": {"sha256": to_base64(hashlib.sha256(data).digest())},
    }


def _cipher(key: bytes, counter: bytes) -> "Cipher[modes.CTR]":
    return Cipher(algorithms.AES(key), modes.CTR(counter))
