"""Puts an agent's requests and questions to the owner, and takes one answer to each."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hub.chatlog.records import fenced
from hub.drivers.contract import Permission, Question
from hub.engine.hooks import Run
from hub.engine.messages import Button
from hub.engine.prompts import UNSEEN
from hub.engine.turn import Turn
from hub.runtime.errors import ClawError
from hub.workspace.settings import last_good_settings

if TYPE_CHECKING:
    from hub.engine.chat import Chat
    from hub.engine.hub import Hub

ONCE, SESSION, DENY = "once", "session", "deny"


@dataclass(frozen=True)
class Request:
    chat_id: str  # where it was shown
    options: Sequence[str] | None  # None for a permission
    answer: asyncio.Future[str]


class Approvals:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.open: dict[str, Request] = {}
        self._allowed: set[tuple[str, ...]] = set()

    async def permit(self, turn: Turn, run: Run, permission: Permission) -> bool:
        scope = (run.chat_id, run.agent.id, run.session_id, permission.tool, permission.scope)
        if turn.halted:
            return False
        if run.agent.settings.approvals == "never" or scope in self._allowed:
            return True
        request_id = secrets.token_hex(4)
        # What would be invisible is spelt out, so that the owner approves what will run.
        detail = UNSEEN.sub(lambda match: match[1] or ascii(match[0])[1:-1], permission.detail)
        buttons = [
            Button("Allow", f"/approve {request_id}"),
            Button("Allow for this session", f"/approve {request_id} {SESSION}"),
            Button("Deny", f"/deny {request_id}"),
        ]
        text = f"asks to use {permission.tool}:\n{fenced(detail)}"
        answer = await self._put(turn, request_id, text, buttons, None)
        if answer == SESSION:
            self._allowed.add(scope)
        return answer in (ONCE, SESSION)

    async def ask(self, turn: Turn, question: Question) -> str | None:
        request_id = secrets.token_hex(4)
        buttons = [Button(label, f"/answer {request_id} {n}") for n, label in enumerate(question.options, 1)]
        return await self._put(turn, request_id, f"asks:\n\n{question.text}", buttons, question.options)

    async def _put(
        self, turn: Turn, request_id: str, text: str, buttons: list[Button], options: Sequence[str] | None
    ) -> str | None:
        assert turn.agent
        chat = self._hub.root_of(turn.chat)
        who = f"Agent `{turn.agent.id}`" if chat is turn.chat else f"Sub-agent `{turn.chat.id}` ({turn.agent.id})"
        seconds = last_good_settings(self._hub.workspace).approval_timeout_ms / 1000
        limit = f"{seconds / 60:g} minutes" if seconds >= 120 else f"{seconds:g} seconds"
        request = self.open[request_id] = Request(chat.id, options, asyncio.get_running_loop().create_future())
        halted: asyncio.Future[Any] = asyncio.create_task(turn.halting.wait())
        try:
            async with turn.waiting():
                turn.asking = True
                ending = "is a denial" if options is None else "leaves it to the agent"
                await self._tell(chat, f"{who} {text}\n\nNo answer in {limit} {ending}.", buttons, request_id)
                turn.chat.touch()
                await asyncio.wait([request.answer, halted], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                self.open.pop(request_id, None)
                if not (request.answer.done() or halted.done()):
                    await self._tell(chat, f"There was no answer in {limit}, so the agent goes on without it.")
        finally:
            halted.cancel()
            self.open.pop(request_id, None)
            turn.asking = False
            turn.chat.touch()
        return request.answer.result() if request.answer.done() and not turn.halted else None

    async def _tell(self, chat: Chat, text: str, buttons: Sequence[Button] = (), request_id: str = "") -> None:
        reply_to, fields = "", {"request": request_id} if request_id else {}
        if chat.turn:
            reply_to, fields["messageId"] = chat.turn.reply_to, chat.turn.id
        await self._hub.supervisor.until_stored(
            lambda: chat.notify(text, source="approval", reply_to=reply_to, buttons=buttons, fields=fields)
        )

    def find(self, chat_id: str, request_id: str, question: bool) -> tuple[str, Request]:
        """The request meant: the one named or else the chat's only one."""
        fitting = {
            key: request
            for key, request in self.open.items()
            if (request.options is not None) == question
            and (key == request_id if request_id else request.chat_id == chat_id)
        }
        if len(fitting) > 1:
            raise ClawError("Several requests are open. Press the button of the one you mean.")
        if not fitting:
            raise ClawError("That request is no longer open." if request_id else "Nothing is waiting for an answer.")
        return fitting.popitem()

    def forget(self, chat_id: str) -> None:
        """A new chat of the same name has the same session ids, and must not inherit what was allowed."""
        self._allowed = {scope for scope in self._allowed if scope[0] != chat_id}

    def answer(self, request_id: str, answer: str) -> None:
        self.open.pop(request_id).answer.set_result(answer)
