"""Decides what is heard, and stores it as the message that the owner meant."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from adapters.core import buttons, choices
from adapters.core.chat_command import is_chat_command
from adapters.core.errors import Refused
from adapters.core.incoming import history, quotes
from adapters.core.incoming.answerable import Answerable
from adapters.core.incoming.downloads import Downloads
from adapters.core.link import Link
from adapters.core.messages import DM, MenuItem, Outgoing, Received
from adapters.core.prefix import with_prefix
from adapters.core.receipts import Receipt
from adapters.core.routing import PRESSED
from adapters.core.strangers import Strangers
from adapters.markdown import render
from hub.api import (
    Button,
    Chat,
    ClawError,
    Command,
    Json,
    Message,
    Notice,
    OverLimit,
    StorageError,
    redact,
    split_command,
)

log = logging.getLogger(__name__)

RECEIPT_SECONDS = 1  # the wait for the service to confirm a request that is being sent
PASTE_HOLD_MS = 2500  # the parts of a split paste are sent one by one, over a phone's connection
ALBUM_HOLD_MS = 1500
TEXTS_KEPT = 5000  # well past the backlog that a chat takes, whose reactions come only after it


class Intake:
    def __init__(self, link: Link, downloads: Downloads) -> None:
        self._link = link
        self._hub = link.hub
        self._downloads = downloads
        self.answerable = Answerable(link.hub, link.store.state)
        self._strangers = Strangers(link.name)
        self._texts: dict[str, int] = {}  # a hash of each recent message's latest text

    def hears(self, received: Received) -> bool:
        is_open = received.private or self._link.conversations.chat_of(received.conversation) is not None
        if received.user_id != self._link.config.authorized_user_id:
            if is_open:
                self._strangers.turned_away(received.user_id)
            return False
        return is_open or _is_press(received) or is_chat_command(received)

    async def store(self, received: Received) -> bool:
        """True if it was news to the hub. After a StorageError, it can be called again."""
        try:
            return await self._store(received)
        except StorageError:
            raise
        except ClawError as error:  # one chat's files are broken, which must not stop the other chats
            await self._tell_directly(received, f"That was not taken in. {error}\n\n`/chat NAME` goes to another chat.")
            return False

    def chat_stopped_by(self, received: Received) -> Chat | None:
        """None unless it is the owner's /stop or Stop button, and new."""
        if received.user_id != self._link.config.authorized_user_id or self.is_stored(received):
            return None
        if _is_press(received):
            chat_id = buttons.chat_stopped_by(self._link, received.text)
        else:
            command = self._command_in(received)
            if not (command and command.stops and self.hears(received)):
                return None
            chat_id = self._link.conversations.chat_of(received.conversation) or self._chat_for_stray(command)
        return self._hub.chats.get(chat_id or "")

    async def sift(self, received: Sequence[Received]) -> list[Received]:
        sifted = history.sift([each for each in received if self.hears(each)], self.is_stored)
        doubtful = [each for each in sifted.doubtful if each.text or each.attachments]
        if doubtful:
            await self._hub.supervisor.until_stored(lambda: self._ask_about(doubtful))
        return sifted.new

    async def _ask_about(self, doubtful: list[Received]) -> None:
        question = history.question_about(doubtful)
        await self._tell(await self._chat_for(doubtful[-1]), doubtful[-1], question.text, *question.buttons)

    def is_stored(self, received: Received) -> bool:
        return self._hub.has_seen(self._key(received))

    def _command_in(self, received: Received) -> Command | None:
        """The command that it calls, if that is one that skips the queue."""
        if received.forwarded_from or received.kind == "edit":
            return None
        return self._hub.commands.immediate(split_command(received.text)[0])

    async def _store(self, received: Received) -> bool:
        if _is_press(received):
            return await self._store_press(received)
        key = self._key(received)
        text_hash = hash(received.text)
        if received.kind == "edit" and self._texts.get(key) == text_hash:
            return False  # services report a reaction, the bot's own too, or a link's preview as an edit
        is_news = await self._store_written(await self._chat_for(received), received)
        self._texts[key] = text_hash
        if len(self._texts) > TEXTS_KEPT:
            del self._texts[next(iter(self._texts))]
        return is_news

    async def _store_written(self, chat: Chat, received: Received) -> bool:
        try:
            if received.kind == "edit":
                return await self._store_edit(chat, received)
            if received.unsupported:
                text = f"The agent can't be given {received.unsupported}. Send text, a photo, a file or a voice note."
                await self._tell(chat, received, text)
            if received.text or received.attachments:
                return await self._submit(chat, received)
        except OverLimit as refusal:
            await self._tell(chat, received, str(refusal))
        return False

    async def _chat_for(self, received: Received) -> Chat:
        conversations = self._link.conversations
        if received.replies_to:
            replied_to = await asyncio.to_thread(self._chat_replied_to, list(self._hub.chats.values()), received)
            if replied_to:
                return replied_to
        chat_id = conversations.chat_of(received.conversation)
        command = self._command_in(received)
        if not chat_id and received.private and not (command or _is_press(received)):
            chat_id = await conversations.map_fresh(received.conversation, received.title)
        try:
            return self._hub.chat(chat_id or self._chat_for_stray(command))
        except ClawError:
            if not self._is_switch(received):
                raise
            return self._hub.chat(await conversations.readable_chat())  # or there would be no way out of a broken one

    def _chat_replied_to(self, chats: list[Chat], received: Received) -> Chat | None:
        for chat in chats:
            if receipt := self._receipt_replied_to(chat, received):
                return chat if receipt.takes_replies else None
        return None

    def _receipt_replied_to(self, chat: Chat, received: Received) -> Receipt | None:
        bot_id = self._link.store.state.bot_id
        return self._link.receipts.of_message(chat, bot_id, received.conversation, received.replies_to)

    async def _replies_to_request(self, chat: Chat, received: Received, request_ids: Sequence[str]) -> bool:
        """To any piece of one of them, such as the file that holds a long one."""
        bot_id = self._link.store.state.bot_id
        for request_id in request_ids:
            request = await asyncio.to_thread(self._link.receipts.of_request, chat, bot_id, request_id)
            replied_to = await asyncio.to_thread(self._receipt_replied_to, chat, received)
            if request and replied_to and request.record == replied_to.record:
                return True
        return False

    def _chat_for_stray(self, command: Command | None) -> str:
        """For a command in a topic that has no chat: an app may open a topic for every message that is typed."""
        conversations = self._link.conversations
        running = [
            (turn.began, chat.id)
            for chat in self._hub.chats.values()
            if (turn := chat.turn) and conversations.destination(chat.id, turn.reply_to)
        ]
        if running and command and command.urgent:
            return max(running)[1]
        return self._link.store.state.conversations[DM]

    def _is_switch(self, received: Received) -> bool:
        command = self._command_in(received)
        return command is not None and command.switches

    async def _store_press(self, received: Received) -> bool:
        found = await buttons.pressed(self._link, received.text)
        if not found:
            await self._tell(await self._chat_for(received), received, "That button is out of date.")
            return False
        chat, command = found
        try:
            return await self._submit(chat, replace(received, text=command), pressed=True)
        except OverLimit as refusal:
            await self._tell(chat, received, str(refusal))
            return False

    async def _submit(self, chat: Chat, received: Received, pressed: bool = False) -> bool:
        key = self._key(received)
        stored = None
        if not (self._hub.has_seen(key) or self._hub.has_seen(self._notice_key(received, "refused"))):
            incoming = await self._as_message(chat, received, pressed)
            stored = await chat.submit(incoming)
            self._downloads.begin(chat, incoming)
            self._link.store.state.unread.discard(chat.id)
        # What follows a switch belongs to the new chat, so nothing more is taken in until the switch is made.
        while self._is_switch(received) and self._is_command_due(chat, key):
            await chat.changed.wait()
        return stored is not None

    def _is_command_due(self, chat: Chat, key: str) -> bool:
        due = (each.command for each in chat.pending if each.message.key == key and not each.has_stepped_aside)
        return not chat.log.closed and any(map(self._hub.commands.immediate, due))

    async def _as_message(self, chat: Chat, received: Received, pressed: bool) -> Message:
        hold_ms, more = await self._hold(received)
        limits = (await self._link.connection.platform()).limits
        live = not (pressed or received.forwarded_from)
        self.answerable.note_time(received)
        if live and self.answerable.is_one_on_its_way(chat.id):  # an answer can overtake the service's receipt
            await self._link.request_shown.wait(RECEIPT_SECONDS)
        extra: Json = {PRESSED: True} if pressed else {}
        if received.title and is_chat_command(received):
            extra["title"] = received.title
        incoming = Message(
            received.text if received.forwarded_from else self._by_real_name(chat, received.text),
            key=self._key(received),
            typed=not received.forwarded_from,
            reply_to=self._link.conversations.address(received.conversation),
            live=live,
            answerable=self.answerable.requests(received, chat.id, limits) if live else (),
            hold_ms=hold_ms,
            more=more,
            sent_at=(received.sent_at - self._link.connection.clock.ahead).timestamp(),
            quoted=await self._whole_quote(received),
            forwarded_from=received.forwarded_from,
            extra=extra,
        )
        if not (limits.has_buttons or received.attachments):
            showing = [self._hub.requests.open[each] for each in incoming.answerable]
            incoming = replace(incoming, text=choices.typed_choice(incoming.text, showing) or incoming.text)
        if received.quoted_attachments and await self._replies_to_request(chat, received, incoming.answerable):
            received = replace(received, quoted_attachments=())  # a message with files answers no request
        return await self._downloads.attached(chat, incoming, received)

    async def _whole_quote(self, received: Received) -> str:
        if not received.cut_quote_at:
            return received.quoted
        logs = [chat.log.path for chat in self._hub.chats.values() if chat.id in self._link.store.state.cursors]
        sent_at = received.cut_quote_at - self._link.connection.clock.ahead
        return await asyncio.to_thread(quotes.whole_text, logs, received.quoted, sent_at.timestamp())

    def _by_real_name(self, chat: Chat, text: str) -> str:
        """A menu may list `/code-review` as `/code_review`."""
        name, _ = split_command(text)
        if "_" in name and not self._hub.commands.knows(chat.id, name):
            for command in self._hub.commands.menu(chat.id):
                if MenuItem(command.name, "").plain_name == name:
                    return text.replace(name, command.name, 1)
        return text

    async def _hold(self, received: Received) -> tuple[int, bool]:
        """How long to wait for the next message, and whether one is likely."""
        debounce_ms = self._link.config.debounce_ms
        limits = (await self._link.connection.platform()).limits
        if received.kind == "action":
            return 0, False
        if received.album:
            return max(debounce_ms, ALBUM_HOLD_MS), True
        if debounce_ms and len(received.text.encode("utf-16-le", "replace")) // 2 >= limits.split_length:
            return max(debounce_ms, PASTE_HOLD_MS), True
        return debounce_ms, bool(debounce_ms and received.forwarded_from)  # forwards often come several at a time

    async def _store_edit(self, chat: Chat, received: Received) -> bool:
        key = self._key(received)
        followed = self._hub.chats.values()
        home = next((each for each in followed if any(one.message.key == key for one in each.pending)), chat)
        outcome = await home.amend(key, self._by_real_name(home, received.text))
        if outcome in ("started", "unknown"):
            text = "That message had already been taken up, so your edit was not run."
            await self._tell(home, received, text, Button("Run the new text", received.text))
        return outcome == "amended"

    async def _tell(self, chat: Chat, received: Received, text: str, *offered: Button) -> None:
        notice = Notice(
            text,
            reply_to=self._link.conversations.address(received.conversation),
            key=self._notice_key(received, received.revision or received.unsupported or "refused"),
            buttons=offered,
            about="" if received.kind == "action" else received.id,
            silent=received.kind == "action",
        )
        await chat.notify(notice)

    async def _tell_directly(self, received: Received, text: str) -> None:
        """For when there is no log to put it in."""
        log.warning("%s: %s", self._link.name, text)
        platform = await self._link.connection.platform()
        text = with_prefix(text, platform.limits.command_prefix, self._hub, self._link.config.chat_id)
        message = Outgoing(render(redact(text), platform.dialect).pieces[0])
        with suppress(Refused):  # after any other failure, the service delivers the message again
            await platform.send(received.conversation, message)

    def _key(self, received: Received) -> str:
        return self._link.key_of(received.conversation, received.id)

    def _notice_key(self, received: Received, topic: str) -> str:
        """From a source of its own, so that notices don't crowd out the keys of messages."""
        return f"about-{self._key(received)}:{topic}"


def _is_press(received: Received) -> bool:
    return received.kind == "action" and not received.text.startswith("/")
