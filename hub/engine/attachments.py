"""Copies a turn's attachments to where its agent can read them."""

import contextlib
import io
import itertools
import os
import shutil
from pathlib import Path
from typing import BinaryIO

from hub.runtime.errors import ClawError
from hub.workspace.files import storing

FILES = "clawmini-files"


def place(sources: list[Path], directory: Path) -> list[Path]:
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
