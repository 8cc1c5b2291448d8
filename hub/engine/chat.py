"""One chat in the running hub: its log, its inbox and its turn."""

from __future__ import annotations

import asyncio
import mimetypes
import re
import unicodedata
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hub.chatlog.log import ChatLog
from hub.chatlog.reader import Stored
from hub.chatlog.records import Outcome, Record
from hub.engine.inbox import Inbox
from hub.engine.lane import Lane
from hub.engine.messages import Button, File, Message, decorations
from hub.engine.turn import Turn
from hub.runtime.errors import NotFound
from hub.runtime.signals import Signal
from hub.runtime.supervisor import explain
from hub.workspace import chats
from hub.workspace.agents import Agent, resolve
from hub.workspace.files import make_folder, storing, sync
from hub.workspace.settings import ChatSettings, chat_settings

if TYPE_CHECKING:
    from hub.engine.hub import Hub

CHECKPOINT_EVERY = 4 << 20  # bytes of log that a start may have to read


class Chat:
    def __init__(self, hub: Hub, chat_id: str) -> None:
        self._hub, self.id, self.workspace, self.supervisor = hub, chat_id, hub.workspace, hub.supervisor
        self.folder = hub.workspace.chat(chat_id)
        self.log = ChatLog(hub.workspace.chat_log(chat_id), self._appended)
        self.inbox = Inbox(self.log.path, hub.origins.seen)
        self.turn: Turn | None = None
        self.changed = Signal()  # a record was appended, or the turn began, progressed or ended
        self.lane = Lane(hub, self)
        self._settling: set[str] = set()  # messages whose outcome is on its way to the disk

    @property
    def settings(self) -> ChatSettings:
        return chat_settings(self.workspace, self.id)

    def agent(self, agent_id: str = "") -> Agent:
        """An agent, by default the chat's own, with the model that was chosen for it here."""
        chosen = self.settings
        try:
            agent = resolve(self.workspace, agent_id or chosen.default_agent)
        except NotFound as error:
            raise NotFound(f"{error} `/agent NAME` switches to one.") from None
        return agent.overlaid({"model": model}) if (model := chosen.agent_models.get(agent.id)) else agent

    async def switch_agent(self, agent_id: str) -> None:
        before = self.settings.default_agent
        await asyncio.to_thread(chats.switch_agent, self.workspace, self.id, agent_id)
        if agent_id != before:
            await self.lane.unpark()  # it was the other agent's quota
        self.touch()

    @property
    def waiting(self) -> list[Message]:
        """The messages that are next for the agent, in order."""
        taken = {*self.inbox.started, *self._settling, *(m.id for m in (self.turn.messages if self.turn else ()))}
        pending = self.inbox.pending.values()
        return [message for message in pending if message.id not in taken and not self._hub.commands.immediate(message)]

    def touch(self) -> None:
        self.changed.fire()
        self._hub.changed.fire()

    async def append(self, fields: Record) -> Record | None:
        """None if its `origin` was seen before."""
        if self.inbox.saved_at is None or not 0 <= self.log.end - self.inbox.saved_at <= CHECKPOINT_EVERY:
            await self.inbox.save()
        if key := fields.get("origin"):
            return await self._hub.origins.once(key, lambda: self.log.append(fields))
        return await self.log.append(fields)

    def _appended(self, stored: Stored) -> None:
        self.inbox.apply(stored)
        if stored.record.get("role") == "user" or "amends" in stored.record:  # an edit can make a command
            self.lane.wake()
        self.touch()
        for hook in self._hub.hooks.appended:
            try:
                hook(self, stored.record)
            except Exception as error:  # noqa: BLE001 - the record is stored, whatever a plug-in makes of it
                explain(error)

    async def notify(
        self,
        text: str,
        *,
        source: str = "hub",
        reply_to: str = "",
        key: str = "",
        buttons: Sequence[Button] = (),
        files: Sequence[File] = (),
        fields: Record | None = None,
    ) -> Record | None:
        """Tell the owner something. It settles no message, and is a no-op if `key` was seen before."""
        notice = {"role": "log", "source": source, "content": text} | decorations(reply_to, buttons, files)
        return await self.append(notice | ({"origin": key} if key else {}) | (fields or {}))

    async def settle(self, messages: Sequence[Message], outcome: Outcome, fields: Record) -> Record | None:
        """Give an outcome to those that have none. It waits out a full disk, and goes on if it is cancelled."""
        ids = [m.id for m in messages if m.id in self.inbox.pending and m.id not in self._settling]
        if not ids:
            return None
        reply_to, *others = {message.reply_to for message in messages}
        result: Record = {"role": "log", "messageId": ids[-1], "messageIds": ids, "outcome": outcome}
        result |= {"content": "", "stdout": "", "stderr": "", "command": "", "cwd": ""}
        result |= {"exitCode": int(outcome != "answered")} | decorations("" if others else reply_to) | fields
        self._settling.update(ids)
        writing = self.supervisor.spawn(self.supervisor.until_stored(lambda: self.log.append(result)))
        writing.add_done_callback(lambda _: self._settling.difference_update(ids))
        return await asyncio.shield(writing)

    async def new_file(self, name: str) -> Path:
        """A place for an attachment, under a name that is safe and that no other has."""
        plain = re.sub(r"[^\w.+=,()-]+", "_", unicodedata.normalize("NFC", name).rpartition("/")[2])
        safe = plain.encode()[-200:].decode(errors="ignore").lstrip(".-") or "file"
        folder = self.folder / "files" / uuid.uuid4().hex[:16]
        with storing(folder):
            await asyncio.to_thread(make_folder, folder)
        return folder / safe

    async def attachment(self, path: Path, mime: str = "", voice: bool = False) -> File:
        """Describe a file that was written where `new_file` said. It is synced, since a record will name it."""
        with storing(path):
            for written in (path, path.parent):
                await asyncio.to_thread(sync, written)
        mime = mime or mimetypes.guess_type(path.name)[0] or ""
        return File(str(path.relative_to(self.folder)), path.name, mime, path.stat().st_size, voice)
