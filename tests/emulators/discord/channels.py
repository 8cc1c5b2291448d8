"""The REST routes under /channels: history, sending once, editing, reacting."""

import time

from tests.emulators.discord.errors import ApiError, require
from tests.emulators.discord.objects import (
    BOT_ID,
    EPHEMERAL,
    LOADING,
    SILENT,
    blank,
    now,
    plain,
    public_thread,
    snowflake,
    user,
    validate,
    walk,
    without_content,
)
from tests.emulators.discord.server import Server
from tests.emulators.events import Event


class Channels(Server):
    def __init__(self, token, owner_id):
        super().__init__(token)
        self.owner_id = owner_id  # of the application and the server
        self.nonce_seconds = 120.0  # the real window is "a few minutes"
        self.blocked = set()  # DMs to these users fail with 50007
        self._messages = {}
        self._nonces = {}

    def _dm_channel(self, user_id):
        channel_id = str(user_id + 10**17)  # stable, and never the user's own id
        return self.channels.setdefault(channel_id, {"id": channel_id, "type": 1, "recipients": [user(user_id)]})

    def _place(self, channel_id):
        """An event's `user_id` and `thread`. What happens in the server is seen by its owner."""
        recipients = self.channels.get(channel_id, {}).get("recipients")
        return (int(recipients[0]["id"]), 0) if recipients else (self.owner_id, int(channel_id))

    def _record(self, kind, channel_id, message_id, text, body, **extra):
        user_id, thread = self._place(channel_id)
        self.events.append(Event(kind, user_id, int(message_id), text, body, thread=thread, **extra))

    def _publish(self, message, name="MESSAGE_CREATE"):
        self._messages[message["id"]] = {key: value for key, value in message.items() if key != "nonce"}
        self._dispatch_message(name, message)
        return message

    def _fetched(self, message):
        """Over REST, the application's switch decides whether content shows, whatever intents were identified with."""
        hidden = "guild_id" in self.channels[message["channel_id"]] and not self.allow_privileged
        return without_content(message) if hidden else message

    def _in_channel(self, method, channel_id, rest, body):
        if channel_id not in self.channels:
            raise ApiError(404, 10003, "Unknown Channel")
        match method, *rest:
            case ["GET"]:
                return self.channels[channel_id]
            case "POST", "typing":
                return self._record("typing", channel_id, 0, "", body)
            case "POST", "threads":
                require(self.channels[channel_id]["type"] == 0, "type", "Cannot execute action on this channel type")
                require(1 <= len(body["name"]) <= 100, "name", "Must be between 1 and 100 in length.")
                thread = public_thread(snowflake(), body["name"], BOT_ID)
                self.channels[thread["id"]] = thread
                self._record("topic", thread["id"], 0, body["name"], body)
                return thread
            case "GET", "messages":
                return self._history(channel_id, body)
            case "POST", "messages":
                return self._send(channel_id, body)
            case _, "messages", message_id, *rest:
                return self._on_message(method, channel_id, message_id, rest, body)
        raise ApiError(404, 0, "404: Not Found")

    def _history(self, channel_id, query):
        require(1 <= (count := int(query.get("limit", 50))) <= 100, "limit", "Must be between 1 and 100.")
        require(len({"before", "after"} & query.keys()) < 2 and "around" not in query, "after", "Only one.")
        after, before = int(query.get("after", 0)), int(query.get("before", 1 << 64))
        found = [m for m in self._messages.values() if m["channel_id"] == channel_id and not m["flags"] & EPHEMERAL]
        found = [self._fetched(message) for message in found if after < int(message["id"]) < before]
        return (found[:count] if "after" in query else found[-count:])[::-1]

    def _send(self, channel_id, body):
        user_id, thread = self._place(channel_id)
        if not thread and user_id in self.blocked:
            raise ApiError(403, 50007, "Cannot send messages to this user")
        if not thread and not self.in_guild:
            raise ApiError(403, 50278, "Cannot send messages to this user due to having no mutual guilds")
        require(len(nonce := str(body.get("nonce", ""))) <= 25, "nonce", "Must be 25 or fewer in length.")
        if (reply := body.get("message_reference")) and reply.get("fail_if_not_exists", True):
            require(str(reply["message_id"]) in self._messages, "message_reference", "Unknown message")
        at, earlier = self._nonces.get(nonce, (0, ""))
        if nonce and earlier and body.get("enforce_nonce") and time.monotonic() - at < self.nonce_seconds:
            if earlier not in self._messages:
                raise ApiError(404, 10008, "Unknown Message")
            return self._messages[earlier] | {"nonce": nonce}
        message = self._write(blank(channel_id) | ({"nonce": nonce} if nonce else {}), body)
        self._nonces[nonce] = time.monotonic(), message["id"]
        return message

    def _write(self, old, body):
        """Apply a create or edit request to a message, then store, record and dispatch it."""
        files, editing = body.get("files", {}), old["id"] in self._messages
        if any(len(data) > 10 << 20 for data in files.values()):
            raise ApiError(413, 40005, "Request entity too large")
        new = old | {key: body[key] or [] for key in ("embeds", "components") if key in body}
        new["content"] = (body.get("content", old["content"]) or "").strip()
        new["flags"] = old["flags"] & ~LOADING | (body.get("flags") or 0)
        new["attachments"] = old["attachments"] + [self._upload(*item) for item in files.items()]
        new["edited_timestamp"] = now() if editing else None
        validate(new)
        buttons = {part.get("label", ""): part["custom_id"] for part in walk(new["components"]) if "custom_id" in part}
        details = {"buttons": buttons, "files": files, "silent": bool(new["flags"] & SILENT)}
        self._record("edit" if editing else "send", new["channel_id"], new["id"], plain(new), body, **details)
        return self._publish(new, "MESSAGE_UPDATE" if editing else "MESSAGE_CREATE")

    def _on_message(self, method, channel_id, message_id, rest, body):
        message = self._messages.get(message_id)
        if not message or message["channel_id"] != channel_id:
            raise ApiError(404, 10008, "Unknown Message")
        if rest[:1] == ["reactions"] and method in ("PUT", "DELETE"):
            if rest[1].isascii():
                raise ApiError(400, 10014, "Unknown Emoji")
            others = [each for each in message.get("reactions", []) if each["emoji"]["name"] != rest[1]]
            own = {"emoji": {"id": None, "name": rest[1]}, "count": 1, "me": True}
            message["reactions"] = [*others, own] if method == "PUT" else others
            return self._record("reaction" if method == "PUT" else "unreaction", channel_id, message_id, rest[1], body)
        if rest or method not in ("GET", "PATCH", "DELETE"):
            raise ApiError(404, 0, "404: Not Found")
        if method == "GET":
            return self._fetched(message)
        if not message["author"]["bot"]:
            raise ApiError(403, 50005 if method == "PATCH" else 50003, "Cannot change another user's message")
        if method == "PATCH":
            return self._write(message, body)
        del self._messages[message_id]
        return self._record("delete", channel_id, message_id, "", body)
