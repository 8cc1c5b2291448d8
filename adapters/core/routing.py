"""Where a record goes, and how it is announced there."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from adapters.core.link import Link, running_links
from adapters.core.messages import DM
from hub.api import Chat, ClawError, Message, Output, Result, reader, split_command

PRESSED = "pressed"  # in the `extra` of a message that a button sent
REPLIES = ("command", "router")  # the sources of what the hub answers at once


@dataclass(frozen=True)
class Route:
    conversation: str
    heading: str
    silent: bool
    is_news: bool  # as opposed to the reply to a command
    follows_switch: bool


async def route_of(link: Link, chat: Chat, record: Output) -> Route | None:
    """None if this bot does not send it."""
    conversation = link.conversations.destination(chat.id, record.reply_to)
    if conversation is None:
        if not await _is_stray_news(link, chat, record):
            return None
        conversation = DM
    is_reply = record.source in REPLIES
    cause = await _cause_of(chat, record) if is_reply else None
    command = link.hub.commands.immediate(split_command(cause.text)[0]) if cause else None
    follows_switch = command is not None and command.switches
    follows_press = cause is not None and PRESSED in cause.extra
    was_stopped = isinstance(record, Result) and record.outcome == "stopped"
    return Route(
        conversation,
        heading="" if follows_switch else link.conversations.heading(chat.id, conversation),
        silent=follows_press or was_stopped or bool(record.ends_request),
        is_news=not is_reply,
        follows_switch=follows_switch,
    )


async def _is_stray_news(link: Link, chat: Chat, record: Output) -> bool:
    """Whether the owner would hear of it nowhere but in the DM. What they asked elsewhere, they read there."""
    if record.reply_to or is_sub_agents(chat):
        return False
    await link.hub.ready.wait()  # by when every bot has said what it shows
    if any(bot.conversations.showing(chat.id) for bot in running_links(link.hub)):
        return False
    cause = await _cause_of(chat, record)
    while cause and cause.continues and "job" not in cause.extra:
        cause = await _message(chat, cause.continues)
    return cause is None or "job" in cause.extra or not cause.from_owner


def is_sub_agents(chat: Chat) -> bool:
    with suppress(ClawError):
        return chat.settings.parent is not None
    return False


async def _cause_of(chat: Chat, record: Output) -> Message | None:
    return await _message(chat, record.message_id) if record.message_id else None


async def _message(chat: Chat, message_id: str) -> Message | None:
    stored = await asyncio.to_thread(reader.find, chat.log.path, message_id)
    return stored.record if stored and isinstance(stored.record, Message) else None
