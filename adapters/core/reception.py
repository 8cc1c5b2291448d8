"""The `Inbox` that a platform receives into: it keeps track of contact, and leaves each message to `Intake`."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from adapters.core.errors import PlatformError
from adapters.core.intake import Intake
from adapters.core.link import Link
from adapters.core.messages import DM, Received
from adapters.markdown import render
from hub.api import Notice, dates

NOTE_CONTACT_EVERY = timedelta(minutes=10)


class Reception:
    def __init__(self, link: Link, intake: Intake) -> None:
        self._link, self._intake, self._state = link, intake, link.store.state
        self._supervisor = link.hub.supervisor
        self.first_start = self._state.since is None
        self.since = self._state.since = self._state.since or datetime.now(UTC)
        self._reacting = asyncio.Lock()
        self._renderer_loaded = False

    @property
    def conversations(self) -> Sequence[str]:
        return list(self._state.conversations)

    async def logged_in(self, bot_id: str) -> None:
        state = self._state
        if state.bot_id != bot_id:
            if state.bot_id:  # another bot: its news begins where the old one was last heard
                self.since = state.since = state.last_contact or self.since
                state.positions.clear()
                state.progress.clear()
            state.bot_id = bot_id
            await self._save()

    async def accept(self, received: Received) -> bool:
        if not self._intake.hears(received):
            return False
        is_news = await self._supervisor.until_stored(lambda: self._intake.store(received))
        if is_news and received.kind == "message":
            self._supervisor.spawn(self._react(received))
        if not self._renderer_loaded:  # while the agent works, rather than when its answer is waiting
            self._renderer_loaded, platform = True, await self._link.connection.platform()
            self._supervisor.spawn(asyncio.to_thread(render, "Ready", platform.dialect))
        return True

    def position(self, name: str) -> str | None:
        return self._state.positions.get(name)

    async def advance(self, name: str, position: str) -> None:
        self._state.positions[name] = position
        await self._save()

    async def alive(self) -> None:
        self._link.connection.health.ok()
        now, before = datetime.now(UTC), self._state.last_contact
        if before and timedelta() <= now - before < NOTE_CONTACT_EVERY:
            return
        kept = (await self._link.connection.platform()).limits.retention_seconds
        if before and kept and (now - before).total_seconds() > kept:
            await self._supervisor.until_stored(lambda: self._report_gap(before, now, timedelta(seconds=kept)))
        self._state.last_contact = now
        await self._save()

    async def _report_gap(self, before: datetime, now: datetime, kept: timedelta) -> None:
        link = self._link
        start, end = [await asyncio.to_thread(dates.spoken, link.hub.workspace, at) for at in (before, now - kept)]
        notice = Notice(
            f"The bot was out of reach, and {link.name.title()} keeps messages for only {kept / timedelta(hours=1):g} "
            f"hours. Anything you sent between {start} and {end} did not arrive. Please send it again.",
            reply_to=link.conversations.address(DM),
            key=f"gap:{link.name}:{before.isoformat()}",
        )
        await link.hub.chat(self._state.conversations[DM]).notify(notice)

    async def _react(self, received: Received) -> None:
        async with self._reacting:  # one at a time, so that a backlog takes no connection from the answers
            try:
                await (await self._link.connection.platform()).react(received.conversation, received.id)
            except PlatformError as error:  # to press on through a rate limit would lengthen it for the answers too
                await asyncio.sleep(error.after or 0)

    async def _save(self) -> None:
        await self._supervisor.until_stored(self._link.store.save)
