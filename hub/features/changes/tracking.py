"""Takes a snapshot before and after each turn, and ends its answer with what changed."""

import asyncio
import logging
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from hub.api import (
    Button,
    Chat,
    ClawError,
    Hub,
    Notice,
    OverLimit,
    Plan,
    Result,
    counted,
    explain,
    is_sandboxed,
    traits_of,
)
from hub.api.snapshots import StoredPlan, is_echo
from hub.api.undo import Undo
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


class Tracker(Undo):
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
            folder.running[chat.id].tool_times = _tool_times(chat, plan)
            ending = self._hub.supervisor.spawn(self._end(chat, folder, _may_have_acted(chat, plan), has_ended, saving))
            self._endings[chat.id] = ending
            is_halted = chat.turn is not None and chat.turn.ending
            await asyncio.wait([ending], timeout=STOP_WAITS if is_halted else ANSWER_WAITS)

    async def finishing(self, chat: Chat, plan: Plan, result: Result) -> Result:
        return self._with_last_line(chat, result)

    async def interrupted(self, chat: Chat, plan: StoredPlan, result: Result) -> Result:
        if chat.id not in self._endings:  # it was the last hub that ran it
            self._endings[chat.id] = self._hub.supervisor.spawn(self._cut_off(chat, Path(plan.directory)))
            await asyncio.wait([self._endings[chat.id]], timeout=ANSWER_WAITS)
        return self._with_last_line(chat, result)

    @asynccontextmanager
    async def covering(self, chat: Chat) -> AsyncIterator[None]:
        """It holds the folder's lock, so no turn begins there meanwhile."""
        async with AsyncExitStack() as stack:
            with suppress(ClawError):  # the chat's turns say why there are no snapshots
                folder = self._folders.of(chat)
                await stack.enter_async_context(folder.lock)
                stack.push_async_callback(self._record_quietly, folder, await folder.begin(chat))
            yield

    async def _record_quietly(self, folder: Folder, turn: Running) -> None:
        try:
            await self._record(folder, turn)
        except ClawError as error:
            log.warning("What changed in %s can't be undone: %s", folder.path, error)

    async def _cut_off(self, chat: Chat, directory: Path) -> Change | None:
        with suppress(ClawError):  # the chat's next turn says why there are no snapshots
            folder = self._folders.at(directory)
            if await asyncio.to_thread(folder.ledger.starts) or folder.cut_off:
                async with folder.lock:
                    await folder.open()
                    return folder.cut_off.pop(chat.id, None)
        return None

    def _with_last_line(self, chat: Chat, result: Result) -> Result:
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
        return self._folders.are_wanted and not self._has_own_worktree(chat, plan)

    def _has_own_worktree(self, chat: Chat, plan: Plan) -> bool:
        """A sub-agent may also work in the worktree of its parent's branch."""
        directory = plan.agent.directory
        if chat.settings.parent is None or ".worktrees" not in directory.parts:
            return False
        return directory != self._hub.root_of(chat).plan().agent.directory

    async def _start(self, chat: Chat, folder: Folder) -> None:
        view = chat.turn
        assert view
        async with folder.lock:
            try:
                turn = await folder.begin(self._hub.root_of(chat), view.id, partial(self._show_progress, chat))
            except OverLimit:
                self._too_large_until[folder] = time.monotonic() + TOO_LARGE_FOR
                raise
            if view.messages[0].continues:
                turn = await folder.continued(turn, view.messages[0].continues)
            folder.running[chat.id] = turn

    async def _end(
        self, chat: Chat, folder: Folder, may_have_acted: bool, has_ended: asyncio.Event, saving: asyncio.Task[bool]
    ) -> Change | None:
        turn = folder.running[chat.id]
        change = None
        try:
            if may_have_acted and not _is_part_of_parents(chat, folder):
                async with folder.lock:
                    change = await self._record(folder, turn)
            has_ended.set()
            if await saving:
                await asyncio.to_thread(folder.ledger.delete, turn.start)
        except ClawError as error:
            await self._say_once(chat, f"This turn can't be undone. {error}")
        finally:
            has_ended.set()
            del folder.running[chat.id]
        if change or folder.needs_pruning:
            self._hub.supervisor.spawn(_tidy(folder))
        return change

    async def _record(self, folder: Folder, turn: Running) -> Change | None:
        """Of two turns that overlap, one ends while the other runs. A turn's own sub-agents are part of it."""
        for other in self._folders.at_work_around(folder):
            if other.start.chat_id != turn.start.chat_id:
                turn.doubt = OVERLAPPED
                other.doubt = OVERLAPPED
        return await folder.record(turn)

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


def _reports_tools(plan: Plan) -> bool:
    """A CLI that announces a tool late says nothing of one that its own sandbox stopped halfway."""
    traits = traits_of(plan.agent)
    return traits.announces_tools or (traits.warm and is_sandboxed(plan.agent, traits))


def _may_have_acted(chat: Chat, first: Plan) -> bool:
    """If an agent that reports its tools used none, whatever changed was somebody else's doing."""
    turn = chat.turn
    if not (turn and turn.plan):
        return False
    if turn.plan.fallback or not _reports_tools(first):
        return True
    if turn.messages[0].continues:  # before the restart
        return True
    ids = {message.id for message in turn.messages}
    return bool(turn.tool) or turn.ending or any(each.acted for each in chat.pending if each.id in ids)


def _tool_times(chat: Chat, first: Plan) -> tuple[tuple[float, float], ...]:
    """Empty if an agent ran that does not report its tools."""
    turn = chat.turn
    if turn and turn.plan and not turn.plan.fallback and _reports_tools(first):
        return turn.tool_times
    return ()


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


async def _tidy(folder: Folder) -> None:
    async with folder.lock:
        try:
            await folder.snapshots.look_ahead()
            if folder.needs_pruning:
                await folder.prune()
        except ClawError as error:
            log.warning("The snapshots of %s were not tidied: %s", folder.path, error)
