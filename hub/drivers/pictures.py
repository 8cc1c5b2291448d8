"""Reads a prompt's pictures, as far as every provider takes them. The others are still named in its text."""

import base64
import os
import re
from dataclasses import dataclass
from pathlib import Path

from hub.drivers.contract import Prompt

# A picture that a provider refuses stays in the history, and so ends the session.
PICTURE_BYTES = 3_750_000  # 5 MB once it is encoded
PROMPT_BYTES = 12_000_000
PROMPT_PICTURES = 20
_SIGNATURES = {"image/png": rb"\x89PNG\r\n\x1a\n", "image/jpeg": rb"\xff\xd8\xff", "image/webp": rb"RIFF.{4}WEBP"}


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: str  # in base64


def pictures(prompt: Prompt) -> list[Picture]:
    found = []
    room = PROMPT_BYTES
    for path in prompt.images[:PROMPT_PICTURES]:
        data = _read(path)
        media_type = next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.S)), None)
        if media_type and len(data) <= min(room, PICTURE_BYTES):
            room -= len(data)
            found.append(Picture(media_type, base64.b64encode(data).decode()))
    return found


def picture_blocks(prompt: Prompt) -> list[dict[str, str]]:
    """In the shape that pi and the Agent Client Protocol share."""
    return [{"type": "image", "data": picture.data, "mimeType": picture.media_type} for picture in pictures(prompt)]


def _read(path: Path) -> bytes:
    """Enough to tell whether it is too big. An agent may have put a link or a pipe in its place."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
            return file.read(PICTURE_BYTES + 1) or b""
    except OSError:
        return b""
