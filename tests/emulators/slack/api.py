"""The Web API's methods, each under its own name with `_` for `.`."""

import itertools
import json
import re

from tests.emulators.events import Event, service_time
from tests.emulators.slack.blocks import ApiError, require, shown
from tests.emulators.slack.server import Server

BOT = "UBOT"
GENERAL = 1  # the one channel, as a test names it


def number(ts):
    return int(ts.replace(".", ""))


def stamp(message_id):
    return f"{message_id // 10**6}.{message_id % 10**6:06}"


def is_reply(message):
    return message.get("thread_ts", message["ts"]) != message["ts"]


class Api(Server):
    def __init__(self):
        super().__init__()
        self.page_size = 999
        self.limits_every_second_read = False
        self.messages = {}  # by `ts`, oldest first
        self.file_objects = {}
        self._last = 0
        self._reads = itertools.count()

    def auth_test(self, _):
        return {"team": "Acme", "team_id": "T1", "user": "clawmini", "user_id": BOT, "bot_id": "B1"}

    def conversations_open(self, arguments):
        self._require_scope("im:write")
        require(re.fullmatch(r"U\d+", arguments["users"]), "user_not_found")
        return {"channel": {"id": f"D{arguments['users'][1:]}"}}

    def conversations_history(self, arguments):
        """Newest first, and without what is in threads."""
        found = [each for each in self._in_range(arguments) if not is_reply(each)]
        if self._sockets:
            self.ready.set()
        return self._page(found[::-1], arguments)

    def conversations_replies(self, arguments):
        """Oldest first, after the thread's first message. A bot may read only the threads of DMs."""
        require(arguments["channel"].startswith("D"), "missing_scope")
        parent = self._message(arguments["channel"], arguments["ts"], "thread_not_found")
        found = [each for each in self._in_range(arguments) if is_reply(each) and each["thread_ts"] == parent["ts"]]
        return self._page([parent, *found], arguments)

    def chat_postMessage(self, arguments):
        text, buttons = self._content(arguments, 40000)
        content = {"text": arguments["text"], "blocks": json.loads(arguments["blocks"])}
        self._require_room(arguments["channel"], 10, 10)  # one a second, and short bursts
        message = self._post_as_bot(arguments["channel"], arguments.get("thread_ts"), content)
        self._record("send", message, text, arguments, buttons=buttons)
        return {"channel": message["channel"], "ts": message["ts"]}

    def chat_update(self, arguments):
        message = self._message(arguments["channel"], arguments["ts"])
        require(message["user"] == BOT, "cant_update_message")
        text, buttons = self._content(arguments, 4000)
        self._change(message, text=arguments["text"], blocks=json.loads(arguments["blocks"]))
        self._record("edit", message, text, arguments, buttons=buttons)
        return {"ts": message["ts"]}

    def chat_delete(self, arguments):
        message = self._message(arguments["channel"], arguments["ts"])
        require(message["user"] == BOT, "cant_delete_message")
        del self.messages[message["ts"]]
        self._record("delete", message, "", arguments)
        self._event(message["channel"], subtype="message_deleted", ts=self._now(), deleted_ts=message["ts"])
        return {}

    def reactions_add(self, arguments):
        self._require_scope("reactions:write")
        message = self._message(arguments["channel"], arguments["timestamp"])
        require(re.fullmatch(r"[a-z0-9_+-]+", arguments["name"]), "invalid_name")
        reaction = {"name": arguments["name"], "users": [BOT], "count": 1}
        require(reaction not in message.setdefault("reactions", []), "already_reacted")
        message["reactions"].append(reaction)
        self._record("reaction", message, arguments["name"], arguments)
        return {}

    def files_info(self, arguments):
        self._require_scope("files:read")
        require(arguments["file"] in self.file_objects, "file_not_found")
        return {"file": self.file_objects[arguments["file"]]}

    def files_getUploadURLExternal(self, arguments):
        self._require_scope("files:write")
        require(int(arguments["length"]) > 0, "missing_argument")
        file = self._new_file(arguments["filename"], int(arguments["length"]))
        return {"file_id": file["id"], "upload_url": f"{self.url}/upload/{file['id']}"}

    def files_completeUploadExternal(self, arguments):
        [file] = [self.file_objects[each["id"]] for each in json.loads(arguments["files"])]
        require(len(self._files.get(file["id"], b"")) == file["size"], "file_not_found")
        content = {"text": arguments.get("initial_comment", ""), "files": [file], "subtype": "file_share"}
        message = self._post_as_bot(arguments["channel_id"], arguments.get("thread_ts"), content)
        self._record("send", message, content["text"], arguments, files={file["name"]: self._files[file["id"]]})
        return {"files": [{"id": file["id"], "title": file["name"]}]}

    def _require_scope(self, scope):
        require(scope in self.scopes, "missing_scope")

    def _content(self, arguments, longest_text):
        self._require_scope("chat:write")
        require(len(arguments["text"]) <= longest_text, "msg_too_long")
        return shown(json.loads(arguments["blocks"]))

    def _message(self, channel, ts, error="message_not_found"):
        require(ts in self.messages and self.messages[ts]["channel"] == channel, error)
        return self.messages[ts]

    def _in_range(self, arguments):
        self._require_scope("im:history" if arguments["channel"].startswith("D") else "channels:history")
        if self.limits_every_second_read and next(self._reads) % 2:
            raise ApiError("ratelimited", 429, retry_after=1)
        slack = arguments.get("inclusive") in ("true", "1")
        oldest = number(arguments.get("oldest", "0")) - slack
        latest = number(arguments.get("latest", self._now())) + slack
        here = (each for each in self.messages.values() if each["channel"] == arguments["channel"])
        return [each for each in here if oldest < number(each["ts"]) < latest]

    def _page(self, messages, arguments):
        """In history, a message does not name its channel."""
        order = [each["ts"] for each in messages]
        start = order.index(arguments["cursor"]) if "cursor" in arguments else 0
        require(int(arguments.get("limit", 100)) < 1000, "invalid_limit")
        end = start + min(int(arguments.get("limit", 100)), self.page_size)
        page = [{key: value for key, value in each.items() if key != "channel"} for each in messages[start:end]]
        more = {"response_metadata": {"next_cursor": order[end]}} if order[end:] else {}
        return {"messages": page, "has_more": bool(more)} | more

    def _new_file(self, name, size, **fields):
        file_id = f"F{len(self.file_objects) + 1}"
        address = f"{self.url}/files/{file_id}"
        self.file_objects[file_id] = {"id": file_id, "name": name, "size": size, "url_private_download": address}
        self.file_objects[file_id] |= fields
        return self.file_objects[file_id]

    def _now(self):
        self._last = max(self._last + 1, int(service_time() * 10**6))
        return stamp(self._last)

    def _post_as_bot(self, channel, thread, content):
        require(re.fullmatch(rf"D\d+|C{GENERAL}", channel), "channel_not_found")
        return self._post(channel, thread, {"user": BOT, "bot_id": "B1"} | content)

    def _post(self, channel, thread, content):
        message = {"type": "message", "channel": channel, "ts": self._now()} | content
        if thread:
            parent = self._message(channel, thread, "thread_not_found")
            parent |= {"thread_ts": thread, "latest_reply": message["ts"]}
            message["thread_ts"] = thread
        self.messages[message["ts"]] = message
        self._dispatch_message(message)
        return message

    def _change(self, message, is_edit=True, **fields):
        before = dict(message)
        message |= fields
        if is_edit:
            message["edited"] = {"user": message["user"], "ts": f"{int(service_time())}.000000"}
        changed = {"message": dict(message), "previous_message": before}
        self._event(message["channel"], subtype="message_changed", ts=self._now(), **changed)

    def _dispatch_message(self, message):
        """The bot's own messages come back to it too."""
        self._event(**message)

    def _event(self, channel, **fields):
        event = {"type": "message", "channel": channel, "channel_type": "im" if channel[0] == "D" else "channel"}
        self._push("events_api", {"type": "event_callback", "event": event | fields})

    def _record(self, kind, message, text, arguments, **extra):
        in_dm = message["channel"].startswith("D")
        thread = 0 if in_dm else GENERAL
        if is_reply(message):
            thread = number(message["thread_ts"])
        user_id = int(message["channel"][1:]) if in_dm else 0
        self.events.append(Event(kind, user_id, number(message["ts"]), text, arguments, thread=thread, **extra))
