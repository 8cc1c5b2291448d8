"""One turn while it lasts: what it was asked, how far it has got, and whether it should end early."""

from __future__ import annotations

import asyncio
import enum
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hub.chatlog.records import SPEAK
from hub.drivers.contract import Usage
from hub.engine.messages import Button, File, Message
from hub.engine.slots import Slots
from hub.runtime.secrets import redact
from hub.workspace.agents import Agent
from hub.workspace.files import Json
from hub.workspace.sessions import current_session

if TYPE_CHECKING:
    from hub.engine.chat import Chat

LIVE_TEXT = 20_000  # characters: the end of the text so far


class Halt(enum.Enum):
    STOP = enum.auto()
    INTERRUPT = enum.auto()
    REJOIN = enum.auto()  # start again, with the message that has just followed
    SHUTDOWN = enum.auto()


class Turn:
    def __init__(self, chat: Chat, messages: Sequence[Message], slots: Slots) -> None:
        self.chat, self._slots = chat, slots
        last = messages[-1]
        self.id, self.reply_to = last.id, last.reply_to

        # For `prepare` hooks to change. The messages are copies, so the log keeps what was typed.
        self.messages = [replace(message, files=list(message.files)) for message in messages]
        self.agent_id, self.session_id = last.agent, last.session  # empty: the chat's
        self.overrides: Json = {}  # laid over the agent's settings
        self.env: dict[str, str] = {}
        self.skipped = False  # no agent runs, and the messages count as answered

        # Progress. `chat.changed` fires when any of it changes.
        self.began = time.time()
        self.agent: Agent | None = None  # the one that is running, once one is
        self.stand_in_session = ""  # that agent's session, if it is not the turn's
        self.tool, self._text = "", ""
        self.used_tools = any(message.id in chat.inbox.acted for message in messages)
        self.queued = self.asking = self.over = False
        self.usages: list[Usage] = []

        self.halted: Halt | None = None
        self.halting = asyncio.Event()
        self.interruptible = False  # a warm agent is at work, and is asked to stop before it is made to
        self.placed: dict[Path, list[Path]] = {}  # working directory -> the copies of the attachments there
        self._waits, self._has_slot = 0, False

    @property
    def text(self) -> str:
        return redact(self._text).replace(SPEAK, "")

    def chosen(self) -> tuple[str, str]:
        """The agent and the session, as things stand."""
        agent_id = self.agent_id or self.chat.settings.default_agent
        return agent_id, self.session_id or current_session(self.chat.workspace, self.chat.id, agent_id)

    def show(self, text: str = "", tool: str | None = None) -> None:
        self._text = (self._text + text)[-LIVE_TEXT:]
        if tool is not None:
            self.tool, self.used_tools = redact(tool), True
        self.chat.touch()

    def begin(self, agent: Agent, session_id: str) -> None:
        self.agent, self.tool, self._text = agent, "", ""
        self.stand_in_session = "" if session_id == self.session_id else session_id
        self.chat.touch()

    async def notify(
        self,
        text: str,
        source: str = "hub",
        key: str = "",
        buttons: Sequence[Button] = (),
        files: Sequence[File] = (),
        fields: Json | None = None,
    ) -> None:
        """A notice about this turn, for where its answer will go. It waits out a full disk."""
        about = {"messageId": self.id} | (fields or {})
        await self.chat.supervisor.until_stored(
            lambda: self.chat.notify(
                text, source=source, reply_to=self.reply_to, key=key, buttons=buttons, files=files, fields=about
            )
        )

    def halt(self, why: Halt) -> bool:
        """False if it is too late."""
        if not self.over and self.halted in (None, Halt.REJOIN):
            self.halted = why
            self.halting.set()
        return not self.over

    async def take_slot(self) -> None:
        self.queued = True
        await self._slots.take()
        self.queued = False
        if self._has_slot or self._waits or self.over:  # things changed while it stood in line
            self._slots.give_back()
        else:
            self._has_slot = True

    def free_slot(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self._slots.give_back()

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """While it waits for the owner or a sub-agent, a turn holds no run slot."""
        self._waits += 1
        self.free_slot()
        try:
            yield
        finally:
            self._waits -= 1
        if not (self._waits or self.over or self.halted):
            await self.take_slot()
