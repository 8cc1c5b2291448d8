"""Turns a Telegram update into what its sender meant."""

import re
import zlib
from dataclasses import replace
from datetime import UTC, datetime

import telegram
from telegram import Message, MessageEntity, Update

from adapters.core.messages import DM, Attachment, Received
from hub.api import Json

UPDATE_KINDS = ("message", "edited_message", "callback_query")
FILE_NAMES = {"document": "file", "audio": "audio.mp3", "video": "video.mp4", "video_note": "video.mp4"}
UNSUPPORTED = {"sticker": "a sticker", "poll": "a poll", "dice": "a dice", "story": "a story", "game": "a game"}
UNSUPPORTED |= {"checklist": "a checklist", "paid_media": "paid media", "invoice": "an invoice"}
# The apps turn these into styles as a message is sent, also in pasted code: `__init__`, `a || b || c`.
TYPED_MARKS = {"bold": "**", "italic": "__", "strikethrough": "~~", "spoiler": "||", "code": "`"}
ENVELOPE = ("message_id", "date", "chat", "from", "message_thread_id", "is_topic_message")


def read(data: Json, bot: telegram.Bot) -> Received | None:
    """None for what nobody said, such as the news that a message was pinned."""
    try:
        return _read(Update.de_json(data, bot), bot.username)
    except (TypeError, KeyError, ValueError, AttributeError):  # the service is newer than the library
        if not (message := data.get("message")):
            return None
        envelope = {field: message[field] for field in ENVELOPE if field in message} | {"unreadable": True}
        return _read(Update(data["update_id"], Message.de_json(envelope, bot)), bot.username)


def _read(update: Update, bot_name: str) -> Received | None:
    if (press := update.callback_query) and press.message and press.data:
        action = Received(f"press-{press.id}", str(press.from_user.id), press.data, datetime.now(UTC), kind="action")
        return _placed(action, press.message)
    message = update.message or update.edited_message
    if not message or not message.from_user:
        return None
    # What an inline bot wrote is sent by the owner, but not typed by them.
    author = f"@{message.via_bot.username}" if message.via_bot else _author(message.forward_origin)
    received = Received(
        id=str(message.message_id),
        user_id=str(message.from_user.id),
        text=_text(message) if author else _command(_text(message), bot_name),
        sent_at=message.date,
        quoted=_quoted(message),
        forwarded_from=author,
        attachments=_attachments(message),
        album=bool(message.media_group_id),
        unsupported=next((words for field, words in UNSUPPORTED.items() if getattr(message, field, None)), ""),
    )
    if update.edited_message:
        if author or not (message.edit_date and (message.text or message.caption)):
            return None  # a live location moved, say
        revision = f"{message.edit_date.timestamp():.0f}-{zlib.crc32(received.text.encode())}"
        received = replace(received, kind="edit", revision=revision, sent_at=message.edit_date)
    if (author or message.api_kwargs) and not (received.text or received.attachments or received.unsupported):
        received = replace(received, unsupported="this kind of message")
    return _placed(received, message) if received.text or received.attachments or received.unsupported else None


def _placed(received: Received, message: telegram.MaybeInaccessibleMessage) -> Received:
    """A conversation other than the DM is `<chat id>/<topic id>`, with topic 0 for a group as a whole."""
    chat, topic, title = message.chat, 0, ""
    if isinstance(message, Message) and message.is_topic_message:
        topic = message.message_thread_id or 0
        opening = message.reply_to_message and message.reply_to_message.forum_topic_created
        title = opening.name if opening else f"topic-{topic}"
    private = chat.type == chat.PRIVATE
    conversation = DM if private and not topic else f"{chat.id}/{topic}"
    return replace(received, conversation=conversation, private=private, title=title or chat.title or "")


def _command(text: str, bot_name: str) -> str:
    """Undo what the app adds: the bot's name after a command, and the /start of its button or the pairing link."""
    text = re.sub(rf"(?i)^(/\w+)@{re.escape(bot_name)}\b", r"\1", text)
    return "/help" if re.fullmatch("/start( [0-9a-f]{16})?", text) else text


def _text(message: Message) -> str:
    if place := message.location:
        venue = f"{message.venue.title}, {message.venue.address}: " if message.venue else ""
        return f"[Location] {venue}{place.latitude}, {place.longitude}"
    if contact := message.contact:
        return " ".join(filter(None, ["[Contact]", contact.first_name, contact.last_name, contact.phone_number]))
    return _spelt_out(message.text or message.caption or "", message.entities or message.caption_entities)


def _spelt_out(text: str, entities: tuple[MessageEntity, ...]) -> str:
    """Put back what the app took out of the text and the agent needs: link targets, and the marks of styles."""
    marks: list[tuple[int, int, str]] = []  # where, in which order there, and what to insert
    for rank, entity in enumerate(sorted(entities, key=lambda each: (each.offset, -each.length)), start=1):
        typed = TYPED_MARKS.get(entity.type, "")
        before, after = {
            "text_link": ("[", f"]({entity.url})"),
            "pre": (f"```{entity.language or ''}\n", "\n```"),
        }.get(entity.type, (typed, typed))
        marks += [(entity.offset, rank, before), (entity.offset + entity.length, -rank, after)]
    units, parts, done = text.encode("utf-16-le"), [], 0  # offsets count UTF-16 units
    for offset, _, mark in sorted(marks):
        parts += [units[done * 2 : offset * 2], mark.encode("utf-16-le")]
        done = offset
    return b"".join([*parts, units[done * 2 :]]).decode("utf-16-le")


def _quoted(message: Message) -> str:
    if message.quote:
        return message.quote.text
    if not (original := message.reply_to_message):
        return ""
    return " ".join([*(f"[{file.name}]" for file in _attachments(original)), _text(original)]).strip()


def _author(origin: telegram.MessageOrigin | None) -> str:
    match origin:
        case telegram.MessageOriginUser(sender_user=user):
            return user.full_name
        case telegram.MessageOriginHiddenUser(sender_user_name=name):
            return name
        case telegram.MessageOriginChat(sender_chat=chat) | telegram.MessageOriginChannel(chat=chat):
            return chat.title or "a chat"
    return "someone" if origin else ""


def _attachments(message: Message) -> tuple[Attachment, ...]:
    if message.photo:
        photo = max(message.photo, key=lambda size: size.width * size.height)
        return (Attachment(photo.file_id, "photo.jpg", "image/jpeg", photo.file_size or 0),)
    if note := message.voice:
        return (Attachment(note.file_id, "voice.ogg", note.mime_type or "audio/ogg", note.file_size or 0, voice=True),)
    for field, default_name in FILE_NAMES.items():  # a GIF comes as a document too
        if file := getattr(message, field):
            name, mime = getattr(file, "file_name", None), getattr(file, "mime_type", None)
            return (Attachment(file.file_id, name or default_name, mime or "", file.file_size or 0),)
    return ()
