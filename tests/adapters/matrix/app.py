"""The real Synapse and owner in the shape of an emulator, so that the adapter contract runs on them."""

import base64
import re
import secrets

from tests.adapters.matrix import synapse
from tests.adapters.matrix.relay import Relay
from tests.adapters.rig import OWNER
from tests.emulators import events
from tests.emulators.events import Event

CHOICE = re.compile("^(\\d\ufe0f\u20e3|\\d\\d\\.) (.*)$", re.MULTILINE)
NOTHING = "org.example.nothing"  # an event that means nothing to the bot
STOP = "1\ufe0f\u20e3"


class RealMatrix(Relay):
    """Given a hub, it begins as pairing leaves things: the bot has keys, and is invited to an encrypted DM."""

    name = "matrix"
    prefix = "!"
    splits_pastes = False
    lacks = ("silent files",)  # only a notice is quiet, and a file can't be one

    def __init__(self, owner, hub=None):
        super().__init__()
        self.owner = owner
        self.account = synapse.register(f"bot{secrets.token_hex(4)}")
        self.token = self.account["access_token"]
        self.bot_id = self.account["user_id"]
        self.room = None
        self._hub = hub
        self._group = None
        self._strangers_room = None
        owner.listener = self.note

    async def __aenter__(self):
        await super().__aenter__()
        if self._hub:
            from adapters.matrix.service import MatrixConfig, platform

            matrix = platform(self._hub.workspace, MatrixConfig.model_validate(self.config(OWNER)))
            async with matrix.connect():
                await matrix.device.publish()
            self.open_room()
            self.send({}, NOTHING)
        return self

    def config(self, _):
        return {"botToken": self.token, "authorizedUserId": self.owner.id, "apiBaseUrl": self.url}

    def open_room(self, *others, encrypted=True):
        self.room = self.owner("room", [self.bot_id, *others], encrypted)
        return self.room

    def send(self, content, kind="m.room.message", room=None):
        event_id = self.owner("send", room or self.room, kind, content)
        self._clock_offsets[event_id] = events.CLOCK_AHEAD
        self._hidden.add(event_id)
        self._dispatch_message(event_id)
        return event_id

    def _dispatch_message(self, event_id):
        self._hidden.remove(event_id)

    def redeliver(self, event_id):
        self._repeats[self.room].append(synapse.call("GET", f"rooms/{self.room}/event/{event_id}", self.owner("token")))
        self.owner("send", self.room, NOTHING, {})

    def dm(self, user, text, related=None, thread=None, room=None):
        if user != OWNER:
            self._strangers_room = self._strangers_room or synapse.room_of(synapse.stranger(), self.bot_id)
            return synapse.send_plain(synapse.stranger()["access_token"], self._strangers_room, text)
        if thread:
            related = {"rel_type": "m.thread", "event_id": thread}
        content = {"msgtype": "m.text", "body": re.sub("^/", self.prefix, text)}
        return self.send(content | ({"m.relates_to": related} if related else {}), room=room)

    def open_thread(self, user, title, in_group):
        if not self._group:
            stranger = synapse.stranger()
            self._group = self.owner("room", [self.bot_id, stranger["user_id"]], True)
            synapse.call("POST", f"rooms/{self._group}/join", stranger["access_token"])
        return self.dm(user, title, room=self._group)

    def in_group(self, user, text, thread):
        if user == OWNER:
            return self.dm(user, text, thread=thread, room=self._group)
        related = {"m.relates_to": {"rel_type": "m.thread", "event_id": thread}}
        return synapse.send_plain(synapse.stranger()["access_token"], self._group, text, **related)

    def reply(self, user, message_id, text):
        return self.dm(user, text, {"m.in_reply_to": {"event_id": message_id}})

    def edit(self, _, message_id, text):
        content = {"msgtype": "m.text", "body": f"* {text}", "m.new_content": {"msgtype": "m.text", "body": text}}
        self.send(content | {"m.relates_to": {"rel_type": "m.replace", "event_id": message_id}})

    def react(self, message_id, sign):
        related = {"rel_type": "m.annotation", "event_id": message_id, "key": sign}
        return self.send({"m.relates_to": related}, "m.reaction")

    def press(self, user, message_id, sign):
        """Stop by a reaction, and the rest by a reply. A stranger can't get into the DM, so the relay makes one."""
        offer = next(each for each in self.of_kind("send") if each.message_id == message_id)
        if user != OWNER:
            self._senders[self.react(message_id, sign.removesuffix("\ufe0f\u20e3"))] = synapse.stranger()["user_id"]
        elif offer.buttons == {"Stop": STOP}:
            self.react(message_id, sign)
        else:
            related = {"m.in_reply_to": {"event_id": message_id}}
            self.dm(user, re.sub("[^0-9]", "", sign), related, room=offer.raw["room_id"])

    def clear_reactions(self, message_id):
        for each in self.of_kind("reaction"):
            if each.message_id == message_id:
                synapse.call("PUT", f"rooms/{self.room}/redact/{each.raw['event_id']}/1", self.owner("token"))

    def delete_as_bot(self, message_id):
        synapse.call("PUT", f"rooms/{self.room}/redact/{message_id}/1", self.token)

    def document(self, _, name, data, mime="text/plain", text="", fields=None):
        file = self.owner("upload", base64.b64encode(data).decode())
        info = {"mimetype": mime, "size": len(data)}
        content = {"msgtype": "m.file", "body": text or name, "filename": name, "file": file, "info": info}
        return self.send(content | (fields or {}))

    def photo(self, user, data, text=""):
        return self.document(user, "photo.jpg", data, "image/jpeg", text, {"msgtype": "m.image"})

    def voice(self, user, data):
        fields = {"msgtype": "m.audio", "org.matrix.msc3245.voice": {}}
        self.document(user, "voice.ogg", data, "audio/ogg", fields=fields)

    def sticker(self, _):
        return self.send({"body": "wave"}, "m.sticker")

    def note(self, event):
        """What the owner's client has read."""
        if event["sender"] != self.bot_id:
            return
        content = event["content"]
        related = content.get("m.relates_to") or {}
        kind = "send"
        message_id = event["event_id"]
        thread = related["event_id"] if related.get("rel_type") == "m.thread" else 0
        if event["type"] == "m.room.redaction":
            kind = "delete"
            message_id = content.get("redacts") or event["redacts"]
        elif event["type"] == "m.reaction":
            kind = "reaction"
            message_id = related["event_id"]
        elif related.get("rel_type") == "m.replace":
            kind = "edit"
            message_id = related["event_id"]
            content = content["m.new_content"]
        elif content.get("body", "").startswith("Also in this room"):
            kind = "company"
        elif content.get("msgtype") == "m.notice" and "clawmini.keys" not in content:
            kind = "topic"
            thread = message_id
        body = content.get("body", related.get("key", ""))
        shown = {
            "buttons": {label: sign for sign, label in CHOICE.findall(body)},
            "files": {content["filename"]: base64.b64decode(event["data"])} if "data" in event else {},
            "silent": not event["notifies"],
            "thread": thread,
        }
        self.events.append(Event(kind, OWNER, message_id, body.partition(f"\n\n{STOP}")[0], event, **shown))
