"""Puts a turn's messages into words for the agent."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hub.chatlog.display import NO_REPLY
from hub.chatlog.records import File, Message
from hub.drivers.contract import Part, Prompt
from hub.runtime.text import visible

PHONE = (
    "You are talking with your owner through a chat app, probably on a phone. What you write is sent as Markdown when "
    "you finish or ask something: keep it short, and end with the result. They cannot see your terminal or open paths "
    f"on this machine. When there is nothing to tell them, answer {NO_REPLY}."
)
BEGUN = "An earlier run of what follows ended part-way. Check what was already done, and repeat none of it."


def prompt_of(opening: Iterable[str], messages: Iterable[Message] = (), files: Sequence[File] = ()) -> Prompt:
    """`opening` is what the hub says first. Nothing invisible is left in any of it."""
    parts = [Part(text) for text in opening if text]
    for part in (part for message in messages for part in _parts_of(message)):
        if part.typed and parts and parts[-1].typed:
            parts.append(Part(f"{parts.pop().text}\n{part.text}", typed=True))
        else:
            parts.append(part)
    if files:
        parts.append(Part("\n".join(f"Attached file: {file.path}" for file in files)))
    images = tuple(Path(file.path) for file in files if file.mime.startswith("image/"))
    return Prompt(tuple(Part(visible(part.text), part.typed) for part in parts), images)


def _parts_of(message: Message) -> list[Part]:
    parts = [Part(f"In reply to:\n{_quote(message.quoted)}")] if message.quoted else []
    if message.forwarded_from:
        parts.append(Part(f"Forwarded from {message.forwarded_from}:\n{_quote(message.text)}"))
    elif message.text:
        parts.append(Part(message.text, message.typed))
    return parts


def _quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())
