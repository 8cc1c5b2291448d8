"""Gives an attachment its place in the chat's folder, and copies it to where an agent can read it."""

import asyncio
import contextlib
import io
import itertools
import mimetypes
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from hub.chatlog.records import File, Message
from hub.runtime.errors import ClawError
from hub.workspace.files import make_folder, storing, sync

FILES = "clawmini-files"


def new_place(chat_folder: Path, name: str) -> Path:
    plain = re.sub(r"[^\w.+=,()-]+", "_", unicodedata.normalize("NFC", name).rpartition("/")[2])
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


class Copies:
    """A turn's attachments, each copied once into each folder that one of its runs works in."""

    def __init__(self, chat_folder: Path) -> None:
        self._chat_folder = chat_folder
        self._made: dict[tuple[Path, File], Path] = {}

    async def made_in(self, directory: Path, messages: Iterable[Message]) -> list[File]:
        """The messages' files, each with the whole path of its copy."""
        files = [file for message in messages for file in message.files]
        if missing := [file for file in files if (directory, file) not in self._made]:
            copies = await asyncio.to_thread(_copy, [self._chat_folder / file.path for file in missing], directory)
            self._made |= {(directory, file): copy for file, copy in zip(missing, copies, strict=True)}
        return [replace(file, path=str(self._made[directory, file])) for file in files]


def _copy(sources: list[Path], directory: Path) -> list[Path]:
    """The copies' paths. The agent owns their folder, so no link in it is followed."""
    folder = directory / FILES
    if not directory.is_dir():
        raise ClawError(f"The working directory {directory} does not exist. Create it, or change the agent's.")
    with storing(folder), contextlib.ExitStack() as stack, contextlib.ExitStack() as undo:
        folder.mkdir(exist_ok=True)
        inside = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, inside)

        def create(name: str, content: BinaryIO) -> bool:
            try:
                descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=inside)
            except FileExistsError:
                return False
            undo.callback(os.unlink, name, dir_fd=inside)
            with open(descriptor, "wb") as new:
                shutil.copyfileobj(content, new)
            return True

        create(".gitignore", io.BytesIO(b"*\n"))
        copies = []
        for source in sources:
            names = itertools.chain([source.name], (f"{source.stem}-{n}{source.suffix}" for n in itertools.count(2)))
            with source.open("rb") as content:
                copies.append(folder / next(name for name in names if create(name, content)))
        undo.pop_all()
        return copies
