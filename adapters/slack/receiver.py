"""Keeps a socket open, and passes on its frames one at a time."""

import asyncio
import time

from adapters.core.chat_command import is_chat_command
from adapters.core.errors import Misconfigured, TryAgain
from adapters.core.messages import Received
from adapters.core.platform import Inbox
from adapters.slack.client import Api, open_socket
from adapters.slack.history import History
from adapters.slack.reading import Reader, thread_of
from hub.api import Json, cancel

ALIVE_SECONDS = 45


class Receiver:
    def __init__(self, api: Api, inbox: Inbox) -> None:
        self._api = api
        self._inbox = inbox
        self._reader = Reader(api.bot_id, inbox)
        self._history = History(api, inbox)

    async def run(self, address: str, after_outage: bool) -> None:
        """Returns when Slack asks for a new connection, which it does every few hours."""
        async with open_socket(self._api, address, self._preview) as socket:
            await self._history.catch_up(after_outage)
            searching = asyncio.create_task(self._history.search_older())
            report_at = 0.0
            try:
                while True:
                    if time.monotonic() >= report_at:
                        await self._inbox.alive()
                        report_at = time.monotonic() + ALIVE_SECONDS
                    if searching.done():
                        searching.result()
                    frame = await socket.next_frame()
                    if frame.get("type") == "disconnect":
                        break
                    await self._handle(frame)
                    await socket.acknowledge(frame)
            finally:
                await cancel(searching)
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
        is_old = received.sent_at < self._inbox.since or (event["channel"], event["ts"]) in self._history.passed_on
        return None if is_old else received

    async def _handle(self, frame: Json) -> None:
        received = self._news_in(frame)
        event = frame.get("payload", {}).get("event", {})
        if received and received.kind != "message":
            await self._inbox.accept(received)
        elif received and await self._inbox.accept(await self._with_parent(received, event)):
            await self._history.advance(event["channel"], event["ts"])
        elif "thread_ts" in event and event["channel"] in self._history.channels.keys() - {self._api.dm}:
            await self._history.advance(event["channel"], event["ts"])  # or it would be reported as unread

    async def _with_parent(self, received: Received, event: Json) -> Received:
        is_heard_reply = received.replies_to and received.conversation in self._inbox.conversations
        if thread_of(event) and received.user_id == self._api.owner and (is_heard_reply or is_chat_command(received)):
            return self._reader.under(received, await self._history.message(event["channel"], thread_of(event)))
        return received
