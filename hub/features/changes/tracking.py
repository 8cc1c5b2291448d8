"""Takes a snapshot before and after each turn, and ends its answer with what changed."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from hub.api import Button, Chat, ClawError, Hub, Notice, OverLimit, Plan, Result, counted, explain, traits_of
from hub.api.snapshots import is_echo
from hub.features.changes import wording
from hub.features.changes.folders import Folder, Folders, Running
from hub.features.changes.ledger import Change, Start

log = logging.getLogger(__name__)
OVERLAPPED = "Another turn was at work in this folder at the same time, so some of this may be its doing."
SAVE_START_AFTER = 0.2  # seconds, so that a quick turn writes nothing
# Seconds for the snapshot after a turn. A slower one goes on alone: the turn can be undone, but has no last line.
ANSWER_WAITS = 30
STOP_WAITS = 2
TOO_LARGE_FOR = 3600  # seconds before such a folder is counted again


class Tracker:
    def __init__(self, hub: Hub, folders: Folders) -> None:
        self._hub = hub
        self._folders = folders
        self._endings: dict[str, asyncio.Task[Change | None]] = {}  # by chat, for its latest run
        self._too_large_until: dict[Folder, float] = {}
        self._told: set[str] = set()

    @asynccontextmanager
    async def around_run(self, chat: Chat, plan: Plan) -> AsyncIterator[None]:
        if earlier := self._endings.get(chat.id):
            await asyncio.wait([earlier])
            self._endings.pop(chat.id, None)
        folder = await self._begin(chat, plan)
        if not folder:
            yield
            return
        has_ended = asyncio.Event()
        saving = self._hub.supervisor.spawn(_keep_start(folder, folder.running[chat.id].start, has_ended))
        try:
            yield
        finally:
            ending = self._hub.supervisor.spawn(self._end(chat, folder, _may_have_acted(chat, plan), has_ended, saving))
            self._endings[chat.id] = ending
            is_halted = chat.turn is not None and chat.turn.ending
            await asyncio.wait([ending], timeout=STOP_WAITS if is_halted else ANSWER_WAITS)

    async def finishing(self, chat: Chat, plan: Plan, result: Result) -> Result:
        ending = self._endings.get(chat.id)
        if not (ending and ending.done()):
            return result
        change = self._endings.pop(chat.id).result()
        if not change or change.chat_id != chat.id:
            return result
        parts = [change.summary]
        if change.uncovered:
            parts.append(f"Can't be undone: {wording.with_reasons(change.uncovered)}")
        buttons = result.buttons
        if change.summary:
            buttons += (Button("Diff", f"/diff #{change.id}"), Button("Undo", f"/undo #{change.id}"))
        return replace(result, footer=". ".join(filter(None, [result.footer, *parts])), buttons=buttons)

    async def _begin(self, chat: Chat, plan: Plan) -> Folder | None:
        """None if the turn runs without snapshots."""
        try:
            if not self._needs_snapshots(chat, plan):
                return None
            folder = self._folders.at(plan.agent.directory)
            if time.monotonic() < self._too_large_until.get(folder, 0):
                return None
            await self._start(chat, folder)
        except ClawError as error:
            await self._say_once(chat, f"Turns here can't be undone. {error}")
            return None
        return folder

    def _needs_snapshots(self, chat: Chat, plan: Plan) -> bool:
        agent = plan.agent
        if agent.settings.access != "full" or is_echo(agent) or not agent.directory.is_dir():
            return False
        has_own_worktree = ".worktrees" in agent.directory.parts and chat.settings.parent is not None
        return self._folders.are_wanted and not has_own_worktree

    async def _start(self, chat: Chat, folder: Folder) -> None:
        async with folder.lock:
            try:
                await folder.open()
                snapshot = await folder.snapshots.take(partial(self._show_progress, chat), tidy=not folder.running)
            except OverLimit:
                self._too_large_until[folder] = time.monotonic() + TOO_LARGE_FOR
                raise
            head = await folder.repository.head()
            owner = self._hub.root_of(chat)
            turn = Running(Start(uuid.uuid4().hex[:8], owner.id, folder.now(), snapshot, head))
            folder.running[chat.id] = turn

    async def _end(
        self, chat: Chat, folder: Folder, may_have_acted: bool, has_ended: asyncio.Event, saving: asyncio.Task[bool]
    ) -> Change | None:
        turn = folder.running[chat.id]
        change = None
        try:
            if may_have_acted and not _is_part_of_parents(chat, folder):
                async with folder.lock:
                    self._note_overlaps(turn, folder)
                    change = await folder.record(turn.start, turn.doubt)
            has_ended.set()
            if await saving:
                await asyncio.to_thread(folder.ledger.delete, turn.start)
        except ClawError as error:
            await self._say_once(chat, f"This turn can't be undone. {error}")
        finally:
            has_ended.set()
            del folder.running[chat.id]
        if folder.needs_pruning:
            self._hub.supervisor.spawn(_prune(folder))
        return change

    def _note_overlaps(self, turn: Running, folder: Folder) -> None:
        """Of two turns that overlap, one ends while the other runs. A turn's own sub-agents are part of it."""
        for other in self._folders.at_work_around(folder):
            if other.start.chat_id != turn.start.chat_id:
                turn.doubt = OVERLAPPED
                other.doubt = OVERLAPPED

    async def _show_progress(self, chat: Chat, count: int) -> None:
        await _say(chat, Notice(f"Saving {counted(count, 'file')} first, so that turns can be undone…", silent=True))

    async def _say_once(self, chat: Chat, text: str) -> None:
        key = f"snapshots:{uuid.uuid5(uuid.NAMESPACE_OID, ascii((chat.id, text))).hex}"
        if key not in self._told:
            self._told.add(key)
            await _say(chat, Notice(text, key=key, silent=True))


async def _say(chat: Chat, notice: Notice) -> None:
    turn = chat.turn
    try:
        await chat.notify(replace(notice, message_id=turn.id, reply_to=turn.reply_to) if turn else notice)
    except ClawError as error:  # the disk is full, which the turn deals with
        log.warning("%s", explain(error))


def _may_have_acted(chat: Chat, first: Plan) -> bool:
    """A warm agent reports each tool. If it used none, whatever changed was somebody else's doing."""
    turn = chat.turn
    if not (turn and turn.plan):
        return False
    if turn.plan.fallback or not traits_of(first.agent).warm:
        return True
    ids = {message.id for message in turn.messages}
    return bool(turn.tool) or turn.ending or any(each.acted for each in chat.pending if each.id in ids)


def _is_part_of_parents(chat: Chat, folder: Folder) -> bool:
    """Whether the turn of the chat that the owner sees spans this sub-agent's."""
    start = folder.running[chat.id].start
    parent = folder.running.get(start.chat_id)
    return parent is not None and parent.start.began < start.began


async def _keep_start(folder: Folder, start: Start, has_ended: asyncio.Event) -> bool:
    """Whether it was written, which it is unless the turn ends at once."""
    try:
        async with asyncio.timeout(SAVE_START_AFTER):
            await has_ended.wait()
    except TimeoutError:
        try:
            await asyncio.to_thread(folder.ledger.save, start)
        except ClawError as error:
            log.warning("%s", explain(error))
        return True
    return False


async def _prune(folder: Folder) -> None:
    async with folder.lock:
        try:
            if folder.needs_pruning:
                await folder.prune()
        except ClawError as error:
            log.warning("The snapshots of %s were not pruned: %s", folder.path, error)
