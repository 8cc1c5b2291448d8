"""Edits a request's message in place: to tick its choices, and at its end to replace its buttons."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from adapters.core.errors import Refused
from adapters.core.link import Link
from adapters.core.messages import Outgoing
from adapters.core.pieces import nonce, pieces_of
from adapters.core.platform import Platform
from adapters.core.receipts import Receipt
from adapters.core.retry import Retry
from adapters.markdown import Piece, render
from adapters.markdown.runs import joined
from hub.api import Chat, Closed, Selected, reader

CUT_OFF = "This request ended when the hub stopped."
ENDED = "This request has ended."
TICK = "✓ "


class RequestMessages:
    def __init__(self, link: Link, chat: Chat, retry: Retry) -> None:
        self._link = link
        self._chat = chat
        self._retry = retry
        self._shown = link.store.state.requests

    async def receipt(self, request_id: str) -> Receipt | None:
        """Of the message that has the request's buttons, or had them."""
        bot_id = self._link.store.state.bot_id
        return await asyncio.to_thread(self._link.receipts.of_request, self._chat, bot_id, request_id)

    async def close_ended(self) -> None:
        """Close those that still show as open. One that a crash ended has no mark in the log."""
        for request_id, shown in list(self._shown.items()):
            if shown.chat_id == self._chat.id and request_id not in self._link.hub.requests.open:
                await self.close(request_id, await asyncio.to_thread(self._final_state, request_id))

    async def close(self, request_id: str, final_state: str) -> None:
        if receipt := await self.receipt(request_id):
            platform = await self._link.connection.platform()
            ending = (await asyncio.to_thread(render, final_state or ENDED, platform.dialect)).pieces[0]
            try:
                asked = await self._as_sent(receipt, platform)
                await self._edit(receipt, Outgoing(_ended(asked, ending, platform)))
            except Refused:  # the owner has deleted it, say
                message = Outgoing(ending, nonce(request_id, final_state), silent=True, simple=True)
                with suppress(Refused):
                    await self._retry(lambda: self._send(receipt.conversation, message))
        self._shown.pop(request_id, None)

    async def tick(self, selected: Selected) -> None:
        if selected.request in self._shown and (receipt := await self.receipt(selected.request)):
            with suppress(Refused):
                asked = await self._as_sent(receipt, await self._link.connection.platform())
                keys = [
                    replace(key, label=TICK + key.label) if number in selected.numbers else key
                    for number, key in enumerate(asked.keys, 1)
                ]
                await self._edit(receipt, replace(asked, keys=tuple(keys)))

    def _final_state(self, request_id: str) -> str:
        records = (each.record for each in reader.backward(self._chat.log.path, holding=request_id, bookkeeping=True))
        return next((each.text for each in records if isinstance(each, Closed)), CUT_OFF)

    async def _as_sent(self, receipt: Receipt, platform: Platform) -> Outgoing:
        stored = await asyncio.to_thread(reader.find, self._chat.log.path, receipt.record, receipt.end)
        pieces = await asyncio.to_thread(pieces_of, self._chat, stored, receipt.heading, platform) if stored else []
        with_keys = [piece for piece in pieces if piece.keys]
        if not with_keys:
            raise Refused("the request is no longer in the log")
        return with_keys[0]

    async def _edit(self, receipt: Receipt, message: Outgoing) -> None:
        async def edit(written: Outgoing) -> None:
            await (await self._link.connection.platform()).edit(receipt.conversation, receipt.message, written)

        try:
            await self._retry(lambda: edit(message))
        except Refused:
            await self._retry(lambda: edit(replace(message, simple=True)))

    async def _send(self, conversation: str, message: Outgoing) -> None:
        await (await self._link.connection.platform()).send(conversation, message)


def _ended(asked: Outgoing, ending: Piece, platform: Platform) -> Piece:
    assert isinstance(asked.body, Piece)
    whole = joined(asked.body, ending)
    return whole if platform.dialect.room(whole) >= 0 else joined(asked.body, Piece(ENDED, ENDED))
