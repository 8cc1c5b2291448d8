"""Fills every gap from Slack's history, since Slack keeps events for only a few minutes.

History lists no replies and no edits: a message only says when it had its last of each. So the newest messages are
read first, and older ones are searched afterwards. A channel has one position, which its threads share.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from decimal import Decimal

from adapters.core.chat_command import is_chat_command
from adapters.core.errors import Refused, TryAgain
from adapters.core.messages import Received
from adapters.core.platform import Inbox
from adapters.slack.client import Api
from adapters.slack.reading import Reader, place_of, thread_of, time_of, ts_of
from hub.api import Json

log = logging.getLogger(__name__)

PAGE = 500
LOOK_BACK = 100  # messages from before a gap that are read with it, so that replies to them come in their turn
PAGE_SECONDS = 1.5  # between two of the older pages; 50 requests a minute are allowed
EDITED_REPLIES = 24 * 3600  # seconds before a gap from which replies are read again, to see if they were edited
UNREAD = "A thread here got a message while the bot was away, and Slack won't show it. If it was yours, send it again."


class History:
    def __init__(self, api: Api, inbox: Inbox) -> None:
        self._api = api
        self._inbox = inbox
        self._reader = Reader(api.bot_id, inbox)
        self.passed_on: set[tuple[str, str]] = set()  # the channel and `ts` of each message

    @property
    def channels(self) -> dict[str, set[str]]:
        """Those that are listened to, each with its threads that have a chat."""
        channels: dict[str, set[str]] = {}
        for channel, thread in map(self._api.address, self._inbox.conversations):
            channels.setdefault(channel, set()).update([thread] if thread else [])
        return channels

    async def catch_up(self, after_outage: bool) -> None:
        for channel, threads in self.channels.items():
            try:
                await self._catch_up_on(channel, threads, after_outage)
            except Refused as refusal:
                if channel == self._api.dm:
                    raise TryAgain(f"The DM's history can't be read: {refusal}") from None
                log.warning("slack: the history of channel %s can't be read: %s", channel, refusal)

    async def _catch_up_on(self, channel: str, threads: set[str], after_outage: bool) -> None:
        after = self._position(channel)
        top: list[Json] = []  # newest first
        async for page in self._pages("history", channel=channel):
            top += page["messages"]
            if len(top) >= LOOK_BACK and Decimal(top[-LOOK_BACK]["ts"]) <= after:
                break
        if after_outage and top and page["has_more"]:
            unfinished = self._inbox.position(f"search {channel}")
            changed_after = unfinished.split()[0] if unfinished else after
            await self._inbox.advance(f"search {channel}", f"{changed_after} {top[-1]['ts']}")
        found = await self._with_replies(channel, top, after, threads)
        bot_wrote_at = [time_of(ts) for ts, each in found.items() if each.get("user") == self._api.bot_id]
        stretch: list[Received] = []
        for received in self._news(channel, found, after):
            stretch.append(received)
            if received.kind == "message" and is_chat_command(received):  # it changes where later ones belong
                await self._inbox.accept_history(stretch, bot_wrote_at)
                await self.advance(channel, ts_of(received.id))
                stretch = []
        await self._inbox.accept_history(stretch, bot_wrote_at)
        self.passed_on |= {(channel, ts) for ts in found if Decimal(ts) > after}
        if top:  # not to a reply, which may be later than a message that still waits on the socket
            await self.advance(channel, top[0]["ts"])

    async def search_older(self) -> None:
        """For replies and edits. Where it has got to is saved, so it goes on after a restart."""
        for channel in self.channels:
            oldest = None if channel == self._api.dm else self._since  # a channel may have years of others' talk
            with suppress(Refused):
                while search := self._inbox.position(f"search {channel}"):
                    after, latest = map(Decimal, search.split())
                    page = await self._read("history", channel=channel, oldest=oldest, latest=str(latest), limit=PAGE)
                    found = await self._with_replies(channel, page["messages"], after, set())
                    for received in self._news(channel, found, after):
                        await self._inbox.accept_history([received], [])  # alone, as later ones may be stored
                    rest = f"{after} {page['messages'][-1]['ts']}" if page["has_more"] and page["messages"] else ""
                    await self._inbox.advance(f"search {channel}", rest)
                    await asyncio.sleep(PAGE_SECONDS)

    async def _with_replies(self, channel: str, top: list[Json], after: Decimal, threads: set[str]) -> dict[str, Json]:
        """Those messages, and the recent replies to them and in those threads, by `ts`."""
        oldest = after - EDITED_REPLIES
        found = {each["ts"]: each for each in top}
        active = {each["ts"] for each in top if Decimal(each.get("latest_reply", 0)) > oldest}
        for thread in active | (threads - found.keys()):
            # A later reply comes on the socket. Stored from here, it would vouch for messages that still wait there.
            span = {"oldest": str(oldest), "latest": found.get(thread, {}).get("latest_reply"), "inclusive": True}
            try:
                async for page in self._pages("replies", channel=channel, ts=thread, **span):
                    found |= {each["ts"]: each for each in page["messages"]}
            except Refused:  # Slack's docs allow a bot only the threads of DMs
                await self._report_unread(channel, found.get(thread) or await self.message(channel, thread), after)
        return found

    async def _report_unread(self, channel: str, parent: Json, after: Decimal) -> None:
        if Decimal(parent.get("latest_reply", 0)) > after:
            places = (f"{channel}/{parent['ts']}", place_of(channel))
            if conversation := next((each for each in places if each in self._inbox.conversations), None):
                await self._inbox.report(conversation, UNREAD, parent["latest_reply"])

    def _news(self, channel: str, found: dict[str, Json], after: Decimal) -> Iterator[Received]:
        """Oldest first. Each is read only when it is asked for, since a `/chat` before it decides where it belongs."""
        for ts in sorted(found, key=Decimal):
            message = found[ts]
            edit = self._reader.edit(channel, message)
            if edit and edit.sent_at.timestamp() >= int(after):  # an edit's time is cut to whole seconds
                yield edit
            received = self._reader.message(channel, message) if Decimal(ts) > after else None
            if received:
                yield self._reader.under(received, found.get(thread_of(message), {}))

    async def message(self, channel: str, ts: str) -> Json:
        """One that is not itself a reply. Empty if it can't be had."""
        with suppress(Refused):
            page = await self._read("history", channel=channel, latest=ts, inclusive=True, limit=1)
            return next((each for each in page["messages"] if each["ts"] == ts), {})
        return {}

    async def _pages(self, what: str, **arguments: object) -> AsyncIterator[Json]:
        cursor = None
        while True:
            page = await self._read(what, limit=PAGE, cursor=cursor, **arguments)
            yield page
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if not cursor:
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

    @property
    def _since(self) -> str:
        return f"{self._inbox.since.timestamp():.6f}"

    def _position(self, channel: str) -> Decimal:
        return Decimal(self._inbox.position(place_of(channel)) or self._since)

    async def advance(self, channel: str, ts: str) -> None:
        if Decimal(ts) > self._position(channel):
            await self._inbox.advance(place_of(channel), ts)
