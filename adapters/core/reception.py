"""The `Inbox` that a platform receives into: it keeps track of contact, and leaves each message to `Intake`."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from adapters.core.backlog import CatchUp
from adapters.core.intake import Intake
from adapters.core.link import Link
from adapters.core.messages import DM, Received
from adapters.markdown import render
from hub.api import Notice, StorageError, dates

NOTE_CONTACT_EVERY = timedelta(minutes=10)


class Reception:
    def __init__(self, link: Link, intake: Intake) -> None:
        self._link = link
        self._intake = intake
        self._state = link.store.state
        self._supervisor = link.hub.supervisor
        self.first_start = self._state.since is None
        self.since = self._state.since = self._state.since or datetime.now(UTC)
        self._renderer_loaded = False
        self.catch_up = CatchUp(link.hub)
        self._stops_ahead: list[Received] = []  # previewed, and not yet accepted
        self._stuck = False  # on a message for which the disk has no room
        self._saving_later: asyncio.Task[None] | None = None

    @property
    def conversations(self) -> Sequence[str]:
        return list(self._state.conversations)

    async def logged_in(self, bot_id: str) -> None:
        state = self._state
        clock = self._link.connection.clock
        if not state.bot_id:  # until now, there was only this machine's clock to go by
            self.since += clock.ahead
        self.since = state.since = min(self.since, clock.now())
        if state.bot_id != bot_id:
            if state.bot_id:  # another bot: its news begins where the old one was last heard
                self.since = state.since = state.last_contact or self.since
                state.positions.clear()
                state.progress.clear()
                state.requests.clear()
            state.bot_id = bot_id
            await self._save()

    def lost(self) -> None:
        self._stops_ahead.clear()
        self.behind()
        self.catch_up.end()

    def behind(self) -> None:
        self.catch_up.is_behind = True
        self._intake.answerable.is_prompt = False

    async def sift(self, history: Sequence[Received]) -> Sequence[Received]:
        return await self._intake.sift(history)

    def preview(self, received: Received) -> None:
        if received not in self._stops_ahead and self._intake.chat_stopped_by(received):
            self._stops_ahead.append(received)
            if self._stuck:
                self._stop_now(received)

    def _stop_now(self, received: Received) -> None:
        """The message itself is stored in its turn, and then drops what was stuck ahead of it."""
        if chat := self._intake.chat_stopped_by(received):
            self._supervisor.spawn(chat.stop())

    def _forget_stop(self, received: Received) -> None:
        self._stops_ahead = [each for each in self._stops_ahead if each.id != received.id]
        self._let_turns_start()

    def _let_turns_start(self) -> None:
        if not (self._stops_ahead or self.catch_up.is_behind):
            self.catch_up.end()

    async def _store(self, received: Received) -> bool:
        if self._stops_ahead:  # or it would begin to run before the /stop is stored
            self.catch_up.hold_afresh()
        try:
            is_news = await self._intake.store(received)
        except StorageError:
            self._intake.answerable.is_prompt = False
            if not self._stuck:
                self._stuck = True
                for stop in self._stops_ahead:
                    self._stop_now(stop)
            raise
        self._stuck = False
        return is_news

    async def accept(self, received: Received) -> bool:
        if not self._intake.hears(received):
            self._forget_stop(received)
            return False
        self.catch_up.hold()
        is_news = await self._supervisor.until_stored(lambda: self._store(received))
        self._forget_stop(received)
        if is_news and received.kind == "message":
            self._supervisor.spawn(self._link.reactions.mark(received.conversation, received.id))
        if not self._renderer_loaded:  # while the agent works, rather than when its answer is waiting
            self._renderer_loaded = True
            platform = await self._link.connection.platform()
            self._supervisor.spawn(asyncio.to_thread(render, "Ready", platform.dialect))
        return True

    def position(self, name: str) -> str | None:
        return self._state.positions.get(name)

    async def advance(self, name: str, position: str) -> None:
        self._state.positions[name] = position
        await self._save()

    async def alive(self) -> None:
        self._link.connection.health.ok()
        self.catch_up.is_behind = False
        self._let_turns_start()
        self._intake.answerable.is_prompt = True
        now = self._link.connection.clock.now()
        before = self._state.last_contact
        if before and timedelta() <= now - before < NOTE_CONTACT_EVERY:
            return
        kept = (await self._link.connection.platform()).limits.retention_seconds
        if before and kept and (now - before).total_seconds() > kept:
            try:
                await self._report_gap(before, now, timedelta(seconds=kept))
            except StorageError:
                return  # the next call tries again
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

    async def _save(self) -> None:
        """Receiving goes on without it if the disk is full, or a /stop could not get through."""
        try:
            await self._link.store.save()
        except StorageError:
            if not self._saving_later or self._saving_later.done():
                self._saving_later = self._supervisor.spawn(self._supervisor.until_stored(self._link.store.save))
