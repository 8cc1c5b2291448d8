"""The `Inbox` that a platform receives into: it keeps track of contact, and leaves each message to `Intake`."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from adapters.core.incoming.intake import Intake
from adapters.core.link import Link
from adapters.core.messages import DM, Received
from adapters.markdown import render
from hub.api import Hub, Notice, StorageError, dates

NOTE_CONTACT_EVERY = timedelta(minutes=10)


class TurnHold:
    """Holds turns back while a backlog comes in, since its last message may be /stop."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._hold: ExitStack | None = None
        self.is_behind = True

    def hold(self) -> None:
        if self.is_behind and not self._hold:
            self.hold_afresh()

    def hold_afresh(self) -> None:
        earlier = self._hold
        self._hold = ExitStack()
        self._hold.enter_context(self._hub.catching_up())
        if earlier:
            earlier.close()

    def hold_queued_work(self) -> None:
        """At a start. With nothing queued, no turn has to wait for the connection."""
        if any(chat.pending for chat in self._hub.chats.values()):
            self.hold()

    def end(self) -> None:
        """Turns start again, once any /stop that came has been carried out."""
        if self._hold:
            self._hub.supervisor.spawn(self._release(self._hold))
            self._hold = None

    async def _release(self, hold: ExitStack) -> None:
        with hold:
            while self._is_stop_due():
                await self._hub.changed.wait()

    def _is_stop_due(self) -> bool:
        names = {each.command for chat in self._hub.chats.values() for each in chat.pending}
        return any(command.stops and command.name in names for command in self._hub.commands)


class Reception:
    def __init__(self, link: Link, intake: Intake) -> None:
        self._link = link
        self._intake = intake
        self._state = link.store.state
        self._supervisor = link.hub.supervisor
        self.first_start = self._state.since is None
        self._state.since = self._state.since or datetime.now(UTC)
        self._first_login: datetime | None = None
        self._renderer_loaded = False
        self.turn_hold = TurnHold(link.hub)
        self._stops_ahead: list[Received] = []  # previewed, and not yet accepted
        self._stuck = False  # on a message for which the disk has no room
        self._saving_later: asyncio.Task[None] | None = None

    @property
    def since(self) -> datetime:
        assert self._state.since
        return self._state.since

    @property
    def conversations(self) -> Sequence[str]:
        return list(self._state.conversations)

    async def logged_in(self, bot_id: str) -> None:
        state = self._state
        clock = self._link.connection.clock
        self._first_login = self._first_login or clock.now()
        if not state.bot_id:  # until now, there was only this machine's clock to go by
            state.since = self.since + clock.ahead
        state.since = min(self.since, clock.now())
        if state.bot_id != bot_id:
            if state.bot_id:  # another bot: its news begins where the old one was last heard
                state.since = state.last_contact or self.since
                state.positions.clear()
                state.progress.clear()
                state.requests.clear()
            state.bot_id = bot_id
            await self._save()

    def lost(self) -> None:
        self._stops_ahead.clear()
        self.behind()
        self.turn_hold.end()

    def behind(self) -> None:
        self.turn_hold.is_behind = True
        self._intake.answerable.is_prompt = False

    async def accept_history(self, history: Sequence[Received], bot_wrote_at: Iterable[datetime]) -> None:
        edits = [each for each in history if each.kind == "edit" and self._intake.is_stored(each)]
        messages = [each for each in history if each.kind != "edit"]
        news = [*edits, *await self.sift(messages, bot_wrote_at)]
        for received in news:
            self.preview(received)
        for received in news:
            await self.accept(received)

    async def sift(self, history: Sequence[Received], bot_wrote_at: Iterable[datetime] = ()) -> Sequence[Received]:
        assert self._first_login
        last_word = max((at for at in bot_wrote_at if at < self._first_login), default=self.since)
        history = [replace(each, followed=each.followed or each.sent_at < last_word) for each in history]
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
        if not (self._stops_ahead or self.turn_hold.is_behind):
            self.turn_hold.end()

    async def _store(self, received: Received) -> bool:
        if self._stops_ahead:  # or it would begin to run before the /stop is stored
            self.turn_hold.hold_afresh()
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
        self.turn_hold.hold()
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
        self.turn_hold.is_behind = False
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
        text = (
            f"The bot was out of reach, and {link.name.title()} keeps messages for only {kept / timedelta(hours=1):g} "
            f"hours. Anything you sent between {start} and {end} did not arrive. Please send it again."
        )
        await self._notify(DM, text, before.isoformat())

    async def report(self, conversation: str, text: str, key: str) -> None:
        await self._supervisor.until_stored(lambda: self._notify(conversation, text, key))

    async def _notify(self, conversation: str, text: str, key: str) -> None:
        link = self._link
        notice = Notice(text, reply_to=link.conversations.address(conversation), key=f"gap:{link.name}:{key}")
        await link.hub.chat(self._state.conversations[conversation]).notify(notice)

    async def _save(self) -> None:
        """Receiving goes on without it if the disk is full, or a /stop could not get through."""
        try:
            await self._link.store.save()
        except StorageError:
            if not self._saving_later or self._saving_later.done():
                self._saving_later = self._supervisor.spawn(self._supervisor.until_stored(self._link.store.save))
