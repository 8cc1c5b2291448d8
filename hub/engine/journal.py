"""What one chat keeps on disk: its log, and the queue that follows from it."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from hub.api.commands import CommandTable
from hub.api.values import Pending, Plan, Settled
from hub.chatlog import reader
from hub.chatlog.log import ChatLog
from hub.chatlog.reader import Stored
from hub.chatlog.records import Mark, Message, Output, Record, Result
from hub.drivers.contract import QuotaWindow
from hub.engine import checkpoint, format1
from hub.engine.checkpoint import Checkpoint
from hub.engine.origins import Origins, RecentKeys
from hub.engine.queue import Queue
from hub.runtime.errors import ClawError, NotFound
from hub.runtime.supervisor import Supervisor
from hub.workspace.settings import FORMAT_VERSION

R = TypeVar("R", bound=Record)
CHECKPOINT_EVERY = 1 << 18  # bytes of log that a start may have to read


class Journal:
    def __init__(
        self,
        path: Path,
        origins: Origins,
        supervisor: Supervisor,
        commands: CommandTable,
        on_record: Callable[[Record], None],
        on_settled: Callable[[Settled], None],
    ) -> None:
        self._origins = origins
        self._supervisor = supervisor
        self._commands = commands
        self._on_record = on_record
        self._on_settled = on_settled
        self._keys = RecentKeys(origins)
        self._saving = asyncio.Lock()
        self._saved_at = 0  # the offset of the last checkpoint that was written or begun
        self.queue = Queue()
        try:
            self._load(path)
        except OSError as error:
            raise ClawError(f"Can't read {path}: {error.strerror}.") from error
        self.log = ChatLog(path, self._appended)
        self._applied_to = self.log.end

    def _load(self, path: Path) -> None:
        saved = checkpoint.read(path)
        if not saved:
            format1.convert(path)
        elif saved.digest == checkpoint.digest(path, saved.offset):
            self.queue = Queue(saved.pending, saved.settled)
            self._saved_at = saved.offset
        for key in saved.keys if saved else ():
            self._keys.add(key)
        for stored in reader.forward(path, self._saved_at, bookkeeping=True):
            if stored.raw.get("origin") or self.queue.pending:  # the rest can't matter, and decoding it is slow
                self._apply(stored)
        if saved:
            self.queue.remove(saved.settled)

    def _apply(self, stored: Stored) -> None:
        self._keys.add(stored.record.key)
        self.queue.apply(stored.record, stored.start)

    def _appended(self, stored: Stored) -> None:
        self._apply(stored)
        self._applied_to = stored.end
        self.save_if_due()
        self._on_record(stored.record)

    async def append(self, record: R) -> R | None:
        """None if its key was seen before. On a full disk it raises StorageError."""
        if isinstance(record, Message):
            record = replace(record, format=FORMAT_VERSION)
        record = self._spelled(record)
        if record.key:
            return await self._origins.once(record.key, partial(self.log.append, record))
        return await self.log.append(record)

    def _spelled(self, record: R) -> R:
        if not (isinstance(record, Output) and record.buttons):
            return record
        buttons = (replace(button, command=self._commands.spelled(button.command)) for button in record.buttons)
        return replace(record, buttons=tuple(buttons))

    async def append_or_wait(self, record: R) -> R | None:
        return await self._supervisor.until_stored(partial(self.append, record))

    async def mark(self, mark: Mark, ids: Iterable[str]) -> None:
        await self.append_or_wait(replace(mark, marked=tuple(ids)))

    async def settle(
        self, ids: Sequence[str], result: Result, plan: Plan | None = None, quota: tuple[QuotaWindow, ...] = ()
    ) -> None:
        """The only way to an outcome. It passes over a message that has one, and goes on if it is cancelled."""
        messages = tuple(each.message for each in self.queue.begin_settling(ids))
        if not messages:
            return
        destinations = {message.reply_to for message in messages}
        result = replace(
            self._spelled(result),
            message_id=messages[-1].id,
            message_ids=tuple(message.id for message in messages),
            reply_to=messages[-1].reply_to if len(destinations) == 1 else "",
            exit_code=result.exit_code or int(result.outcome != "answered"),
        )

        async def write() -> None:
            stored = await self._supervisor.until_stored(partial(self.log.append, result))
            self._on_settled(Settled(messages, stored, plan, quota))

        await asyncio.shield(self._supervisor.spawn(write()))

    async def read(self, batch: Sequence[Pending]) -> list[Message]:
        """These messages in whole, as last edited."""

        def read_all() -> list[Message]:
            return [self._whole(pending) for pending in batch]

        if 0 <= self.log.end - min(pending.offset for pending in batch) < reader.QUICK_READ:
            with contextlib.suppress(NotFound):
                return [self._whole(pending, search=False) for pending in batch]
        return await asyncio.to_thread(read_all)

    def _whole(self, pending: Pending, search: bool = True) -> Message:
        message = self._record(pending.id, pending.offset, search)
        assert isinstance(message, Message)
        if not pending.edit_id:
            return message
        return replace(message, text=self._record(pending.edit_id, pending.edit_offset, search).text)

    def _record(self, record_id: str, offset: int, search: bool) -> Record:
        stored = next(reader.forward(self.log.path, offset, bookkeeping=True), None)
        if stored and stored.record.id == record_id:
            return stored.record
        if search and (stored := reader.find(self.log.path, record_id)):  # the log was edited under the hub
            return stored.record
        raise NotFound("This message was removed from the chat's log, so it was not run.")

    def save_if_due(self) -> None:
        if not 0 <= self._applied_to - self._saved_at <= CHECKPOINT_EVERY:
            self._saved_at = self._applied_to
            self._supervisor.spawn(self._save())

    async def save(self) -> None:
        if self._saved_at != self._applied_to:
            self._saved_at = self._applied_to
            await self._save()

    async def _save(self) -> None:
        async with self._saving:
            if self.log.closed or not self.log.path.exists():  # writing would bring a deleted chat's folder back
                return
            state = Checkpoint(
                format=2,
                offset=self._applied_to,
                digest=checkpoint.digest(self.log.path, self._applied_to),
                pending=self.queue.durable(),
                settled=list(self.queue.settled),
                keys=self._keys.all(),
            )
            with contextlib.suppress(ClawError):  # the next start then reads more of the log
                await asyncio.to_thread(checkpoint.write, self.log.path, state)

    async def close(self) -> None:
        async with self._saving:
            await self.log.close()
