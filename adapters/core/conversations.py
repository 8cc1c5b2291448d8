"""Which conversation is which chat, one to one, and so where each record goes."""

import asyncio
import itertools
import re
import unicodedata
from contextlib import suppress

from adapters.core.config import AdapterConfig
from adapters.core.messages import DM
from adapters.core.state import Cursor, Store
from hub.api import Chat, Conflict, Hub, Message, Output, Record, Signal, chats, reader


class Conversations:
    """A chat is followed from when it is first mapped, and after a switch too, so that no answer is stranded."""

    def __init__(self, hub: Hub, adapter: str, store: Store) -> None:
        self._hub, self._prefix, self._store, self._state = hub, f"{adapter}:", store, store.state
        self.changed = Signal()

    def chat_of(self, conversation: str) -> str | None:
        return self._state.conversations.get(conversation)

    def showing(self, chat_id: str) -> str | None:
        return next((each for each, mapped in self._state.conversations.items() if mapped == chat_id), None)

    def address(self, conversation: str) -> str:
        """The `reply_to` of what comes from there."""
        return self._prefix + conversation

    def addressed(self, reply_to: str) -> str | None:
        return reply_to.removeprefix(self._prefix) if reply_to.startswith(self._prefix) else None

    def destination(self, chat_id: str, reply_to: str) -> str | None:
        return self.addressed(reply_to) if reply_to else self.showing(chat_id)

    async def is_stray_job(self, chat: Chat, record: Record) -> bool:
        """Whether it comes from a job in a chat that no bot shows any more. The DM then gets it, or nobody would."""
        bots = (each for each in self._hub.hooks.features if isinstance(each, Conversations))
        if not isinstance(record, Output) or record.reply_to or any(bot.showing(chat.id) for bot in bots):
            return False
        if record.source == "job" or record.key.startswith("job:"):
            return True
        cause = await asyncio.to_thread(reader.find, chat.log.path, record.message_id) if record.message_id else None
        return cause is not None and isinstance(cause.record, Message) and "job" in cause.record.extra

    def resume(self, config: AdapterConfig) -> None:
        """Fit the saved state to the settings as they are now. The caller saves it."""
        state, configured_chat = self._state, config.chat_id
        if state.owner_id not in ("", config.authorized_user_id):  # nothing more goes to where the last owner reads
            state.conversations, state.cursors, state.last_synced_message_id = {}, {}, None
            state.requests.clear()
        state.owner_id = config.authorized_user_id
        if not state.cursors and state.last_synced_message_id:  # the original clawmini's state
            end = self._end_of(configured_chat)
            state.cursors[configured_chat] = Cursor(offset=end, after=state.last_synced_message_id)
        if state.configured_chat_id != configured_chat or DM not in state.conversations:
            state.configured_chat_id = configured_chat
            self._assign(DM, configured_chat)
        for chat_id in state.conversations.values():
            self._follow(chat_id)

    async def map(self, conversation: str, chat_id: str) -> bool:
        """Take the chat from whichever conversation had it. True if the chat had to be created."""
        created = False
        with suppress(Conflict):
            await asyncio.to_thread(chats.add, self._hub.workspace, chat_id)
            created = True
        self._assign(conversation, chat_id)
        self._follow(chat_id)
        await self._hub.supervisor.until_stored(self._store.save)
        return created

    async def map_fresh(self, conversation: str, title: str) -> str:
        """Give a conversation a new chat."""
        chat_id = self._fresh_name(title)
        await self.map(conversation, chat_id)
        return chat_id

    def _fresh_name(self, title: str) -> str:
        """As like the title as an id allows."""
        letters = unicodedata.normalize("NFKD", title.lower()).encode("ascii", "ignore").decode()
        stem = "-".join(re.findall(r"\w+", letters))[:40] or "chat"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(name for name in names if not (self._hub.workspace.chat(name).exists() or self.showing(name)))

    async def readable_chat(self) -> str:
        """A followed chat whose log can be read. One is made if there is none."""
        readable = [chat_id for chat_id in self._state.cursors if chat_id in self._hub.chats]
        if readable:
            return readable[0]
        chat_id = self._fresh_name("")
        await asyncio.to_thread(chats.add, self._hub.workspace, chat_id)
        self._follow(chat_id)
        return chat_id

    async def unmap(self, conversation: str) -> None:
        self._state.conversations.pop(conversation, None)
        await self._store.save()

    def _assign(self, conversation: str, chat_id: str) -> None:
        if earlier := self.showing(chat_id):
            del self._state.conversations[earlier]
        self._state.conversations[conversation] = chat_id

    def _follow(self, chat_id: str) -> None:
        self._state.cursors.setdefault(chat_id, Cursor(offset=self._end_of(chat_id)))
        self.changed.fire()

    def _end_of(self, chat_id: str) -> int:
        """Also of a log that can't be read."""
        if chat := self._hub.chats.get(chat_id):
            return chat.log.end
        return reader.size(self._hub.workspace.chat_log(chat_id))
