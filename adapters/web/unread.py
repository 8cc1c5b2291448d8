"""Which chats have an answer that the owner has not seen. The hub keeps this, so that all their browsers agree."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from adapters.web import in_place
from hub.api import Chat, ClawError, Hub, Json, Message, Output, Record, cancel, read_json, shown, write_json

SAVE_AFTER = 2  # seconds. An answer that is read as it comes costs no write


class Unread:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._file = hub.workspace.state / "web-unread.json"
        self._changed = asyncio.Event()
        self._saved: Json = {}
        with suppress(ClawError):  # a damaged file costs only the marks
            self._saved = read_json(self._file)
        self.latest = dict(self._saved)  # chat -> the id of its newest unread record

    def clear(self, chat_id: str) -> None:
        if self.latest.pop(chat_id, None):
            self._announce()

    @asynccontextmanager
    async def tracking(self) -> AsyncIterator[None]:
        saving = self._hub.supervisor.spawn(self._keep_saving())
        try:
            with self._hub.hooks.appended.using(self._on_record), self._hub.hooks.deleted.using(self._on_deleted):
                yield
        finally:
            await cancel(saving)
            await self._save()

    def _on_record(self, chat: Chat, record: Record) -> None:
        if isinstance(record, Message) and record.typed and record.reply_to != in_place.ADDRESS:
            self.clear(chat.id)
        elif _is_news(record) and self._hub.root_of(chat).id == chat.id:
            self.latest[chat.id] = record.id
            self._announce()

    async def _on_deleted(self, chat_id: str) -> None:
        self.clear(chat_id)

    def _announce(self) -> None:
        self._changed.set()
        self._hub.changed.fire()

    async def _keep_saving(self) -> None:
        while await self._changed.wait():
            await asyncio.sleep(SAVE_AFTER)
            self._changed.clear()
            await self._save()

    async def _save(self) -> None:
        latest = dict(self.latest)
        if latest != self._saved:
            with suppress(ClawError):  # a full disk is reported by the log's own writes
                await asyncio.to_thread(write_json, self._file, latest)
                self._saved = latest


def _is_news(record: Record) -> bool:
    if not isinstance(record, Output) or record.silent or record.ends_request:
        return False
    if record.reply_to not in ("", in_place.ADDRESS):  # it is read in the chat app that it goes to
        return False
    return record.source not in ("command", "approval") and bool(record.files or shown(record))


UNREAD = web.AppKey("unread", Unread)
