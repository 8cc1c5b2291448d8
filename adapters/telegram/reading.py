"""Turns a Telegram update into what its sender meant."""

import re
import zlib
from dataclasses import replace
from datetime import datetime

import telegram
from telegram import Message, Update

from adapters.core.messages import DM, Attachment, Received
from adapters.telegram.styles import rich_blocks, rich_text, with_marks
from hub.api import Json

UPDATE_KINDS = ("message", "edited_message", "callback_query")
FILES = {"photo": ("photo.jpg", "image/jpeg"), "document": ("file", ""), "audio": ("audio.mp3", "")}  # name and type
FILES |= dict.fromkeys(("voice", "voice_note"), ("voice.ogg", "audio/ogg"))
FILES |= dict.fromkeys(("video", "video_note", "animation"), ("video.mp4", ""))
UNSUPPORTED = {"sticker": "a sticker", "poll": "a poll", "dice": "a dice", "story": "a story", "game": "a game"}
UNSUPPORTED |= {"checklist": "a checklist", "paid_media": "paid media", "invoice": "an invoice"}
ENVELOPE = ("message_id", "date", "chat", "from", "message_thread_id", "is_topic_message")
CUT_QUOTE = 500  # characters. Telegram cuts at 1,024 UTF-16 units, so a shorter one is whole
Content = Message | telegram.ExternalReplyInfo


def read(data: Json, bot: telegram.Bot, now: datetime) -> Received | None:
    """None for what nobody said, such as the news that a message was pinned. A press has no date, so it gets `now`."""
    try:
        return _read(Update.de_json(data, bot), bot, now)
    except (TypeError, KeyError, ValueError, AttributeError):  # the service is newer than the library
        message = data.get("message")
        if not message:
            return None
        envelope = {field: message[field] for field in ENVELOPE if field in message} | {"unreadable": True}
        return _read(Update(data["update_id"], Message.de_json(envelope, bot)), bot, now)


def _read(update: Update, bot: telegram.Bot, now: datetime) -> Received | None:
    press = update.callback_query
    if press and press.message and press.data:
        action = Received(f"press-{press.id}", str(press.from_user.id), press.data, now, kind="action")
        return _placed(action, press.message)
    message = update.message or update.edited_message
    if not message or not message.from_user or message.new_chat_members or message.left_chat_member:
        return None
    # What an inline bot wrote is sent by the owner, but not typed by them.
    author = f"@{message.via_bot.username}" if message.via_bot else _author(message.forward_origin)
    received = Received(
        id=str(message.message_id),
        user_id=str(message.from_user.id),
        text=_text(message) if author else _command(_text(message), bot.username),
        sent_at=message.date,
        quoted=_quoted(message),
        cut_quote_at=_cut_quote_at(message, (message.from_user.id, bot.id)),
        quoted_attachments=_attachments(_original(message)),
        replies_to=_replied_to(message),
        forwarded_from=author,
        attachments=_attachments(message),
        album=bool(message.media_group_id),
        unsupported=_unsupported(message),
    )
    if update.edited_message:
        if author or message.location or not (message.edit_date and received.text):
            return None  # a live location moved, say
        revision = f"{message.edit_date.timestamp():.0f}-{zlib.crc32(received.text.encode())}"
        received = replace(received, kind="edit", revision=revision, sent_at=message.edit_date)
    if (author or message.api_kwargs) and not (received.text or received.attachments or received.unsupported):
        received = replace(received, unsupported="this kind of message")
    return _placed(received, message) if received.text or received.attachments or received.unsupported else None


def _placed(received: Received, message: telegram.MaybeInaccessibleMessage) -> Received:
    """A conversation other than the DM is `<chat id>/<topic id>`, with topic 0 for a group as a whole."""
    chat = message.chat
    topic = 0
    title = ""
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


def _unsupported(message: Content) -> str:
    return next((words for field, words in UNSUPPORTED.items() if getattr(message, field, None)), "")


def _text(message: Content) -> str:
    place = message.venue.location if message.venue else message.location
    if place:
        venue = f"{message.venue.title}, {message.venue.address}: " if message.venue else ""
        return f"[Location] {venue}{place.latitude}, {place.longitude}"
    if contact := message.contact:
        return " ".join(filter(None, ["[Contact]", contact.first_name, contact.last_name, contact.phone_number]))
    if not isinstance(message, Message):
        return ""
    plain = with_marks(message.text or message.caption or "", message.entities or message.caption_entities)
    return rich_text(message.to_dict().get("rich_message")) or plain


def _replied_to(message: Message) -> str:
    """In a topic, whatever replies to nothing else replies to the message that opened it."""
    original = message.reply_to_message
    return str(original.message_id) if original and not original.forum_topic_created else ""


def _original(message: Message) -> Content | None:
    """A reply to another topic or chat comes with the reply to its own topic's opening as well."""
    return message.external_reply or message.reply_to_message


def _quoted(message: Message) -> str:
    """The text of what is in another topic or chat comes only as a quote."""
    quote = message.quote.text if message.quote else ""
    original = _original(message)
    if not original:
        return quote
    names = [file.name for file in _attachments(original)]
    labels = [f"[{name}]" for name in (*names, _unsupported(original)) if name]
    return " ".join([*labels, quote or _text(original) or _gist(original)]).strip()


def _cut_quote_at(message: Message, known_senders: tuple[int, ...]) -> datetime | None:
    """When the text was sent that Telegram has quoted the start of. None if the sender chose the part themselves."""
    quote = message.quote
    if not (message.external_reply and quote and not quote.is_manual and len(quote.text) >= CUT_QUOTE):
        return None
    origin = message.external_reply.origin
    is_known = isinstance(origin, telegram.MessageOriginUser) and origin.sender_user.id in known_senders
    return origin.date if is_known else None


def _gist(original: Content) -> str:
    """Of what the agent can't be given whole."""
    if poll := original.poll:
        return "\n- ".join([poll.question, *(option.text for option in poll.options)])
    if checklist := original.checklist:
        return "\n- ".join([checklist.title, *(task.text for task in checklist.tasks)])
    return (original.sticker and original.sticker.emoji) or ""


def _author(origin: telegram.MessageOrigin | None) -> str:
    match origin:
        case telegram.MessageOriginUser(sender_user=user):
            return user.full_name
        case telegram.MessageOriginHiddenUser(sender_user_name=name):
            return name
        case telegram.MessageOriginChat(sender_chat=chat) | telegram.MessageOriginChannel(chat=chat):
            return chat.title or "a chat"
    return "someone" if origin else ""


def _attachments(message: Content | None) -> tuple[Attachment, ...]:
    data = message.to_dict() if message else {}
    return tuple(filter(None, map(_file_in, [data, *rich_blocks(data.get("rich_message", {}))])))


def _file_in(holder: Json) -> Attachment | None:
    for field, (name, mime) in FILES.items():  # only the first: a GIF comes as a document too
        if file := holder.get(field):
            if field == "photo":
                file = max(file, key=lambda size: size["width"] * size["height"])
            name = file.get("file_name") or name
            mime = file.get("mime_type") or mime
            return Attachment(file["file_id"], name, mime, file.get("file_size", 0), voice=field == "voice")
    return None
