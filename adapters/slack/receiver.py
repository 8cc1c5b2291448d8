"""Keeps a socket open, and fills every gap from history: Slack keeps events for only a few minutes."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from adapters.core.chat_command import is_chat_command
from adapters.core.errors import Misconfigured, Refused, TryAgain
from adapters.core.messages import DM, Received
from adapters.core.platform import Inbox
from adapters.slack.client import Api, Socket, open_socket
from adapters.slack.reading import Reader, id_of, place_of, thread_of, ts_of
from hub.api import Json

log = logging.getLogger(__name__)

ALIVE_SECONDS = 45
PAGE = 200
LOOK_BACK = 100  # older messages that are searched for new replies, which history itself does not list


@dataclass(frozen=True)
class Login:
    api: Api
    dm: str  # the id of the DM's channel
    owner: str
    first_at: datetime  # when this run of the adapter first logged in


class Receiver:
    """Frames are handled one at a time. A channel has one position, which its threads share."""

    def __init__(self, login: Login, inbox: Inbox) -> None:
        self._login = login
        self._api = login.api
        self._inbox = inbox
        self._in_history: set[tuple[str, str]] = set()  # the channel and `ts` of what catching up has dealt with

    @property
    def _reader(self) -> Reader:
        return Reader(self._api.bot_id, self._inbox.conversations)

    async def run(self, address: str) -> None:
        """Returns when Slack asks for a new connection, which it does every few hours."""
        async with open_socket(self._api, address, self._preview) as socket:
            report_at = float("inf")
            while (frame := await socket.next_frame()).get("type") != "disconnect":
                if frame.get("type") == "hello":  # from here on, nothing new is missed
                    await self._catch_up()
                    report_at = 0
                elif "envelope_id" in frame:
                    await self._handle(frame, socket)
                if time.monotonic() >= report_at:
                    await self._inbox.alive()
                    report_at = time.monotonic() + ALIVE_SECONDS
        self._inbox.behind()
        if frame.get("reason") == "link_disabled":
            raise Misconfigured("Socket Mode is off. Switch it on in the Slack app's settings.")
        if frame.get("reason") not in ("warning", "refresh_requested"):
            raise TryAgain(f"Slack closed the connection ({frame.get('reason')})")

    def _preview(self, frame: Json) -> None:
        if received := self._news_in(frame):
            self._inbox.preview(received)

    def _news_in(self, frame: Json) -> Received | None:
        """A repeat of what history held may not look like one, if a `/chat` has since changed where it belongs."""
        received = self._reader.frame(frame)
        if not received or received.kind != "message":
            return received
        event = frame["payload"]["event"]
        is_old = received.sent_at < self._inbox.since or (event["channel"], event["ts"]) in self._in_history
        return None if is_old else received

    async def _handle(self, frame: Json, socket: Socket) -> None:
        received = self._news_in(frame)
        if received and received.kind != "message":
            await self._inbox.accept(received)
        elif received:
            event = frame["payload"]["event"]
            if await self._inbox.accept(await self._with_parent(received, event["channel"], event)):
                await self._advance(event["channel"], event["ts"])
        await socket.acknowledge(frame)

    async def _with_parent(self, received: Received, channel: str, message: Json) -> Received:
        is_heard_reply = received.replies_to and received.conversation in self._inbox.conversations
        thread = thread_of(message)
        if thread and received.user_id == self._login.owner and (is_heard_reply or is_chat_command(received)):
            with suppress(Refused):
                found = await self._read("history", channel=channel, latest=thread, inclusive=True, limit=1)
                if found["messages"] and found["messages"][0]["ts"] == thread:
                    return self._reader.under(received, found["messages"][0])
        return received

    async def _catch_up(self) -> None:
        threads: dict[str, set[str]] = {}
        for conversation in self._inbox.conversations:
            channel, _, thread = conversation.partition("/")
            threads.setdefault(self._login.dm if channel == DM else channel, set()).update(filter(None, [thread]))
        for channel, with_chats in threads.items():
            try:
                await self._catch_up_on(channel, with_chats)
            except Refused as refusal:
                if channel == self._login.dm:
                    raise TryAgain(f"The DM's history can't be read: {refusal}") from None
                log.warning("slack: the history of channel %s can't be read: %s", channel, refusal)

    async def _catch_up_on(self, channel: str, threads: set[str]) -> None:
        after = self._position(channel)
        top = await self._top_level(channel, after)
        answered = {each["ts"] for each in top if _number(each.get("latest_reply", "0")) > _number(after)}
        found = {each["ts"]: each for each in top}
        for thread in answered | (threads - found.keys()):
            try:
                async for page in self._pages("replies", channel=channel, ts=thread, oldest=after):
                    found |= {each["ts"]: each for each in page}
            except Refused as refusal:  # it has been deleted, say
                log.warning("slack: a thread in channel %s can't be read: %s", channel, refusal)
        missed = [found[ts] for ts in sorted(found, key=_number) if _number(ts) > _number(after)]
        await self._pass_on(channel, missed, found)
        self._in_history |= {(channel, each["ts"]) for each in missed}
        # A reply that came while this was read may be later than a message that still waits on the socket.
        await self._advance(channel, top[0]["ts"] if top else after)

    async def _top_level(self, channel: str, after: str) -> list[Json]:
        """Newest first."""
        messages: list[Json] = []
        async for page in self._pages("history", channel=channel):
            messages += page
            if sum(_number(each["ts"]) <= _number(after) for each in messages) >= LOOK_BACK:
                break
        return messages

    async def _pass_on(self, channel: str, missed: list[Json], by_ts: dict[str, Json]) -> None:
        """In stretches that end with a `/chat`, since that changes where the next messages belong."""
        own = (float(each["ts"]) for each in missed if each.get("user") == self._api.bot_id)
        last_own = max((at for at in own if at < self._login.first_at.timestamp()), default=0)
        stretch: list[Received] = []
        for message in missed:
            if received := self._reader.message(channel, message):
                if parent := by_ts.get(thread_of(message)):
                    received = self._reader.under(received, parent)
                stretch.append(replace(received, followed=float(message["ts"]) < last_own))
                if is_chat_command(received):
                    await self._accept_new(channel, stretch)
                    stretch = []
        await self._accept_new(channel, stretch)

    async def _accept_new(self, channel: str, history: list[Received]) -> None:
        new = await self._inbox.sift(history)
        for received in new:
            self._inbox.preview(received)
        for received in new:
            await self._inbox.accept(received)
        if new and is_chat_command(new[-1]):  # read again, what came before it would belong elsewhere
            await self._advance(channel, ts_of(new[-1].id))

    async def _pages(self, what: str, **arguments: object) -> AsyncIterator[list[Json]]:
        cursor = None
        while True:
            page = await self._read(what, limit=PAGE, cursor=cursor, **arguments)
            yield page["messages"]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def _read(self, what: str, **arguments: object) -> Json:
        """A rate limit is waited out here. To start again from the first page would only meet it again."""
        while True:
            try:
                return await self._api.call(f"conversations.{what}", **arguments)
            except TryAgain as fault:
                if not fault.after:
                    raise
                log.warning("slack: reading history. %s", fault)
                await asyncio.sleep(fault.after)

    def _position(self, channel: str) -> str:
        return self._inbox.position(place_of(channel)) or f"{self._inbox.since.timestamp():.6f}"

    async def _advance(self, channel: str, ts: str) -> None:
        if _number(ts) > _number(self._position(channel)):
            await self._inbox.advance(place_of(channel), ts)


def _number(ts: str) -> int:
    return int(id_of(ts))
