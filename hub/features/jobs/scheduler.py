"""Notices when jobs are due, and when their files change."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime

from hub.api import Health, Hub, Notice, at_most, explain, paragraphs
from hub.features.jobs import occurrence
from hub.features.jobs.book import Book, Entry
from hub.features.jobs.clock import ClockWatch
from hub.features.jobs.watch import Edits

BATCH = 50  # runs between two saves. A chat remembers more keys than that, so a crash between them repeats none
# Looking for hand edits takes a fixed share of a core, however many chats there are. No sleep is longer than the
# time between two looks, because timers stand still while a laptop sleeps.
LOOK_SECONDS = 2
LONGEST_LOOK_SECONDS = 30
LOOK_SHARE = 0.0005


def now() -> datetime:
    return datetime.now(UTC)


class Scheduler:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._workspace = hub.workspace
        self._books: dict[str, Book] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._soonest: dict[str, datetime] = {}  # chat -> when the first of its jobs that is not firing is due
        self._told: dict[str, set[str]] = {}  # chat -> the problems that the owner knows of
        self._trouble: dict[str, str] = {}  # chat -> why its jobs could not be run or saved
        self._set_back: set[str] = set()  # the chats that have not been looked at since the clock went back
        self._edits = Edits(hub.workspace)
        self._clock = ClockWatch(now())
        self._changed = asyncio.Event()
        self._checks = asyncio.Semaphore(8)
        self._batches = asyncio.Semaphore(4)

    @asynccontextmanager
    async def opened(self, chat_id: str) -> AsyncIterator[Book]:
        """A chat's jobs as its file has them now, for one caller at a time."""
        if chat_id not in self._books:
            self._books[chat_id] = Book(self._workspace, chat_id)
        book = self._books[chat_id]
        async with self._locks[chat_id]:
            try:
                await asyncio.to_thread(book.refresh, now())
                yield book
            finally:
                self._soonest.pop(chat_id, None)
                dues = [entry.due for entry in book.entries.values() if entry.due and not entry.firing]
                if dues and chat_id not in self._trouble:
                    self._soonest[chat_id] = min(dues)
                self._changed.set()

    async def loop(self, health: Health) -> None:
        await self._hub.ready.wait()
        look_at = 0.0
        wanted = {path.stem for path in self._workspace.state.glob("jobs/*.json")}
        while self._hub.running:
            if time.monotonic() >= look_at:
                edited, cost = await asyncio.to_thread(self._edits.look)
                wanted |= edited | self._trouble.keys()
                look_at = time.monotonic() + min(max(LOOK_SECONDS, cost / LOOK_SHARE), LONGEST_LOOK_SECONDS)
            instant = self._read_clock()
            if not self._clock.is_doubted:
                wanted |= {chat_id for chat_id, soonest in self._soonest.items() if soonest <= instant}
            wanted |= self._set_back
            self._set_back.clear()
            while wanted:
                await self._visit(wanted.pop())
            if self._trouble:
                health.failed(next(iter(self._trouble.values())))
            else:
                health.ok()
            await self._sleep(look_at - time.monotonic())

    def _read_clock(self) -> datetime:
        instant = now()
        self._clock.read(instant)
        if self._clock.went_back:
            self._set_back.update(self._books)
        return instant

    async def _sleep(self, seconds: float) -> None:
        self._changed.clear()
        if self._soonest and not self._clock.is_doubted:
            seconds = min(seconds, (min(self._soonest.values()) - now()).total_seconds())
        async with at_most(seconds):
            await self._changed.wait()

    async def _visit(self, chat_id: str) -> None:
        with self._contained(chat_id):
            async with self.opened(chat_id) as book:
                self._start(chat_id, book)
                at_rest = not any(entry.firing for entry in book.entries.values())  # else the runs decide how it went
                await asyncio.to_thread(book.save, now())
                if at_rest:
                    self._trouble.pop(chat_id, None)
            await self._report(chat_id, book)

    @contextmanager
    def _contained(self, chat_id: str) -> Iterator[None]:
        """One chat's trouble stops no other chat's jobs. It is tried again at the next look."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            self._trouble[chat_id] = f'The jobs of chat "{chat_id}" wait: {explain(error)}'
            self._soonest.pop(chat_id, None)

    async def _report(self, chat_id: str, book: Book) -> None:
        problems = {broken.error for broken in book.broken.values()}
        if book.unreadable:
            problems = {f"{book.unreadable} This chat's jobs wait until that is mended."}
        if new := sorted(problems - self._told.get(chat_id, set())):
            more = [f"And {len(new) - 5:,} more: see `clawmini jobs list`."] if new[5:] else []
            await self._hub.chat(chat_id).notify(Notice(paragraphs(*new[:5], *more), source="job"))
        self._told[chat_id] = problems

    def _start(self, chat_id: str, book: Book) -> None:
        instant = self._read_clock()
        if self._clock.is_doubted:
            return
        due = [entry for entry in book.entries.values() if entry.due and entry.due <= instant and not entry.firing]
        plain = sorted((entry for entry in due if not entry.raw.get("check")), key=lambda entry: entry.due or instant)
        for entry in due:
            entry.firing = True
        if plain:
            self._hub.supervisor.spawn(self._fire(chat_id, book, plain, self._batches))
        for entry in due:
            if entry.raw.get("check"):  # it may take a minute, so no other job waits for it
                self._hub.supervisor.spawn(self._fire(chat_id, book, [entry], self._checks))

    async def _fire(self, chat_id: str, book: Book, entries: Sequence[Entry], slots: asyncio.Semaphore) -> None:
        """A job's clock moves on only once its run is stored."""
        before = self._trouble.get(chat_id)
        for start in range(0, len(entries), BATCH):
            async with slots:
                for entry in entries[start : start + BATCH]:
                    instant = self._read_clock()
                    is_due = entry.due and entry.due <= instant and not self._clock.is_doubted
                    if is_due and self._hub.running and book.entries.get(entry.id) is entry:
                        with self._contained(chat_id):
                            await occurrence.come_due(self._hub, chat_id, book, entry, instant)
                    entry.firing = False
                with self._contained(chat_id):
                    async with self.opened(chat_id):
                        await asyncio.to_thread(book.save, now())
                        if self._trouble.get(chat_id) is before:
                            self._trouble.pop(chat_id, None)
