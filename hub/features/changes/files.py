"""`/file`: sends a file of the chat's folder, or lists a folder in it."""

import asyncio
import os
import shutil
import stat
from pathlib import Path

from hub.api import (
    Button,
    Chat,
    ClawError,
    File,
    Forbidden,
    Invocation,
    NotFound,
    OverLimit,
    Reply,
    Workspace,
    counted,
    storing,
)
from hub.api.snapshots import opened_folder, printable
from hub.features.changes.wording import code

LARGEST = 50 << 20  # the most that a Telegram bot may send
MOST_LISTED = 60
MOST_BUTTONS = 12


async def file(call: Invocation) -> Reply:
    chat = call.chat
    root = Path(os.path.realpath(chat.plan().agent.directory))
    name = call.args or "."
    try:
        path = allowed(chat.workspace, root, name)
        if (root / path).is_dir():
            return await asyncio.to_thread(_listing, root, path)
        return Reply(code(str(path)), files=[await copied(chat, root, path)])
    except FileNotFoundError:
        raise NotFound(f"There is no {code(name)} in this chat's folder. /file lists it.") from None
    except (OSError, ValueError) as error:
        raise ClawError(f"{code(name)} can't be read: {getattr(error, 'strerror', error)}.") from None


async def copied(chat: Chat, root: Path, path: Path) -> File:
    """A file that `allowed` gave, as an attachment of the chat."""
    copy = await chat.new_file(printable(path.name))
    await asyncio.to_thread(_copy, root, path, copy)
    return await chat.attachment(copy)


def allowed(workspace: Workspace, root: Path, name: str) -> Path:
    """The path from the root, with no link left in it."""
    real = Path(os.path.realpath(root / os.path.expanduser(name)))
    if not real.is_relative_to(root):
        raise Forbidden(f"{code(name)} leads out of this chat's folder, so it is not sent.")
    if ".clawmini" in map(str.casefold, real.parts) or real.is_relative_to(workspace.home.resolve()):
        raise Forbidden("`.clawmini` holds the hub's secrets, so nothing in it is sent.")
    os.lstat(real)
    return real.relative_to(root)


def _copy(root: Path, path: Path, copy: Path) -> None:
    """An agent may be swapping the path for a link or a pipe at this moment."""
    with opened_folder(root, str(path.parent)) as folder:
        descriptor = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    with open(descriptor, "rb") as source:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise Forbidden(f"{code(str(path))} is not an ordinary file.")
        if found.st_size > LARGEST:
            raise OverLimit(f"{code(str(path))} has {_size(found.st_size)}. The most is {LARGEST >> 20} MiB.")
        with storing(copy), copy.open("wb") as target:
            shutil.copyfileobj(source, target)


def _listing(root: Path, path: Path) -> Reply:
    with opened_folder(root, str(path)) as folder, os.scandir(folder) as found:
        entries = [entry for entry in found if entry.name not in (".clawmini", ".git")]
        entries.sort(key=lambda entry: (entry.name.startswith("."), not _is_folder(entry), entry.name.casefold()))
        lines = [f"- {_about(entry)}" for entry in entries[:MOST_LISTED]]
        labels = [_label(entry) for entry in entries[:MOST_BUTTONS] if entry.name.isprintable()]
    if len(entries) > MOST_LISTED:
        lines.append(f"- and {len(entries) - MOST_LISTED:,} more")
    heading = f"{code(str(root / path))} has {counted(len(entries), 'item')}."
    buttons = [Button(label[-30:], f"/file {path / label}") for label in labels]
    return Reply("\n".join([heading, "", *lines]).strip(), buttons)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False)


def _label(entry: os.DirEntry[str]) -> str:
    return f"{entry.name}/" if _is_folder(entry) else entry.name


def _about(entry: os.DirEntry[str]) -> str:
    if _is_folder(entry):
        return code(_label(entry))
    if entry.is_symlink():
        return f"{code(entry.name)} link"
    return f"{code(entry.name)} {_size(entry.stat(follow_symlinks=False).st_size)}"


def _size(count: int) -> str:
    if count < 1 << 10:
        return f"{count} B"
    if count < 1 << 20:
        return f"{count / (1 << 10):.0f} KiB"
    return f"{count / (1 << 20):,.1f} MiB"
