"""Wires the engine's parts together, and starts and stops them. `hub.api.Hub` says what plug-ins get of it."""

import asyncio
import contextlib
import logging
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar, cast

from hub.api.chat import Chat
from hub.api.commands import CommandTable
from hub.api.hooks import Hooks
from hub.chatlog.records import Message, Notice
from hub.drivers.contract import RunResult
from hub.engine.approvals import Approvals
from hub.engine.catch_up import CatchUp
from hub.engine.chat import ChatResources, LiveChat
from hub.engine.execution import Executor
from hub.engine.fallbacks import Failover
from hub.engine.journal import Journal
from hub.engine.origins import Origins
from hub.engine.requests import RequestDesk
from hub.engine.restores import Seal
from hub.engine.runs import Runner
from hub.engine.sessions import SessionPool
from hub.engine.slots import Slots
from hub.engine.turn_loop import TurnResources
from hub.engine.usage import UsageBook
from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.runtime.signals import Signal
from hub.runtime.supervisor import Supervisor
from hub.runtime.tasks import logging_failure
from hub.runtime.timing import at_most
from hub.workspace import chats
from hub.workspace.agents import Agent
from hub.workspace.files import remove_drafts
from hub.workspace.paths import Workspace
from hub.workspace.settings import last_good_settings

log = logging.getLogger(__name__)
T = TypeVar("T")
GRACE = 5.0  # seconds that a running turn gets at shutdown


class LiveHub:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.hooks = Hooks()
        self.commands = CommandTable()
        self.supervisor = Supervisor()
        self.launcher = Launcher(workspace.run / "children")
        self.requests = RequestDesk(workspace, self._shown_in)
        self.sessions = SessionPool(
            workspace, self.hooks, self.supervisor, self.launcher, self._run_own_turn, self._notify
        )
        self.usage = UsageBook(workspace, self.supervisor)
        self.changed = Signal()
        self.ready = asyncio.Event()
        self.running = False
        self.chats: dict[str, LiveChat] = {}
        self._seal = Seal(workspace)
        self.restored_at = self._seal.restored_at
        self._origins = Origins()
        self._catch_up = CatchUp()
        self._approvals = Approvals(self.requests, lambda chat_id: self.root_of(self.chat(chat_id)))
        self._runner = Runner(workspace, self.hooks, self.sessions, self._approvals)
        self._failover = Failover(workspace)
        executor = Executor(
            self.hooks, self.commands, self.supervisor, self.sessions, self._runner, self._failover, self.usage
        )
        slots = Slots(lambda: last_good_settings(workspace).max_concurrent_runs)
        turns = TurnResources(self.commands, executor, slots, self._catch_up, lambda: self.running)
        self._for_chats = ChatResources(
            workspace, self.hooks, self.supervisor, self._origins, self.requests, self._approvals, turns, self.changed
        )
        for chat_id in chats.all_ids(workspace):  # before any plug-in asks whether a key was seen
            try:
                self.chat(chat_id)
            except ClawError as error:
                log.warning("%s", error)

    def chat(self, chat_id: str) -> LiveChat:
        if chat_id not in self.chats:
            self.chats[chat_id] = LiveChat(chat_id, self._for_chats)
            self.chats[chat_id].wake()  # its files may not have been readable at the start
        return self.chats[chat_id]

    def root_of(self, chat: Chat) -> LiveChat:
        root = self.chat(chat.id)
        passed = {root.id}
        while (parent := root.settings.parent) and parent not in passed:
            passed.add(parent)
            root = self.chat(parent)
        return root

    def owner_chats(self) -> list[Chat]:
        ids = {mapped() for mapped in self.hooks.owner_chats} or {last_good_settings(self.workspace).chats.default_id}
        return [self.chat(chat_id) for chat_id in sorted(ids)]

    def forget_quotas(self) -> bool:
        return self._failover.forget()

    def has_seen(self, key: str) -> bool:
        return key in self._origins.seen

    def catching_up(self) -> AbstractContextManager[None]:
        return self._catch_up.holding()

    def get(self, kind: Callable[..., T]) -> T:
        for feature in self.hooks.features:
            if kind in type(feature).__mro__:
                return cast(T, feature)
        raise ClawError(f"{kind.__name__} is not running. `clawmini status` says why.")

    async def aside(self, chat_id: str, agent: Agent, text: str) -> RunResult:
        self.usage.require_budget()
        result = await self._runner.aside(chat_id, agent, text)
        self.usage.add([result.usage] if result.usage else [], turns=0)
        return result

    def _shown_in(self, chat_id: str) -> tuple[Chat, Journal]:
        root = self.root_of(self.chat(chat_id))
        return root, root.journal

    async def _run_own_turn(self, chat_id: str, message: Message) -> None:
        if chat_id in self.chats:
            await self.chats[chat_id].run_own_turn(message)

    async def _notify(self, chat_id: str, notice: Notice) -> None:
        chat = self.chats.get(chat_id)
        if chat and not chat.log.closed:
            await chat.notify_or_wait(notice)

    async def delete_chat(self, chat_id: str) -> None:
        chats.require(self.workspace, chat_id)
        await asyncio.shield(self._delete(self.chat(chat_id)))  # a chat left half closed would take no message

    async def _delete(self, chat: LiveChat) -> None:
        await chat.stop()
        await chat.close()
        await self.sessions.release(chat.id)
        await chat.journal.close()
        if self.chats.get(chat.id) is not chat:  # another call has deleted it meanwhile
            return
        del self.chats[chat.id]
        chat.touch()
        self._approvals.forget(chat.id)
        remains = chats.set_aside(self.workspace, chat.id)
        await self._forget(chat.id)
        await asyncio.to_thread(remains.cleanup)

    async def forget_deleted_chats(self) -> None:
        """Tell the plug-ins of the chats that were deleted while no hub ran."""
        for marker in list(self.workspace.deleted_chats.glob("[!.]*")):
            await self._forget(marker.name)
            with contextlib.suppress(OSError):  # a disk that is read-only must not stop the start
                marker.unlink()

    async def _forget(self, chat_id: str) -> None:
        for hook in self.hooks.deleted:
            with logging_failure():
                await hook(chat_id)

    async def clear_up(self) -> None:
        """End and remove what the last hub left. It comes before any plug-in, whose children it would end too."""
        await self.launcher.end_all()
        shutil.rmtree(self.workspace.scratch, ignore_errors=True)

    async def hold_restored(self) -> None:
        """It comes before any plug-in, whose new messages it would hold too."""
        if self._seal.is_broken:
            log.warning("The workspace is a copy, such as a restored backup. What waited in it is not run unasked.")
            for chat in self.chats.values():
                await chat.hold_restored()
        await asyncio.to_thread(self._seal.renew)

    def start(self) -> None:
        with contextlib.suppress(ClawError):  # the chat's next turn reports it
            for owner_chat in self.owner_chats():
                self.sessions.warm_up(owner_chat.plan())
        self.running = True
        for chat in list(self.chats.values()):
            chat.wake()
            chat.journal.save_if_due()
        self.ready.set()
        self.supervisor.spawn(asyncio.to_thread(remove_drafts, self.workspace.home))

    async def drain(self) -> None:
        """Start no more agents, and give the running ones a little time. Messages are still stored."""
        self.running = False
        for chat in self.chats.values():
            chat.halt_unless_started()
        async with at_most(GRACE):
            while any(chat.is_busy for chat in self.chats.values()):
                await self.changed.wait()
        async with at_most(2 * GRACE):  # only a full disk takes this long
            await asyncio.gather(*(chat.halt_for_shutdown() for chat in self.chats.values()))
            await self.sessions.release()

    async def close(self) -> None:
        await asyncio.gather(*(chat.close() for chat in self.chats.values()))
        await self.supervisor.close()
        await self.launcher.end_all()
        with contextlib.suppress(ClawError):  # the logs hold the truth; these only spare the next start some reading
            await self.usage.save()
        for chat in list(self.chats.values()):
            await chat.journal.save()
