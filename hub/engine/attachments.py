"""Gives an attachment its place in the chat's folder, and copies it to where an agent can read it."""

import asyncio
import mimetypes
import re
import unicodedata
import uuid
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hub.chatlog.records import File, Message
from hub.workspace import copies
from hub.workspace.files import make_folder, storing, sync


def new_place(chat_folder: Path, name: str) -> Path:
    last_part = unicodedata.normalize("NFC", name).rpartition("/")[2]
    marks = "".join(each for each in last_part if unicodedata.category(each).startswith("M"))  # such as vowel signs
    plain = re.sub(rf"[^\w{marks}.+=,()-]+", "_", last_part)
    safe = plain.encode()[-200:].decode(errors="ignore").lstrip(".-") or "file"
    folder = chat_folder / "files" / uuid.uuid4().hex[:16]
    with storing(folder):
        make_folder(folder)
    return folder / safe


def described(chat_folder: Path, path: Path, mime: str, voice: bool) -> File:
    with storing(path):
        sync(path)
        sync(path.parent)
    mime = mime or mimetypes.guess_type(path.name)[0] or ""
    return File(str(path.relative_to(chat_folder)), path.name, mime, path.stat().st_size, voice)


async def copied(chat_folder: Path, messages: Iterable[Message], directory: Path) -> list[File]:
    """The messages' files, each with the whole path of its copy in the agent's folder."""
    files = [file for message in messages for file in message.files]
    if not files:
        return []
    made = await asyncio.to_thread(copies.make, chat_folder, [file.path for file in files], directory)
    return [replace(file, path=str(copy)) for file, copy in zip(files, made, strict=True)]
