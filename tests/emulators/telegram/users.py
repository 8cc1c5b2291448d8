"""What people do in the Telegram app, and what they see there."""

import re

from tests.emulators.events import service_time
from tests.emulators.telegram.api import BOT, BotApi
from tests.emulators.telegram.markup import span

GROUP = -100123


def person(user_id):
    return {"id": user_id, "is_bot": False, "first_name": f"User{user_id}"}


def written(text):
    command = re.match(r"/\w+(@\w+)?", text)
    return {"text": text, "entities": [span("bot_command", "", command[0])] if command else []} if text else {}


class FakeTelegram(BotApi):
    """Each method that makes a message returns its id."""

    name = "telegram"
    _owner_id = 0

    def config(self, owner_id):
        """The adapter's config.json for this server. The owner has pressed Start."""
        self.users.add(owner_id)
        self._owner_id = owner_id
        return {"botToken": self.token, "authorizedUserId": str(owner_id), "apiBaseUrl": self.url}

    def dm(self, user_id, text="", *, thread=0, **extra):
        """The user writes; `extra` is merged into the Message."""
        if self.users_create_topics and not thread:
            thread = self.open_thread(user_id, text[:32] or "New Chat")
        return self._write(user_id, user_id, written(text) | extra, thread)

    def in_group(self, user_id, text, thread=0):
        return self._write(GROUP, user_id, written(text), thread)

    def open_thread(self, user_id, title, in_group=False):
        """A new topic. Its id is that of the service message that announces it."""
        created = {"forum_topic_created": {"name": title, "icon_color": 0}, "is_topic_message": True}
        message = self._store(GROUP if in_group else user_id, person(user_id), created)
        message["message_thread_id"] = thread = message["message_id"]
        self.topics[thread] = message
        self.push("message", message)
        return thread

    def document(self, user_id, name, data, mime="text/plain", text=""):
        media = self._upload(data) | {"file_name": name, "mime_type": mime}
        return self.dm(user_id, document=media, **({"caption": text} if text else {}))

    def photo(self, user_id, data, text="", album=""):
        sizes = [self._upload(b"thumbnail") | {"width": 90, "height": 90}]
        sizes += [self._upload(data) | {"width": 1280, "height": 1280}]
        extra = {"caption": text, "media_group_id": album}
        return self.dm(user_id, photo=sizes, **{key: value for key, value in extra.items() if value})

    def paste(self, user_id, blocks, picture):
        """Formatted content, which has no `text`. It ends with a picture in a collage."""
        photo = {"type": "photo", "photo": [self._upload(picture) | {"width": 9, "height": 9}]}
        collage = {"type": "collage", "blocks": [photo], "caption": {"text": "The caption"}}
        return self.dm(user_id, rich_message={"blocks": [*blocks, collage]})

    def voice(self, user_id, data, seconds=1):
        return self.dm(user_id, voice=self._upload(data) | {"duration": seconds, "mime_type": "audio/ogg"})

    def sticker(self, user_id):
        shape = {"type": "regular", "width": 1, "height": 1, "is_animated": False, "is_video": False, "emoji": "🎉"}
        return self.dm(user_id, sticker=self._upload(b"webp") | shape)

    def reply(self, user_id, message_id, text, quote=""):
        part = {"quote": {"text": quote, "position": 0, "is_manual": True}} if quote else {}
        original = self._messages[message_id]
        return self.dm(user_id, text, thread=original.get("message_thread_id", 0), reply_to_message=original, **part)

    def reply_elsewhere(self, user_id, message_id, text, thread):
        """From another topic. The bot gets the media, and the start of the text as a quote."""
        original = self._messages[message_id]
        media = {key: original[key] for key in ("photo", "document", "voice", "sticker", "poll") if key in original}
        origin = {"type": "user", "date": original["date"], "sender_user": original["from"]}
        words = original.get("text") or original.get("caption")
        quote = {"quote": {"text": words[:1024], "position": 0}} if words else {}
        return self.dm(user_id, text, thread=thread, external_reply=media | {"origin": origin}, **quote)

    def forward(self, user_id, text):
        return self.dm(user_id, text, forward_origin={"type": "user", "date": 1, "sender_user": person(999)})

    def edit(self, user_id, message_id, text):
        message = self._messages[message_id]
        assert message["from"]["id"] == user_id
        message |= (written(text) if "text" in message else {"caption": text}) | {"edit_date": int(service_time())}
        self.push("edited_message", message)

    def remove(self, message_id):
        """The user deletes a message, or a topic. The bot is not told."""
        del self._messages[message_id]
        self.topics.pop(message_id, None)

    def redeliver(self, message_id):
        self.push("message", self._messages[message_id])

    def press(self, user_id, message_id, data):
        """A button press. As in the real service, `data` need not be on the message's keyboard."""
        query = {"id": str(next(self._ids)), "from": person(user_id), "chat_instance": "1", "data": data}
        self._queries[query["id"]] = user_id
        self.push("callback_query", query | {"message": self._messages[message_id]})

    def visible(self, user_id):
        """The bot's messages as they now stand in that chat, after edits and deletions."""
        mine = [m for m in self._messages.values() if m["chat"]["id"] == user_id and m["from"] is BOT]
        return [m.get("text") or m.get("caption", "") for m in mine]

    def menu(self, user_id=None, in_group=False):
        """The one that this user sees. By default they are the owner."""
        user_id = user_id or self._owner_id
        chat_id = GROUP if in_group else user_id
        scopes = [scope for scope in ((chat_id, user_id), (chat_id, 0), (0, 0)) if scope in self.menus]
        return [command["command"] for command in self.menus[scopes[0]]] if scopes else []

    def _write(self, chat_id, user_id, body, thread):
        self.users.add(chat_id)
        message = self._store(chat_id, person(user_id), body, thread)
        self.push("message", message)
        return message["message_id"]
