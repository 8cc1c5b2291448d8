"""Where a record goes, and how it is announced there."""

import asyncio
from dataclasses import dataclass

from adapters.core.link import Link
from adapters.core.messages import DM
from hub.api import Chat, Message, Output, Result, reader

PRESSED = "pressed"  # in the `extra` of a message that a button sent
REPLIES = ("command", "router")  # the sources of what the hub answers at once


@dataclass(frozen=True)
class Route:
    conversation: str
    heading: str
    silent: bool


async def route_of(link: Link, chat: Chat, record: Output) -> Route | None:
    """None if this bot does not send it."""
    conversation = link.conversations.destination(chat.id, record.reply_to)
    if conversation is None and not await link.conversations.is_stray_job(chat, record):
        return None
    cause = await _cause_of(chat, record) if record.source in REPLIES else None
    follows_press = cause is not None and PRESSED in cause.extra
    was_stopped = isinstance(record, Result) and record.outcome == "stopped"
    silent = follows_press or was_stopped or bool(record.ends_request)
    return Route(conversation or DM, "" if conversation else f"In `{chat.id}`:\n\n", silent)


async def _cause_of(chat: Chat, record: Output) -> Message | None:
    stored = await asyncio.to_thread(reader.find, chat.log.path, record.message_id) if record.message_id else None
    return stored.record if stored and isinstance(stored.record, Message) else None
