"""Sends what lies past one chat's cursor, in order, and moves the cursor piece by piece.

The cursor is saved after a send and before the next, never on the way to an answer. So after a crash exactly one
piece is in doubt: the first one past the cursor.
"""

import asyncio
import logging
import os
import time
from dataclasses import replace
from functools import partial

from adapters.core.errors import Misconfigured, Refused, TryAgain
from adapters.core.link import Link
from adapters.core.messages import DM, Outgoing, Upload
from adapters.core.outgoing.requests import RequestMessages
from adapters.core.pieces import has_pieces, marked_as_repeat, megabytes, pieces_of, request_of
from adapters.core.prefix import record_with_prefix
from adapters.core.receipts import Receipt
from adapters.core.retry import Retry
from adapters.core.routing import Route, route_of
from adapters.core.state import ShownRequest
from hub.api import Chat, Closed, Health, Notice, Output, Selected, Stored

log = logging.getLogger(__name__)

REPORT = "delivery"  # the source of a notice that a piece was set aside


class Courier:
    def __init__(self, link: Link, chat: Chat, health: Health) -> None:
        self._link = link
        self._chat = chat
        self._health = health
        self._retry = Retry(health)
        self._cursor = link.store.state.cursors[chat.id]
        self._scratch = link.hub.workspace.run / "outgoing" / link.name / chat.id
        self._requests = RequestMessages(link, chat, self._retry)

    async def run(self) -> None:
        """Until the chat is deleted."""
        cursor = self._cursor
        await self._requests.close_ended()
        async for stored in self._chat.log.follow(cursor.offset, bookkeeping=True):
            has_written = await self._handle(stored)
            cursor.offset = stored.end
            cursor.after = stored.record.id
            cursor.piece = 0
            cursor.heading = ""
            if stored.end >= cursor.restored_before:
                cursor.restored_before = 0
            if self._link.conversations.chat_of(DM) == self._chat.id:
                self._link.store.state.last_synced_message_id = cursor.after
            if has_written:
                await self._save()

    async def _handle(self, stored: Stored) -> bool:
        """True if the bot sent or edited something for it."""
        record = stored.record
        match record:
            case Closed():
                await self._requests.close(record.request, record.text)
                return True
            case Selected():
                await self._requests.tick(record)
                return True
            case Output() if has_pieces(stored):
                route = await route_of(self._link, self._chat, record)
                if route and not await self._is_told_by_edit(record, route):
                    await self._deliver(stored, route)
                    return True
        return False

    async def _is_told_by_edit(self, record: Output, route: Route) -> bool:
        receipt = await self._requests.receipt(record.ends_request) if record.ends_request else None
        return receipt is not None and receipt.conversation == route.conversation

    async def _deliver(self, stored: Stored, route: Route) -> None:
        platform = await self._link.connection.platform()
        cursor = self._cursor
        if not cursor.piece:
            cursor.heading = route.heading
        stored = record_with_prefix(stored, platform.limits.command_prefix, self._link.hub, self._chat.id)
        cut = partial(pieces_of, self._chat, stored, cursor.heading, platform, self._scratch)
        pieces = await self._retry(lambda: asyncio.to_thread(cut))
        request_id = request_of(stored.record)
        has_ended = bool(request_id) and request_id not in self._link.hub.requests.open
        for index, piece in list(enumerate(pieces))[cursor.piece :]:
            if route.silent or has_ended:
                piece = replace(piece, silent=True)
            try:
                message_id = await self._send_or_simplify(stored, route.conversation, piece)
            except Refused as refusal:
                await self._set_aside(stored, piece, refusal)
            else:
                await self._note_sent(stored, route, message_id, request_id if piece.keys else "")
            self._health.ok()
            cursor.piece = index + 1
            cursor.unsure_before = 0
            if cursor.piece < len(pieces):
                await self._save()
        if any(isinstance(piece.body, Upload) for piece in pieces):
            self._scratch.unlink(missing_ok=True)
        if has_ended:
            await self._requests.close_ended()

    async def _note_sent(self, stored: Stored, route: Route, message_id: str, request_id: str) -> None:
        state = self._link.store.state
        if request_id:
            shown = ShownRequest(chat_id=self._chat.id, conversation=route.conversation, message_id=message_id)
            state.requests[request_id] = shown
            self._link.request_shown.fire()
        if route.is_news and not self._link.conversations.showing(self._chat.id):
            state.unread.add(self._chat.id)
        receipt = Receipt(
            state.bot_id,
            route.conversation,
            message_id,
            record=stored.record.id,
            end=stored.end,
            piece=self._cursor.piece,
            heading=self._cursor.heading,
            takes_replies=not route.follows_switch,
            request=request_id,
        )
        await asyncio.to_thread(self._link.receipts.add, self._chat, receipt)

    async def _send_or_simplify(self, stored: Stored, conversation: str, piece: Outgoing) -> str:
        # If it is in doubt already, an earlier process tried it, and no sooner than its record was written.
        first_try = stored.record.stored_at if self._in_doubt(stored) else time.time()
        try:
            return await self._retry(lambda: self._send(stored, conversation, piece, first_try))
        except Refused:
            simpler = replace(piece, reply_to="", simple=True)
            return await self._retry(lambda: self._send(stored, conversation, simpler, first_try))

    async def _send(self, stored: Stored, conversation: str, piece: Outgoing, first_try: float) -> str:
        platform = await self._link.connection.platform()
        in_doubt = self._in_doubt(stored)
        if isinstance(piece.body, Upload):
            _require_sendable(piece.body, platform.limits.upload_bytes)
        if in_doubt and not 0 <= time.time() - first_try < platform.limits.nonce_seconds:
            piece = marked_as_repeat(piece)
        self._cursor.unsure_before = stored.end  # which is what a shutdown saves, if it cuts the send off
        try:
            return await platform.send(conversation, piece)
        except (TryAgain, Refused, Misconfigured) as error:
            if not (in_doubt or (isinstance(error, TryAgain) and error.maybe_done)):
                self._cursor.unsure_before = 0
            raise

    def _in_doubt(self, stored: Stored) -> bool:
        return stored.start < max(self._cursor.unsure_before, self._cursor.restored_before)

    async def _set_aside(self, stored: Stored, piece: Outgoing, refusal: Refused) -> None:
        link = self._link
        chat = self._chat
        body = piece.body
        log.warning("%s: set aside a piece of record %s: %s", link.name, stored.record.id, refusal)
        if isinstance(stored.record, Notice) and stored.record.source == REPORT:
            return
        if isinstance(body, Upload):
            kept = chat.log.path if body.path == self._scratch else body.path
            what = f"`{body.name}`"
            where = f"It is kept in `{kept}`."
        else:
            what = "Part of a message"
            where = f"`clawmini messages tail -c {chat.id}` shows the whole."
        await chat.notify_or_wait(
            Notice(
                f"{what} could not be sent: {str(refusal).rstrip('.')}. {where}",
                source=REPORT,
                reply_to=link.conversations.address(DM),  # the piece's own conversation may be what is gone
                key=f"unsent:{link.name}:{piece.nonce if isinstance(body, Upload) else stored.record.id}",
            )
        )

    async def _save(self) -> None:
        await self._link.hub.supervisor.until_stored(self._link.store.save)


def _require_sendable(upload: Upload, limit: int) -> None:
    try:
        with upload.path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
    except OSError as error:
        raise Refused(error.strerror or "it can't be read") from None
    if size > limit:
        raise Refused(f"it is larger than the {megabytes(limit)} that a bot may send")
