"""The running hub: its chats, and the parts that they share."""

import asyncio
import contextlib
import logging
import shutil
import uuid
from dataclasses import replace
from typing import Literal, TypeVar

from hub.chatlog.history import last_text
from hub.chatlog.records import Record
from hub.engine.approvals import Approvals
from hub.engine.chat import Chat
from hub.engine.command_table import CommandTable
from hub.engine.hooks import Hooks, Run
from hub.engine.messages import Incoming, Message
from hub.engine.origins import Origins
from hub.engine.pool import Pool
from hub.engine.slots import Slots
from hub.engine.turn import Halt
from hub.engine.usage import Ledger
from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError, Invalid, OverLimit
from hub.runtime.signals import Signal
from hub.runtime.sizes import TEXT_LIMIT, TOO_LONG
from hub.runtime.supervisor import Supervisor
from hub.runtime.timing import at_most
from hub.workspace import chats
from hub.workspace.files import remove_drafts
from hub.workspace.paths import Workspace
from hub.workspace.sessions import current_session
from hub.workspace.settings import last_good_settings

log = logging.getLogger(__name__)
T = TypeVar("T")
QUEUE_LIMIT = 1000
GRACE = 5.0  # seconds that a running turn gets at shutdown


class Hub:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.hooks, self.commands, self.supervisor, self.origins = Hooks(), CommandTable(), Supervisor(), Origins()
        self.launcher = Launcher(workspace.run / "children")
        self.slots = Slots(lambda: last_good_settings(workspace).max_concurrent_runs)
        self.pool, self.approvals, self.usage = Pool(self), Approvals(self), Ledger(workspace, self.supervisor)
        self.chats: dict[str, Chat] = {}
        self.changed = Signal()  # any chat changed, or one was added or deleted
        self.ready = asyncio.Event()  # every plug-in has started, and turns are being taken
        self.running = False
        for chat_id in chats.all_ids(workspace):  # before any plug-in asks whether a key was seen
            try:
                self.chat(chat_id)
            except ClawError as error:
                log.warning("%s", error)

    def chat(self, chat_id: str) -> Chat:
        """Any valid id will do: the chat's folder is made when something is first stored in it."""
        if chat_id not in self.chats:
            chat = self.chats[chat_id] = Chat(self, chat_id)
            if chat.inbox.pending:  # its files could not be read at the start
                chat.lane.wake()
        return self.chats[chat_id]

    def root_of(self, chat: Chat) -> Chat:
        """The chat that the owner sees: a sub-agent's topmost parent."""
        passed = {chat.id}
        while (parent := chat.settings.parent) and parent not in passed:
            passed.add(parent)
            chat = self.chat(parent)
        return chat

    def get(self, kind: type[T]) -> T:
        """What a feature put in `hooks.features`."""
        for feature in self.hooks.features:
            if isinstance(feature, kind):
                return feature
        raise ClawError(f"{kind.__name__} is not running. `clawmini status` says why.")

    async def submit(self, chat_id: str, incoming: Incoming) -> Record | None:
        """Store a message, which will then get an outcome. None if its key was seen before."""
        chat = self.chat(chat_id)
        if incoming.key not in self.origins.seen:
            _require_size(incoming.text)
            if not (incoming.text.strip() or incoming.files or incoming.extra or incoming.quoted):
                raise Invalid("The message is empty.", {"message": "it is empty"})
            command = self.commands.immediate(Message(incoming.text, typed=incoming.typed, more=incoming.more))
            if len(chat.inbox.pending) >= QUEUE_LIMIT and not command and len(chat.waiting) >= QUEUE_LIMIT:
                raise OverLimit(f"{QUEUE_LIMIT:,} messages are waiting in this chat. Wait, or drop them with /stop.")
        return await chat.append(replace(incoming, key=incoming.key or f"local:{uuid.uuid4().hex[:12]}").to_record())

    async def amend(self, chat_id: str, key: str, text: str) -> Literal["amended", "same", "started", "unknown"]:
        """Give a message that still waits a new text."""
        _require_size(text)
        chat = self.chat(chat_id)
        unstarted = (m for m in chat.inbox.pending.values() if m.id not in chat.inbox.started)
        if message := next((message for message in unstarted if message.key == key), None):
            if message.text == text:
                return "same"
            await chat.append({"role": "log", "source": "edit", "amends": message.id, "content": text})
            turn = chat.turn
            if not turn or all(taken.id != message.id for taken in turn.messages):
                return "amended"
            if not turn.agent and turn.halt(Halt.REJOIN):  # it may have stood in line for long
                return "amended"
            return "started"
        if key not in self.origins.seen:
            return "unknown"
        return "same" if await asyncio.to_thread(last_text, chat.log.path, key) == text else "started"

    def owner_chats(self) -> list[Chat]:
        """Where news of the hub as a whole goes: the chat of each DM, or else the default chat."""
        ids = {mapped() for mapped in self.hooks.owner_chats} or {last_good_settings(self.workspace).chats.default_id}
        return [self.chat(chat_id) for chat_id in sorted(ids)]

    async def delete_chat(self, chat_id: str) -> None:
        chats.require(self.workspace, chat_id)
        await asyncio.shield(self._delete(self.chat(chat_id)))  # a chat left half closed would take no message

    async def _delete(self, chat: Chat) -> None:
        await chat.lane.stop()
        await chat.lane.close()
        await self.pool.release(chat.id)
        await chat.inbox.close()
        await chat.log.close()
        if self.chats.get(chat.id) is not chat:  # another call has deleted it meanwhile
            return
        del self.chats[chat.id]
        chat.touch()
        self.approvals.forget(chat.id)
        remains = chats.set_aside(self.workspace, chat.id)
        for hook in self.hooks.deleted:
            await hook(chat.id)
        await asyncio.to_thread(remains.cleanup)

    async def clear_up(self) -> None:
        """End and remove what the last hub left. It comes before any plug-in, whose children it would end too."""
        await self.launcher.end_all()
        shutil.rmtree(self.workspace.scratch, ignore_errors=True)

    def start(self) -> None:
        with contextlib.suppress(ClawError):  # the chat's next turn reports it
            for chat in self.owner_chats():
                agent = chat.agent()
                self.pool.warm_up(Run(chat.id, agent, current_session(self.workspace, chat.id, agent.id)))
        self.running = True
        for chat in list(self.chats.values()):
            chat.lane.wake()
        self.ready.set()
        self.supervisor.spawn(asyncio.to_thread(remove_drafts, self.workspace.home))

    async def drain(self) -> None:
        """Start no more agents, and give the running ones a little time. Messages are still stored."""
        self.running = False
        for chat in self.chats.values():
            if chat.turn and not chat.turn.agent:
                chat.turn.halt(Halt.SHUTDOWN)
        async with at_most(GRACE):
            while any(chat.turn or chat.inbox.started for chat in self.chats.values()):
                await self.changed.wait()
        async with at_most(2 * GRACE):  # only a full disk takes this long
            await asyncio.gather(*(chat.lane.halt(Halt.SHUTDOWN) for chat in self.chats.values()))
            await self.pool.release()

    async def close(self) -> None:
        await self.supervisor.close()
        await self.launcher.end_all()
        with contextlib.suppress(ClawError):  # the logs hold the truth; these only spare the next start some reading
            await self.usage.save()
            for chat in list(self.chats.values()):
                if chat.inbox.saved_at not in (None, chat.inbox.offset) and chat.folder.is_dir():
                    await chat.inbox.save()


def _require_size(text: str) -> None:
    if len(text) > TEXT_LIMIT or len(text.encode(errors="replace")) > TEXT_LIMIT:
        raise OverLimit(TOO_LONG)
