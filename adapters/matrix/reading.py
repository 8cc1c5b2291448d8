"""An event of the owner's, as the core wants it."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

from adapters.core.buttons import is_stop
from adapters.core.choices import chosen
from adapters.core.errors import Refused
from adapters.core.messages import Attachment, Received
from adapters.core.prefix import with_slash
from adapters.matrix.client import Client
from adapters.matrix.media import VOICE
from adapters.matrix.megolm import ENCRYPTED, RELATION, Megolm
from adapters.matrix.rooms import Room, Rooms
from hub.api import Json

PREFIX = "!"  # Element keeps `/` for its own commands
KEYS = "clawmini.keys"  # in the bot's message: the data of its keys, so that a choice needs nothing kept here
NO_KEY = (
    "I could not read this, as its encryption key never came. Please send it again. "
    "If this repeats, check that your app may send encrypted messages to sessions that you have not verified."
)
NOT_ENCRYPTED = (
    "This was not run: it came unencrypted, so a homeserver could have written it. "
    "Turn on encryption in this room's settings, and send it again."
)
NOT_TRUSTED = (
    "This was not run: it came from a session that I don't trust. Verify that session in your Matrix app, and send it "
    "again. If your account has no cross-signing, run `clawmini pair matrix` instead. If you did not send this, sign "
    "that session out."
)
REACTION = "That chose nothing, since a homeserver could forge a reaction. Reply to the message with the number."
NO_VERIFYING = "I can't compare emoji, so cancel that request. I need no verifying."
MESSAGE_TYPES = ("m.text", "m.emote", "m.notice", "m.location", "m.image", "m.file", "m.audio", "m.video")
UNSUPPORTED = {"m.sticker": "a sticker", "m.poll.start": "a poll", "org.matrix.msc3381.poll.start": "a poll"}
HEARD = ("m.room.message", ENCRYPTED, "m.reaction", *UNSUPPORTED)
_QUOTE_OF_OLD_CLIENTS = re.compile(r"\A> (\* )?<@.*\n(>.*\n)*\n")


class Unheard(Exception):
    """The event is not passed on. The text tells the owner why."""


class Reader:
    def __init__(self, client: Client, megolm: Megolm, rooms: Rooms) -> None:
        self._client = client
        self._megolm = megolm
        self._rooms = rooms

    async def read(self, room: Room, event: Json) -> Received | None:
        """None if it means nothing to the hub."""
        bare = Received(event["event_id"], event["sender"], "", sent_at(event), private=not room.others)
        try:
            return await self._read(room, bare, event)
        except (AttributeError, KeyError, TypeError, ValueError):  # no server checks the shape of an event's content
            return replace(bare, conversation=self._rooms.conversation(room.id), unsupported="a malformed message")

    def _opened(self, room: Room, event: Json) -> Json:
        if event["type"] != ENCRYPTED:
            if room.is_encrypted:
                raise Unheard(NOT_ENCRYPTED)
            return event
        decrypted = self._megolm.decrypted(room.id, event)
        if not decrypted:
            raise Unheard(NO_KEY)
        if not decrypted.is_trusted:
            raise Unheard(NOT_TRUSTED)
        return decrypted.event

    async def _read(self, room: Room, bare: Received, event: Json) -> Received | None:
        opened = event if event["type"] == "m.reaction" else self._opened(room, event)
        if opened["type"] == "m.reaction":
            return await self._reaction(room, bare, relation(opened))
        received = await self._placed(room, bare, opened)
        if opened["type"] in UNSUPPORTED:
            return replace(received, unsupported=UNSUPPORTED[opened["type"]])
        if opened["type"] != "m.room.message":
            return None
        if relation(opened).get("rel_type") == "m.replace":
            return await self._edit(room, bare, opened)
        return await self._message(room, received, opened)

    async def _message(self, room: Room, received: Received, event: Json) -> Received:
        content = event["content"]
        if content.get("msgtype") == "m.key.verification.request":
            raise Unheard(NO_VERIFYING)
        if content.get("msgtype") not in MESSAGE_TYPES:  # such as a gallery, of which only the caption can be read
            received = replace(received, unsupported="that kind of message")
        received = replace(received, text=with_slash(_text(content), PREFIX), attachments=_attachments(content))
        related = relation(event)
        replied_to = (
            await self._fetch(room, related.get("m.in_reply_to")) if not related.get("is_falling_back") else None
        )
        if not replied_to:
            return received
        text = with_slash(_QUOTE_OF_OLD_CLIENTS.sub("", received.text), PREFIX)
        if not received.attachments and (data := self._choice(replied_to, text)):
            return await self._placed(room, replace(received, kind="action", text=data), replied_to)
        quoted = _quote(replied_to)
        files = _attachments(replied_to["content"])
        return replace(received, text=text, quoted=quoted, quoted_attachments=files, replies_to=replied_to["event_id"])

    async def _edit(self, room: Room, bare: Received, event: Json) -> Received | None:
        original = await self._fetch(room, relation(event))
        if not original or original["sender"] != event["sender"]:
            return None
        text = with_slash(_text(event["content"]["m.new_content"]), PREFIX)
        edit = replace(bare, id=original["event_id"], kind="edit", revision=bare.id, text=text)
        return await self._placed(room, edit, original)

    async def _reaction(self, room: Room, bare: Received, related: Json) -> Received | None:
        """No app encrypts which sign it is. A homeserver can hold the bot up anyway, so it may as well stop a turn."""
        target = await self._fetch(room, related)
        if not (target and (data := self._choice(target, str(related.get("key"))))):
            return None
        if not (is_stop(data) or self._rooms.trusts_homeserver):
            raise Unheard(REACTION)
        return await self._placed(room, replace(bare, kind="action", text=data), target)

    def _choice(self, offer: Json, answer: str) -> str | None:
        return chosen(answer, offer["content"].get(KEYS, ())) if offer["sender"] == self._rooms.bot else None

    async def _placed(self, room: Room, received: Received, event: Json) -> Received:
        """In the conversation that holds `event`."""
        related = relation(event)
        if related.get("rel_type") != "m.thread":
            return replace(received, conversation=self._rooms.conversation(room.id), title=room.name)
        root = await self._fetch(room, related)
        title = str(root["content"].get("body", "")).partition("\n")[0][:60] if root else ""
        return replace(received, conversation=self._rooms.conversation(room.id, related["event_id"]), title=title)

    async def _fetch(self, room: Room, reference: Json | None) -> Json | None:
        """The event that a relation names. It has no words unless they can be trusted."""
        if not (reference and reference.get("event_id")):
            return None
        try:
            event: Json = await self._client.get("rooms", room.id, "event", reference["event_id"])
        except Refused:
            return None
        try:
            return self._opened(room, event)
        except Unheard:
            return event | {"content": {RELATION: relation(event)}}


def sent_at(event: Json) -> datetime:
    return datetime.fromtimestamp(event["origin_server_ts"] / 1000, UTC)


def relation(event: Json) -> Json:
    related = event["content"].get(RELATION)
    return related if isinstance(related, dict) else {}


def _text(content: Json) -> str:
    """`body` is what was typed, Markdown and all. With a file it is a caption only if it is not the file's name."""
    body = str(content.get("body", ""))
    if content.get("msgtype") == "m.location":
        return f"[Location] {str(content.get('geo_uri')).removeprefix('geo:')}"
    return "" if _attachments(content) and content.get("filename", body) == body else body


def _quote(event: Json) -> str:
    content = event["content"]
    if event["type"] in UNSUPPORTED:
        return f"[{UNSUPPORTED[event['type']]}] {content.get('body', '')}"
    if "body" not in content:
        return "[a message that is gone, or can't be read]"
    labels = [f"[{file.name}]" for file in _attachments(content)]
    return " ".join([*labels, _text(content)]).strip()


def _attachments(content: Json) -> tuple[Attachment, ...]:
    if not (content.get("file") or content.get("url")):
        return ()
    info = content.get("info") or {}
    ref = json.dumps(content.get("file") or {"url": content["url"]})
    name = str(content.get("filename") or content.get("body") or "file")
    return (Attachment(ref, name, str(info.get("mimetype") or ""), int(info.get("size") or 0), VOICE in content),)
