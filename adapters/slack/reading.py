"""Turns a Slack message or button press into what its sender meant."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from adapters.core.chat_command import is_chat_command
from adapters.core.messages import DM, Attachment, Received
from adapters.core.platform import Inbox
from adapters.core.prefix import with_slash
from adapters.markdown.runs import spelled_out
from hub.api import Json

PREFIX = "!"
PAIRING_CODE = re.compile(r"pair-[0-9a-f]{16}")
WRITTEN = (None, "file_share", "thread_broadcast", "me_message")  # the other subtypes are news, such as of a join


def id_of(ts: str) -> str:
    """Slack names a message by its time, with six decimals. Without the point, that is a growing number."""
    return ts.replace(".", "")


def ts_of(message_id: str) -> str:
    return f"{message_id[:-6]}.{message_id[-6:]}"


def thread_of(message: Json) -> str:
    """The `ts` of the message that it stands under. That message has a `thread_ts` too."""
    thread = message.get("thread_ts", "")
    return "" if thread == message["ts"] else str(thread)


def place_of(channel: str) -> str:
    """The conversation of what is in no thread. A thread's is `CHANNEL/TS`."""
    return DM if channel.startswith("D") else channel


@dataclass(frozen=True)
class Reader:
    bot_id: str
    inbox: Inbox

    def frame(self, frame: Json) -> Received | None:
        payload = frame.get("payload", {})
        event = payload.get("event", {})
        if payload.get("type") == "block_actions" and "message" in payload:
            return _press(payload)
        if event.get("type") != "message":
            return None
        if event.get("subtype") == "message_changed":
            is_same = event["message"].get("text") == event.get("previous_message", {}).get("text")
            return None if is_same else self.edit(event["channel"], event["message"])  # a link's preview is no edit
        return self.message(event["channel"], event)

    def message(self, channel: str, message: Json) -> Received | None:
        if message.get("bot_id") or message.get("subtype") not in WRITTEN or "user" not in message:
            return None
        typed = _words(message | {"text": message.get("text", "").removeprefix(f"<@{self.bot_id}>")}).strip()
        if PAIRING_CODE.fullmatch(typed.lower()):
            return None
        shared: Json = next((each for each in message.get("attachments", ()) if each.get("is_share")), {})
        files = [*message.get("files", ()), *shared.get("files", ())]
        reacted = (user for reaction in message.get("reactions", ()) for user in reaction.get("users", ()))
        received = Received(
            id=id_of(message["ts"]),
            user_id=message["user"],
            text=with_slash(typed, PREFIX),
            sent_at=time_of(message["ts"]),
            conversation=place_of(channel),
            private=place_of(channel) == DM,
            quoted=_words(shared),
            attachments=tuple(map(_attachment, files)),
            marked=self.bot_id in reacted,
        )
        if shared and not typed:
            author = shared.get("author_name") or "someone"
            received = replace(received, text=received.quoted, quoted="", forwarded_from=author)
        if not (received.text or received.attachments):
            received = replace(received, unsupported="that kind of message")
        return self._in_thread(received, channel, thread_of(message))

    def _in_thread(self, received: Received, channel: str, thread: str) -> Received:
        """A thread is Slack's only way to reply. It is a conversation of its own once it has been given a chat."""
        if not thread:
            return received
        conversation = f"{channel}/{thread}"
        if conversation in self.inbox.conversations or is_chat_command(received):
            return replace(received, conversation=conversation)
        return replace(received, replies_to=id_of(thread))

    def edit(self, channel: str, message: Json) -> Received | None:
        received = self.message(channel, message) if "edited" in message else None
        if not received:
            return None
        edited = message["edited"]["ts"]
        revision = f"{edited}-{zlib.crc32(received.text.encode(errors='replace'))}"
        return replace(received, kind="edit", revision=revision, sent_at=time_of(edited))

    def under(self, received: Received, parent: Json) -> Received:
        """With what the first message of its thread adds: a title for a new chat, or the text that it replies to."""
        if not received.replies_to:
            return replace(received, title=_words(parent))
        files = parent.get("files", ())
        quoted = " ".join([*(f"[{_attachment(file).name}]" for file in files), _words(parent)]).strip()
        if files and parent.get("user") == self.bot_id:  # sending a file gives only the file's id
            received = replace(received, replies_to=files[0]["id"])
        return replace(received, quoted=received.quoted or quoted, quoted_attachments=tuple(map(_attachment, files)))


def _press(payload: Json) -> Received:
    action = payload["actions"][0]
    channel = payload["channel"]["id"]
    thread = thread_of(payload["message"])
    return Received(
        id=f"press-{action['action_ts']}",
        user_id=payload["user"]["id"],
        text=action.get("value", ""),
        sent_at=time_of(action["action_ts"]),
        conversation=f"{channel}/{thread}" if thread else place_of(channel),
        private=place_of(channel) == DM,
        kind="action",
    )


def time_of(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


def _words(message: Json) -> str:
    """Its text as it was typed: Slack wraps links and mentions in `<…>`, and writes an emoji by its name."""
    text = re.sub(r"<([^<>|]*)(?:\|([^<>]*))?>", _unwrapped, message.get("text") or "")
    for emoji in _emoji(message.get("blocks", ())):
        tone = f":skin-tone-{emoji['skin_tone']}:" if "skin_tone" in emoji else ""
        character = "".join(chr(int(point, 16)) for point in emoji["unicode"].split("-"))
        text = text.replace(f":{emoji['name']}:{tone}", character, 1)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _unwrapped(match: re.Match[str]) -> str:
    target = match[1]
    label = match[2]
    if target.startswith(("@", "#", "!")):
        return target[0].replace("!", "@") + (label or target[1:]).removeprefix("@")
    if label and target in (f"http://{label}", f"tel:{label}"):  # Slack's own doing, to a word such as `main.py`
        return label
    return spelled_out(label or target, target)


def _emoji(elements: list[Json]) -> Iterator[Json]:
    for element in elements:
        if element.get("type") == "emoji" and element.get("unicode"):
            yield element
        yield from _emoji(element.get("elements", []))


def _attachment(file: Json) -> Attachment:
    mime = file.get("mimetype", "")
    is_voice = file.get("subtype") == "slack_audio"
    if is_voice:  # some apps label a recording as video
        mime = mime.replace("video/", "audio/")
    return Attachment(file["id"], file.get("name") or "file", mime, file.get("size", 0), is_voice)
