"""Which conversation is which chat, one to one, and so where each record goes."""

import asyncio
import itertools
import re
import unicodedata
from contextlib import suppress

from adapters.core.config import AdapterConfig
from adapters.core.messages import DM
from adapters.core.state import Cursor, Store
from hub.api import ClawError, Conflict, Hub, Workspace, chat_settings, chats, quoted, reader

TITLE = "title"  # the key in a chat's settings
LONGEST_TITLE = 40


def title_of(workspace: Workspace, chat_id: str) -> str:
    """What the owner calls a chat. Its id never changes, since sessions, jobs and buttons name it."""
    with suppress(ClawError):  # a chat with broken settings is still named
        return str((chat_settings(workspace, chat_id).model_extra or {}).get(TITLE) or chat_id)[:LONGEST_TITLE]
    return chat_id


class Conversations:
    """Every chat but a sub-agent's is followed, shown or not, so that no answer or news is stranded."""

    def __init__(self, hub: Hub, adapter: str, store: Store) -> None:
        self._hub = hub
        self._prefix = f"{adapter}:"
        self._store = store
        self._state = store.state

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

    def heading(self, chat_id: str, conversation: str) -> str:
        """What goes before a message from that chat. Empty if it is the one on screen there."""
        if self.chat_of(conversation) == chat_id:
            return ""
        return f"In {quoted(title_of(self._hub.workspace, chat_id))}:\n\n"

    def resume(self, config: AdapterConfig) -> None:
        """Fit the saved state to the settings as they are now. The caller saves it."""
        state = self._state
        configured_chat = config.chat_id
        if state.owner_id not in ("", config.authorized_user_id):  # nothing more goes to where the last owner reads
            state.conversations = {}
            state.cursors = {}
            state.last_synced_message_id = None
            state.requests.clear()
            state.follows_all = False
        state.owner_id = config.authorized_user_id
        if not state.cursors and state.last_synced_message_id:  # the original clawmini's state
            end = self._end_of(configured_chat)
            state.cursors[configured_chat] = Cursor(offset=end, after=state.last_synced_message_id)
        if state.configured_chat_id != configured_chat or DM not in state.conversations:
            state.configured_chat_id = configured_chat
            self._assign(DM, configured_chat)
        for chat_id in state.conversations.values():
            self._follow(chat_id)
        if not state.follows_all:
            state.follows_all = True
            for chat_id in chats.ids(self._hub.workspace):
                self._follow(chat_id)

    def require_movable(self, chat_id: str) -> None:
        """When its chat is taken, the DM goes back to the one in the settings. So that one can't be taken from it."""
        if chat_id == self.chat_of(DM) == self._state.configured_chat_id:
            raise ClawError(f"`{chat_id}` is the DM's chat. Switch the DM to another first.")

    async def leave(self, chat_id: str) -> None:
        """For a chat that is about to be deleted."""
        self._release(chat_id)
        self._state.unread.discard(chat_id)
        await self._store.save()

    async def map(self, conversation: str, chat_id: str) -> bool:
        """Take the chat from whichever conversation had it. True if the chat had to be created."""
        if conversation != DM:
            self.require_movable(chat_id)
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
        if self.showing(chat_id) != conversation:
            self._release(chat_id)
        self._state.conversations[conversation] = chat_id
        self._state.unread.discard(chat_id)

    def _release(self, chat_id: str) -> None:
        holder = self.showing(chat_id)
        if holder == DM:
            self._assign(DM, self._state.configured_chat_id)
            self._follow(self._state.configured_chat_id)
        elif holder:
            del self._state.conversations[holder]

    def _follow(self, chat_id: str) -> None:
        self._state.cursors.setdefault(chat_id, Cursor(offset=self._end_of(chat_id)))
        self._hub.changed.fire()

    def _end_of(self, chat_id: str) -> int:
        """Also of a log that can't be read."""
        if chat := self._hub.chats.get(chat_id):
            return chat.log.end
        return reader.size(self._hub.workspace.chat_log(chat_id))
