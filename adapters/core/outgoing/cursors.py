"""Fits the saved cursors to the logs as they are now: either may have been edited, or put back from a backup."""

import asyncio
from contextlib import suppress

from adapters.core.link import Link
from adapters.core.receipts import Receipt
from adapters.core.state import Cursor, ShownRequest
from hub.api import Chat, ClawError, reader


class Cursors:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._saved = link.store.state.cursors
        self._crashed = link.store.state.running
        self._unplaced = set(self._saved)

    async def resume(self) -> None:
        """Before the hub stores anything new. A chat that can't be read is left until it can."""
        self._allow_for_restore()
        for chat_id in list(self._saved):
            if not (self._link.hub.workspace.chat(chat_id).exists() or self._link.conversations.showing(chat_id)):
                del self._saved[chat_id]
                continue
            with suppress(ClawError, OSError):
                await self.open(chat_id)
        self._crashed = self._crashed and bool(self._unplaced & self._saved.keys())

    def _allow_for_restore(self) -> None:
        hub = self._link.hub
        state = self._link.store.state
        if state.restored_at != hub.restored_at:
            state.restored_at = hub.restored_at
            for chat_id, cursor in self._saved.items():
                cursor.restored_before = reader.size(hub.workspace.chat_log(chat_id))

    def add(self, chat_id: str) -> None:
        """Follow a new chat from its start, or from its last receipt if it is new only to a restored state."""
        self._saved[chat_id] = Cursor(offset=0)
        self._unplaced.add(chat_id)

    async def open(self, chat_id: str) -> Chat:
        """The chat, once its cursor is right."""
        chat = self._link.hub.chat(chat_id)
        if chat_id in self._unplaced:
            await asyncio.to_thread(self._place, chat, self._saved[chat_id])
            self._unplaced.remove(chat_id)
        return chat

    def _place(self, chat: Chat, cursor: Cursor) -> None:
        _relocate(chat, cursor)
        receipt = self._link.receipts.latest(chat)
        was_behind = receipt is not None and _skip_sent(chat, cursor, receipt)
        if was_behind and receipt and receipt.request:
            shown = ShownRequest(chat_id=chat.id, conversation=receipt.conversation, message_id=receipt.message)
            self._link.store.state.requests[receipt.request] = shown
        if self._crashed or was_behind:  # a crash may have come between a send and the note of it
            cursor.unsure_before = chat.log.end


def _relocate(chat: Chat, cursor: Cursor) -> None:
    """A log that was edited by hand has its records in other places. If the record is gone, nothing old is sent."""
    if not cursor.after:
        cursor.offset = min(cursor.offset, chat.log.end)
    elif found := reader.find(chat.log.path, cursor.after, cursor.offset):
        cursor.offset = found.end
    else:
        cursor.offset = chat.log.end
        cursor.after = ""
        cursor.piece = 0


def _skip_sent(chat: Chat, cursor: Cursor, receipt: Receipt) -> bool:
    """Move the cursor to just after the last piece that was sent. False if it was there, or further on."""
    sent = reader.find(chat.log.path, receipt.record, receipt.end)
    if not sent or (sent.start, receipt.piece) < (cursor.offset, cursor.piece):
        return False
    before = next(reader.backward(chat.log.path, sent.start, bookkeeping=True), None)
    cursor.offset = sent.start
    cursor.after = before.record.id if before else ""
    cursor.piece = receipt.piece + 1
    cursor.heading = receipt.heading
    return True
