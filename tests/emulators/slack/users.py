"""What people do in the Slack app."""

import html
import re

from tests.emulators.slack.api import GENERAL, Api, number, stamp

EMOJI = {"🦀": "crab", "🚀": "rocket"}


class FakeSlack(Api):
    """Each method that makes a message returns its id. With no socket, a message is only in history."""

    name = "slack"
    prefix = "!"
    lacks = ("silence", "typing")

    def config(self, owner_id):
        tokens = {"botToken": self.token, "appToken": self.app_token}
        return tokens | {"authorizedUserId": f"U{owner_id}", "apiBaseUrl": f"{self.url}/api"}

    def dm(self, user_id, text="", *, thread=0, **extra):
        """The user writes, in their DM or a thread. Slack would keep a leading `/`, so they type `!` for it."""
        content = {"user": f"U{user_id}"} | _encoded(re.sub("^/", self.prefix, text)) | extra
        if thread in (0, GENERAL):
            return number(self._post(f"C{GENERAL}" if thread else f"D{user_id}", None, content)["ts"])
        parent = self.messages[stamp(thread)]
        return number(self._post(parent["channel"], parent.get("thread_ts", parent["ts"]), content)["ts"])

    def in_group(self, user_id, text, thread=0):
        return self.dm(user_id, text, thread=thread or GENERAL)

    def open_thread(self, user_id, title, in_group=True):
        """Any message can have a thread."""
        return self.dm(user_id, title, thread=GENERAL if in_group else 0)

    def reply(self, user_id, message_id, text):
        return self.dm(user_id, text, thread=message_id)

    def document(self, user_id, name, data, mime="text/plain", text="", **fields):
        file = self._new_file(name, len(data), mimetype=mime, **fields)
        self._files[file["id"]] = data
        return self.dm(user_id, text, subtype="file_share", files=[file])

    def photo(self, user_id, data, text=""):
        return self.document(user_id, "image.jpg", data, "image/jpeg", text)

    def voice(self, user_id, data):
        return self.document(user_id, "audio_message.m4a", data, "audio/mp4", subtype="slack_audio")

    def forward(self, user_id, text, comment=""):
        shared = {"is_share": True, "is_msg_unfurl": True, "author_name": "Kim", "text": _encoded(text)["text"]}
        return self.dm(user_id, comment, attachments=[shared])

    def edit(self, user_id, message_id, text):
        message = self.messages[stamp(message_id)]
        assert message["user"] == f"U{user_id}"
        self._change(message, **_encoded(text))

    def unfurl(self, message_id):
        """Slack adds a link's preview to a message: a change, but no edit."""
        self._change(self.messages[stamp(message_id)], is_edit=False, attachments=[{"title": "A preview"}])

    def clear_reactions(self, message_id):
        self.messages[stamp(message_id)].pop("reactions")

    def redeliver(self, message_id):
        self._dispatch_message(self.messages[stamp(message_id)])

    def press(self, user_id, message_id, data):
        message = self.messages[stamp(message_id)]
        action = {"type": "button", "value": data, "action_ts": self._now()}
        payload = {"type": "block_actions", "user": {"id": f"U{user_id}"}, "channel": {"id": message["channel"]}}
        self._push("interactive", payload | {"message": dict(message), "actions": [action]})


def _encoded(typed):
    """Slack escapes three characters, wraps what looks like an address, and names emoji."""
    text = html.escape(typed, quote=False)
    text = re.sub(r"https?://\S+|\b\w+\.(?:py|md)\b", _linked, text)
    used = [each for each in typed if each in EMOJI]
    for character in set(used):
        text = text.replace(character, f":{EMOJI[character]}:")
    elements = [{"type": "emoji", "name": EMOJI[each], "unicode": f"{ord(each):x}"} for each in used]
    section = {"type": "rich_text_section", "elements": elements}
    return {"text": text, "blocks": [{"type": "rich_text", "elements": [section]}]}


def _linked(match):
    return f"<{match[0]}>" if "://" in match[0] else f"<http://{match[0]}|{match[0]}>"
