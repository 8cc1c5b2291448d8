"""A key's data has room for 64 bytes, and a command may be longer, so a key points at the record that holds it.

It names its chat too: pressed after a switch, it still acts on the chat that offered it.
"""

import asyncio
import hashlib
import re

from adapters.core.link import Link
from adapters.core.messages import Key
from hub.api import Button, Chat, Output, Stored, reader

_DATA = re.compile(r"(?P<tag>\w{8}):(?:stop|(?P<end>\d+):(?P<index>\d+):(?P<id>.+))", re.ASCII)


def keys_of(chat_id: str, stored: Stored) -> tuple[Key, ...]:
    return tuple(
        Key(button.label, f"{_tag(chat_id)}:{stored.end}:{index}:{stored.record.id}")
        for index, button in enumerate(_buttons(stored))
    )


def stop_key(chat_id: str) -> Key:
    return Key("Stop", f"{_tag(chat_id)}:stop")


def is_stop(data: str) -> bool:
    match = _DATA.fullmatch(data)
    return match is not None and not match["id"]


def chat_stopped_by(link: Link, data: str) -> str | None:
    return next((chat_id for chat_id in link.store.state.cursors if stop_key(chat_id).data == data), None)


async def pressed(link: Link, data: str) -> tuple[Chat, str] | None:
    """The chat and the command that a key stands for; None if they are gone."""
    match = _DATA.fullmatch(data)
    chat_id = match and next((each for each in link.store.state.cursors if _tag(each) == match["tag"]), None)
    if not (match and chat_id):
        return None
    chat = link.hub.chat(chat_id)
    if not match["id"]:
        return chat, "/stop"
    stored = await asyncio.to_thread(reader.find, chat.log.path, match["id"], int(match["end"]))
    buttons = _buttons(stored)[int(match["index"]) :] if stored else ()
    return (chat, buttons[0].command) if buttons else None


def _buttons(stored: Stored) -> tuple[Button, ...]:
    return stored.record.buttons if isinstance(stored.record, Output) else ()


def _tag(chat_id: str) -> str:
    return hashlib.sha256(chat_id.encode()).hexdigest()[:8]
