"""The methods that a bot calls, with the refusals that the real service makes."""

import itertools
import math
import re

from tests.emulators.events import Event, service_time
from tests.emulators.telegram.errors import ApiError, flood, require
from tests.emulators.telegram.markup import render, with_automatic_links
from tests.emulators.telegram.server import Server

BOT = {"id": 123456, "is_bot": True, "first_name": "Hub", "username": "fake_hub_bot", "has_topics_enabled": True}
REACTIONS = "❤👍👎🔥🥰👏😁🤔🤯😱🤬😢🎉🤩🤮💩🙏👌🕊🤡🥱🥴😍🐳🌚🌭💯🤣⚡🍌🏆💔🤨😐🍓🍾💋🖕😈😴😭🤓👻👀🎃🙈😇😨🤝✍🤗🫡"
REACTIONS += "🎅🎄☃💅🤪🗿🆒💘🙉🦄😘💊🙊😎👾🤷😡"
JOINED_REACTIONS = ("❤\u200d🔥", "👨\u200d💻", "🤷\u200d♂", "🤷\u200d♀")
HARMLESS = "setmydescription setmyshortdescription setchatmenubutton pinchatmessage unpinchatmessage"
IN_CHAT = "getchat|createforumtopic|deletemessage|setmessagereaction|editmessage(text|replymarkup)"
IN_CHAT += "|send(chataction|(rich)?message(draft)?|document|voice|audio|photo)"


def buttons_of(source):
    rows = source.get("reply_markup", {}).get("inline_keyboard", [])
    buttons = [button for row in rows for button in row]
    require(len(buttons) <= 100 and all(len(row) <= 8 for row in rows), "reply markup is too long")
    for button in buttons:
        require(button.keys() - {"text", "style"}, "text buttons are unallowed in the inline keyboard")
        require(1 <= len(button.get("callback_data", "-").encode()) <= 64, "BUTTON_DATA_INVALID")
    return {button["text"]: button["callback_data"] for button in buttons if "callback_data" in button}


def keyboard_of(p):
    return {"reply_markup": p["reply_markup"] if p.get("reply_markup", {}).get("inline_keyboard") else None}


def scope_of(p):
    scope = p.get("scope", {})
    return int(scope.get("chat_id", 0)), int(scope.get("user_id", 0))


def flag(value):
    return str(value).lower() in ("true", "1")


class BotApi(Server):
    """The bot may write only to `users` and those who wrote first."""

    def __init__(self, token="123456:fake-telegram-token", users=()):
        super().__init__(token)
        self.users, self.blocked = set(users), set()
        self.menus = {}  # (chat id, user id) -> commands, with 0 for everyone
        self.users_create_topics = False  # the app then opens a topic for each message typed in the main view
        self.reactions_wait = 0  # seconds that the next reaction is told to wait
        self.topics = {}  # thread id -> the message that opened it
        self._ids = itertools.count(1)
        self._messages = {}
        self._queries = {}

    def call(self, method, p):
        match method:
            case "getme":
                setting = {"allows_users_to_create_topics": self.users_create_topics}
                return BOT | setting | {"id": int(self.token.partition(":")[0])}
            case "getwebhookinfo":
                return {"url": "", "has_custom_certificate": False, "pending_update_count": len(self.pending)}
            case "deletewebhook":
                self.pending = [] if flag(p.get("drop_pending_updates")) else self.pending
            case "getmycommands":
                return self.menus.get(scope_of(p), [])
            case "deletemycommands":
                self.menus.pop(scope_of(p), None)
            case "setmycommands":
                names = [c["command"] for c in p["commands"]]
                require(len(names) <= 100, "BOT_COMMANDS_TOO_MUCH")
                require(all(re.fullmatch("[a-z0-9_]{1,32}", name) for name in names), "BOT_COMMAND_INVALID")
                require(all(1 <= len(c["description"]) <= 256 for c in p["commands"]), "invalid command description")
                require(scope_of(p)[0] in {0, *self.users}, "chat not found")
                self.menus[scope_of(p)] = p["commands"]
            case "getfile":
                require((size := len(self._files[p["file_id"]])) <= 20 << 20, "file is too big")
                return dict.fromkeys(("file_id", "file_unique_id", "file_path"), p["file_id"]) | {"file_size": size}
            case "answercallbackquery":
                user_id = self._queries.pop(p["callback_query_id"], 0)
                require(user_id, "query is too old and response timeout expired or query ID is invalid")
                require(len(p.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
                self.events.append(Event("answer", user_id, 0, p.get("text", ""), p))
            case _ if method not in HARMLESS.split():
                return self._in_chat(method, p)
        return True

    def _store(self, chat_id, author, body, thread=0):
        number, chat = next(self._ids), {"id": chat_id, "type": "private", "first_name": f"User{chat_id}"}
        if chat_id < 0:
            chat = {"id": chat_id, "type": "supergroup", "title": "Group"}
        message = {"message_id": number, "date": int(service_time()), "chat": chat, "from": author}
        if thread:  # in a topic, whatever replies to nothing else replies to the topic's first message
            message |= {"message_thread_id": thread, "is_topic_message": True, "reply_to_message": self.topics[thread]}
        self._messages[number] = message | body
        return self._messages[number]

    def _upload(self, data):
        self._files[file_id := f"file{next(self._ids)}"] = data
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(data)}

    def _find(self, chat_id, p, verb):
        message = self._messages.get(int(p["message_id"]), {})
        require(message and message["chat"]["id"] == chat_id, f"message to {verb} not found")
        return message

    def _in_chat(self, method, p):
        if not re.fullmatch(IN_CHAT, method):
            raise ApiError(404, "Not Found")
        require((chat_id := int(p["chat_id"])) in self.users, "chat not found")
        if method == "getchat":
            gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")
            chat = {"id": chat_id, "type": "private", "accent_color_id": 0, "max_reaction_count": 11}
            return chat | {"accepted_gift_types": dict.fromkeys(gifts, True)}
        if chat_id in self.blocked:
            raise ApiError(403, "Forbidden: bot was blocked by the user")
        self._count(method, chat_id)
        thread = int(p.get("message_thread_id", 0))
        require(not thread or thread in self.topics, "message thread not found")
        if method == "createforumtopic":
            require(1 <= len(p["name"]) <= 128, "TOPIC_TITLE_EMPTY")
            topic = {"name": p["name"], "icon_color": 0}
            opening = self._store(chat_id, BOT, {"forum_topic_created": topic, "is_topic_message": True})
            self.topics[thread := opening["message_id"]] = opening
            self.events.append(Event("topic", chat_id, 0, p["name"], p, thread=thread))
            return topic | {"message_thread_id": thread}
        if method == "sendchataction":
            self.events.append(Event("typing", chat_id, 0, p["action"], p, thread=thread))
        elif method.endswith("draft"):
            require(int(p["draft_id"]), "draft_id must be non-zero")
            self.events.append(Event("draft", chat_id, int(p["draft_id"]), render(p, "text")[0], p, thread=thread))
        elif method.startswith("send"):
            return self._send(method.removeprefix("send"), chat_id, thread, p)
        elif method == "deletemessage":
            del self._messages[number := self._find(chat_id, p, "delete")["message_id"]]
            self.events.append(Event("delete", chat_id, number, "", p))
        elif method == "setmessagereaction":
            if seconds := self.reactions_wait:
                self.reactions_wait = 0
                raise flood(seconds)
            emoji = "".join(reaction["emoji"] for reaction in p.get("reaction", [])).replace("\ufe0f", "")
            require(emoji in ("", *REACTIONS, *JOINED_REACTIONS), "REACTION_INVALID")
            message = self._find(chat_id, p, "react")
            self.events.append(Event("reaction", chat_id, message["message_id"], emoji, p))
            # The real service may report a message's first reaction as an edit.
            self.push("edited_message", {"edit_date": int(service_time())} | message)
        else:
            return self._edit(method, chat_id, p)
        return True

    def _count(self, method, chat_id):
        """A chat's topics share its limits. They are not published, so these are the strictest that are reported."""
        limits = [(("any", chat_id), 30, 30), ("all chats", 30, 1)]  # one a second, after a burst
        if method.startswith("edit") or (chat_id < 0 and re.match("send(?!chataction)", method)):
            limits.append((("written", chat_id), 20, 60))
        if wait := self.limits.take(*limits):
            raise flood(math.ceil(wait))

    def _send(self, media, chat_id, thread, p):
        key = "text" if media.endswith("message") else "caption"
        (text, entities), buttons, files = render(p, key), buttons_of(p), {}
        entities = with_automatic_links(text, entities)
        require(text or key == "caption", "message text is empty")
        if (reply := p.get("reply_parameters")) and not reply.get("allow_sending_without_reply"):
            self._find(chat_id, reply, "be replied")
        body = {key: text, "entities" if key == "text" else "caption_entities": entities} | keyboard_of(p)
        if key == "caption":
            part = p[str(p[media]).removeprefix("attach://")] if str(p[media]).startswith("attach://") else p[media]
            name, data = (part, self._files[part]) if isinstance(part, str) else (part.filename, part.file.read())
            require(data, "file must be non-empty")
            require(media != "photo" or len(data) <= 10 << 20, "file is too big for a photo")
            files[name], info = data, self._upload(data) | {"file_name": name}
            body[media] = [info | {"width": 1, "height": 1}] if media == "photo" else info | {"duration": 1}
        message = self._store(chat_id, BOT, {k: v for k, v in body.items() if v}, thread)
        silent = flag(p.get("disable_notification"))
        self.events.append(
            Event("send", chat_id, message["message_id"], text, p, buttons, files, entities, thread, silent)
        )
        return message

    def _edit(self, method, chat_id, p):
        old = self._find(chat_id, p, "edit")
        require(old["from"] is BOT, "message can't be edited")
        text, entities = old.get("text", ""), old.get("entities", [])
        if method == "editmessagetext":
            require(text, "there is no text in the message to edit")
            text, entities = render(p, "text")
            entities = with_automatic_links(text, entities)
            require(text, "message text is empty")
        changed = old | {"text": text, "entities": entities} | keyboard_of(p)  # no keyboard given: it is removed
        new, buttons = {k: v for k, v in changed.items() if v}, buttons_of(p)
        require(new != old, "message is not modified: specified new message content and reply markup are the same")
        self._messages[old["message_id"]] = new = new | {"edit_date": int(service_time())}
        self.events.append(Event("edit", chat_id, old["message_id"], text, p, buttons, entities=entities))
        return new
