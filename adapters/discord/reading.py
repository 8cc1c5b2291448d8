"""Turns a Discord message or interaction into what its sender meant."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

import discord

from adapters.core.messages import DM, Attachment, Received
from adapters.discord.client import INTENT_SWITCH

WRITTEN = (discord.MessageType.default, discord.MessageType.reply)  # the others are news, such as of a pin
HIDDEN = f"a message that Discord hides from the bot (mention the bot, or {INTENT_SWITCH} and restart clawmini)"
Content = discord.Message | discord.MessageSnapshot


def read_message(message: discord.Message, bot_id: int) -> Received | None:
    if message.author.bot or message.type not in WRITTEN:
        return None
    forwarded = next(iter(message.message_snapshots), None)
    original = _original(message)
    received = Received(
        id=str(message.id),
        user_id=str(message.author.id),
        text=_text(forwarded) if forwarded else re.sub(rf"^<@!?{bot_id}>\s*", "", message.content),
        sent_at=message.created_at,
        quoted=_quoted(message),
        quoted_attachments=_attachments(original) if original else (),
        replies_to=str(message.reference.message_id or "") if message.reference and not forwarded else "",
        forwarded_from="someone" if forwarded else "",  # Discord doesn't say who
        attachments=_attachments(message),
        unsupported=_unsupported(message),
        marked=any(reaction.me for reaction in message.reactions),
    )
    received = _placed(received, message.channel)
    if received.text or received.attachments or received.unsupported:
        return received
    if message.content:  # nothing but the bot's name
        return replace(received, text="/help")
    return replace(received, unsupported="that kind of message" if received.private else HIDDEN)


def read_edit(message: discord.Message, bot_id: int, after: datetime) -> Received | None:
    """None unless its text was edited after that time. A link's preview is an update too, but no edit."""
    if not (message.edited_at and message.edited_at > after and message.content):
        return None
    received = read_message(message, bot_id)
    if not received:
        return None
    return replace(received, kind="edit", revision=f"{message.edited_at.timestamp():.3f}", sent_at=message.edited_at)


def read_interaction(interaction: discord.Interaction) -> Received | None:
    data = cast(dict[str, Any], interaction.data)
    if interaction.type is discord.InteractionType.component:
        text = data["custom_id"]
    elif interaction.type is discord.InteractionType.application_command:
        text = " ".join([f"/{data['name']}", *(str(option["value"]) for option in data.get("options", ()))])
    else:
        return None
    action = Received(str(interaction.id), str(interaction.user.id), text, interaction.created_at, kind="action")
    return _placed(action, interaction.channel) if interaction.channel else None


def _placed(received: Received, channel: discord.abc.Snowflake) -> Received:
    """A conversation other than the DM is the id of its channel or thread."""
    if isinstance(channel, discord.DMChannel):
        return replace(received, conversation=DM)
    return replace(received, conversation=str(channel.id), private=False, title=getattr(channel, "name", None) or "")


def _unsupported(message: discord.Message) -> str:
    if _content(message).stickers:
        return "a sticker"
    return "a poll" if message.poll else ""


def _text(content: Content) -> str:
    """With its embeds, in which bots write much of what people forward or reply to."""
    parts: list[str | None] = [content.content]
    for embed in content.embeds:
        if embed.type == "rich":  # any other is the preview of a link in the text
            parts += [embed.title, embed.description, *(f"{field.name}: {field.value}" for field in embed.fields)]
    return "\n".join(filter(None, parts))


def _content(message: discord.Message) -> Content:
    return next(iter(message.message_snapshots), message)


def _original(message: discord.Message) -> discord.Message | None:
    original = message.reference and message.reference.resolved
    return original if isinstance(original, discord.Message) else None


def _quoted(message: discord.Message) -> str:
    original = _original(message)
    if not original:
        return "[a message that is no longer there]" if message.type is discord.MessageType.reply else ""
    content = _content(original)
    parts = [f"[{file.filename}]" for file in content.attachments]
    parts += [f"[a sticker] {sticker.name}" for sticker in content.stickers]
    if poll := original.poll:
        parts.append("\n- ".join([f"[a poll] {poll.question}", *(answer.text for answer in poll.answers)]))
    return " ".join([*parts, _text(content)]).strip()


def _attachments(message: discord.Message) -> tuple[Attachment, ...]:
    content = _content(message)
    return tuple(_attachment(message, file, content.flags.voice) for file in content.attachments)


def _attachment(message: discord.Message, file: discord.Attachment, voice: bool) -> Attachment:
    """Its address expires, so the reference names the message, which gives a fresh one."""
    mime = (file.content_type or "").partition(";")[0]
    if not mime and file.filename == "message.txt":  # what the app makes of a long paste
        mime = "text/plain"
    return Attachment(f"{message.channel.id}/{message.id}/{file.id}", file.filename, mime, file.size, voice)
