"""Puts a turn's messages into words for the agent."""

import asyncio
import contextlib
import io
import itertools
import os
import re
import shutil
from pathlib import Path
from typing import BinaryIO

from hub.chatlog.records import NO_REPLY
from hub.drivers.contract import Part, Prompt
from hub.engine.messages import Message
from hub.engine.turn import Turn
from hub.errors import ClawError
from hub.workspace.agents import Agent
from hub.workspace.files import storing

PHONE = (
    "You are talking with your owner through a chat app, probably on a phone. Only your final answer is sent, as "
    "Markdown: keep it short, and put the result first. They cannot see your terminal or open paths on this machine. "
    f"When there is nothing to tell them, answer {NO_REPLY}."
)
BEGUN = "An earlier run of what follows ended part-way. Check what was already done, and repeat none of it."
FILES = "clawmini-files"
# Controls, bidi overrides and invisible padding. Tag characters hide text, except where they spell a flag.
UNSEEN = re.compile(
    "(\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f)|[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u115f\u1160\u180e\u200b"
    "\u202a-\u202e\u2060-\u2064\u2066-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f]"
)


def cleaned(prompt: Prompt) -> Prompt:
    return Prompt(tuple(Part(UNSEEN.sub(r"\1", re.sub("\r\n?", "\n", p.text)), p.typed) for p in prompt.parts))


def _quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def parts_of(message: Message) -> list[Part]:
    before = [Part(f"In reply to:\n{_quote(message.quoted)}")] if message.quoted else []
    if message.forwarded_from:
        return [*before, Part(f"Forwarded from {message.forwarded_from}:\n{_quote(message.text)}")]
    return [*before, Part(message.text, message.typed)] if message.text else before


async def parts(turn: Turn, agent: Agent) -> list[Part]:
    found: list[Part] = []
    for part in (part for message in turn.messages for part in parts_of(message)):
        joined = part.typed and found and found[-1].typed
        found.append(Part(f"{found.pop().text}\n{part.text}", True) if joined else part)
    if sources := [turn.chat.folder / file.path for message in turn.messages for file in message.files]:
        if agent.directory not in turn.placed:
            turn.placed[agent.directory] = await asyncio.to_thread(_place, sources, agent.directory)
        found.append(Part("\n".join(f"Attached file: {path}" for path in turn.placed[agent.directory])))
    return found


def _place(sources: list[Path], directory: Path) -> list[Path]:
    """Copy attachments to where the agent can read them. It owns that folder, so no link in it is followed."""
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
