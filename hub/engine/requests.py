"""Puts what a turn needs decided to the owner, and takes one answer to each."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hub.api.chat import Chat
from hub.api.values import Answer, OpenRequest, Phase, Plan, Request
from hub.chatlog.records import Button, Closed, Notice, Selected
from hub.engine.journal import Journal
from hub.engine.turn import Turn
from hub.runtime.text import quoted, spoken_length
from hub.workspace.paths import Workspace
from hub.workspace.settings import last_good_settings


class RequestDesk:
    def __init__(self, workspace: Workspace, shown_in: Callable[[str], tuple[Chat, Journal]]) -> None:
        """`shown_in` gives the chat in which the owner sees another's requests, with its journal."""
        self._workspace = workspace
        self._shown_in = shown_in
        self.open: dict[str, OpenRequest] = {}
        self._answers: dict[str, asyncio.Future[Answer]] = {}

    async def put(self, turn: Turn, plan: Plan, request: Request) -> Answer | None:
        """None if there was no answer in time, or the turn was halted."""
        chat, journal = self._shown_in(plan.chat_id)
        seconds = last_good_settings(self._workspace).approval_timeout_ms / 1000
        request_id = secrets.token_hex(4)
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        final_state = "The agent no longer waits for this."
        async with turn.waiting(Phase.ASKING):
            ending: asyncio.Future[Any] = asyncio.create_task(turn.ending.wait())
            try:
                self._answers[request_id] = answer
                self.open[request_id] = OpenRequest(request_id, chat.id, request)
                await _tell(chat, _notice(turn, plan, self.open[request_id], seconds))
                await asyncio.wait([answer, ending], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                self.open.pop(request_id, None)
                if answer.done():
                    final_state = answer.result().final_state
                elif not ending.done():
                    final_state = f"There was no answer in {spoken_length(seconds)}, so the agent goes on without it."
                    await _tell(chat, Notice(final_state, ends_request=request_id))
            finally:
                ending.cancel()
                self.open.pop(request_id, None)
                del self._answers[request_id]
                turn.tasks.spawn(journal.mark(Closed(final_state, request=request_id), ()))
        return answer.result() if answer.done() and not turn.halted else None

    def open_in(self, chat_id: str) -> tuple[str, ...]:
        return tuple(opened.id for opened in self.open.values() if opened.chat_id == chat_id)

    def answer(self, request_id: str, answer: Answer) -> None:
        del self.open[request_id]
        self._answers[request_id].set_result(answer)

    async def toggle(self, request_id: str, number: int) -> None:
        opened = self.open[request_id]
        selected = tuple(sorted(set(opened.selected) ^ {number}))
        self.open[request_id] = replace(opened, selected=selected)
        _, journal = self._shown_in(opened.chat_id)
        await journal.mark(Selected(request=request_id, numbers=selected), ())


def _notice(turn: Turn, plan: Plan, opened: OpenRequest, seconds: float) -> Notice:
    request = opened.request
    job = turn.batch[-1].message.extra.get("job", {}).get("id")
    if opened.chat_id != plan.chat_id:
        who = f"Sub-agent `{plan.chat_id}` ({plan.agent.id})"
        earlier = turn.take_lead_up()  # its parent is still owed all that it has said
    else:
        who = f"Job {quoted(job)} ({plan.agent.id})" if job else f"Agent `{plan.agent.id}`"
        earlier = turn.take_unsent()
    buttons = [
        Button(choice.label, choice.command.format(opened.id) or f"/answer {opened.id} {number}")
        for number, choice in enumerate(request.choices, 1)
    ]
    if request.multiple:
        buttons.append(Button("Done", f"/answer {opened.id} done"))
    text = f"{who} {request.text}\n\nNo answer in {spoken_length(seconds)} {request.if_unanswered}."
    return Notice(text, request=opened.id, earlier=earlier, buttons=tuple(buttons))


async def _tell(chat: Chat, notice: Notice) -> None:
    if turn := chat.turn:
        notice = replace(notice, message_id=turn.id, reply_to=turn.reply_to)
    await chat.notify_or_wait(replace(notice, source="approval"))
