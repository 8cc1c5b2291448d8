"""What people do in the Discord app, and what they see there."""

import time

from tests.emulators.discord import objects
from tests.emulators.discord.api import Api
from tests.emulators.discord.gateway import GUILDS
from tests.emulators.discord.objects import BOT_ID, GENERAL, GUILD_ID, SNAPSHOT, VOICE, blank, now, snowflake, user

SLASH_COMMAND, COMPONENT = 2, 3
IN_GUILD, IN_BOT_DM = 0, 1


class FakeDiscord(Api):
    """Each method that makes a message returns its id. With no gateway session, a message is only in history."""

    name = "discord"

    def config(self, owner_id):
        """The adapter's config.json for this server. The owner has switched on the Message Content intent."""
        self.owner_id, self.allow_privileged = owner_id, True
        addresses = {"apiBaseUrl": self.api_url, "gatewayUrl": self.gateway_url}
        return {"botToken": self.token, "authorizedUserId": str(owner_id)} | addresses

    def dm(self, user_id, text="", *, thread=0, **extra):
        """The user writes, in their DM or in a server channel or thread; `extra` is merged into the message."""
        message = blank(self._channel(user_id, thread)["id"], user_id) | {"content": text} | extra
        message["mentions"] = [user(BOT_ID)] if f"<@{BOT_ID}>" in text else []
        return int(self._publish(message)["id"])

    def in_group(self, user_id, text, thread=0):
        return self.dm(user_id, text, thread=thread or int(GENERAL))

    def open_thread(self, user_id, title, in_group=True):
        """A new public thread. Discord has them only in servers."""
        thread = objects.public_thread(snowflake(), title, user_id)
        self.channels[thread["id"]] = thread
        self._dispatch("THREAD_CREATE", thread | {"newly_created": True}, GUILDS)
        return int(thread["id"])

    def attachment(self, name, data, mime=None):
        return self._upload(name, data) | ({"content_type": mime} if mime else {})

    def document(self, user_id, name, data, mime="text/plain", text=""):
        return self.dm(user_id, text, attachments=[self.attachment(name, data, mime)])

    def photo(self, user_id, data, text=""):
        return self.document(user_id, "image.jpg", data, "image/jpeg", text)

    def voice(self, user_id, data, seconds=1):
        audio = self.attachment("voice-message.ogg", data, "audio/ogg") | {"duration_secs": seconds, "waveform": "AAAA"}
        return self.dm(user_id, attachments=[audio], flags=VOICE)

    def sticker(self, user_id):
        return self.dm(user_id, sticker_items=[{"id": snowflake(), "name": "Wave", "format_type": 1}])

    def reply(self, user_id, message_id, text, with_original=True):
        """Discord does not promise to include the message that was replied to."""
        quoted = self._messages[str(message_id)]
        reference = {"type": 0, "message_id": quoted["id"], "channel_id": quoted["channel_id"]}
        thread = self._place(quoted["channel_id"])[1]
        original = {"referenced_message": quoted} if with_original else {}
        return self.dm(user_id, text, thread=thread, type=19, message_reference=reference, **original)

    def forward(self, user_id, text, **extra):
        """A forward has no text of its own, and its snapshot names no author."""
        original = blank(GENERAL, 999) | {"content": text} | extra
        snapshot = {key: value for key, value in original.items() if key not in ("id", "channel_id", "author")}
        reference = {"type": 1, "message_id": original["id"], "channel_id": GENERAL, "guild_id": GUILD_ID}
        return self.dm(user_id, flags=SNAPSHOT, message_reference=reference, message_snapshots=[{"message": snapshot}])

    def edit(self, user_id, message_id, text):
        message = self._messages[str(message_id)]
        assert message["author"]["id"] == str(user_id)
        self._publish(message | {"content": text, "edited_timestamp": now()}, "MESSAGE_UPDATE")

    def unfurl(self, message_id):
        """Discord adds a link's preview to a message: an update, but no edit."""
        self._publish(self._messages[str(message_id)] | {"embeds": [{"title": "A preview"}]}, "MESSAGE_UPDATE")

    def remove(self, object_id):
        """The user deletes a message, or a thread."""
        assert self._messages.pop(str(object_id), None) or self.channels.pop(str(object_id))

    def clear_reactions(self, message_id):
        self._messages[str(message_id)]["reactions"] = []

    def redeliver(self, message_id):
        self._publish(self._messages[str(message_id)])

    def press(self, user_id, message_id, data):
        message = self._messages[str(message_id)]
        channel = self.channels[message["channel_id"]]
        self._interact(user_id, channel, COMPONENT, {"component_type": 2, "custom_id": data}, message=message)

    def slash(self, user_id, name, /, thread=0, **options):
        """Run a top-level command; it must have been synced, and be allowed where it is used."""
        context = IN_GUILD if thread else IN_BOT_DM
        command = {c["name"]: c for c in self.commands if context in (c.get("contexts") or [context])}[name]
        types = {option["name"]: option["type"] for option in command.get("options", [])}
        given = [{"name": key, "type": types[key], "value": value} for key, value in options.items()]
        data = {"id": command["id"], "name": name, "type": 1, "options": given}
        self._interact(user_id, self._channel(user_id, thread), SLASH_COMMAND, data)

    def visible(self, user_id):
        """The bot's messages as they now stand in that DM, after edits and deletions."""
        mine = [message for message in self._messages.values() if message["author"]["bot"]]
        return [objects.plain(message) for message in mine if self._place(message["channel_id"]) == (user_id, 0)]

    def menu(self):
        return [command["name"] for command in self.commands]

    def _channel(self, user_id, thread):
        return self.channels[str(thread)] if thread else self._dm_channel(user_id)

    def _interact(self, user_id, channel, kind, data, **extra):
        body = {"id": (number := snowflake()), "token": f"token{number}", "type": kind, "data": data, "version": 1}
        body |= {"application_id": BOT_ID, "channel": channel, "channel_id": channel["id"]}
        body |= {"attachment_size_limit": 10 << 20, "authorizing_integration_owners": {"0": "0"}} | extra
        if "guild_id" in channel:
            body |= {"context": IN_GUILD, "guild_id": GUILD_ID, "member": objects.member(user_id)}
        else:
            body |= {"context": IN_BOT_DM, "user": user(user_id)}
        self._interactions[body["token"]] = body | {"at": time.monotonic(), "user_id": user_id}
        self._dispatch("INTERACTION_CREATE", body)
