"""Puts what a turn needs decided to the owner, and takes one answer to each."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import replace

from hub.api.chat import Chat
from hub.api.values import Choice, OpenRequest, Phase, Plan, Request, RequestKind
from hub.chatlog.records import Button, Closed, Notice
from hub.drivers.contract import Permission, Question
from hub.engine.journal import Journal
from hub.engine.prompts import UNSEEN
from hub.engine.turn import Turn
from hub.runtime.text import fenced
from hub.workspace.paths import Workspace
from hub.workspace.settings import last_good_settings

ONCE = Choice("Allow", "once", "Allowed.", "/approve {}")
FOR_SESSION = Choice("Allow for this session", "session", "Allowed for this session.", "/approve {} session")
DENY = Choice("Deny", "deny", "Denied.", "/deny {}")


class RequestDesk:
    def __init__(self, workspace: Workspace, shown_in: Callable[[str], tuple[Chat, Journal]]) -> None:
        """`shown_in` gives the chat in which the owner sees another's requests, with its journal."""
        self._workspace = workspace
        self._shown_in = shown_in
        self.open: dict[str, OpenRequest] = {}
        self._answers: dict[str, asyncio.Future[Choice]] = {}
        self._allowed: set[tuple[str, ...]] = set()

    async def permit(self, turn: Turn, plan: Plan, permission: Permission) -> bool:
        scope = (plan.chat_id, plan.agent.id, plan.session_id, permission.tool, permission.scope)
        turn.note_action()
        if turn.halted:
            return False
        if plan.agent.settings.approvals == "never" or scope in self._allowed:
            return True
        # What would be invisible is spelt out, so that the owner approves what will run.
        detail = UNSEEN.sub(lambda match: match[1] or ascii(match[0])[1:-1], permission.detail)
        text = f"asks to use {permission.tool}:\n{fenced(detail)}"
        choice = await self.put(
            turn, plan, Request(RequestKind.APPROVAL, text, (ONCE, FOR_SESSION, DENY), "is a denial")
        )
        if choice is FOR_SESSION:
            self._allowed.add(scope)
        return choice in (ONCE, FOR_SESSION)

    async def ask(self, turn: Turn, plan: Plan, question: Question) -> str | None:
        turn.note_action()
        choices = tuple(Choice(option, option, f"You chose: {option}") for option in question.options)
        request = Request(RequestKind.QUESTION, f"asks:\n\n{question.text}", choices, "leaves it to the agent")
        choice = await self.put(turn, plan, request)
        return choice.value if choice else None

    async def put(self, turn: Turn, plan: Plan, request: Request) -> Choice | None:
        """None if there was no answer in time, or the turn was halted."""
        chat, journal = self._shown_in(plan.chat_id)
        seconds = last_good_settings(self._workspace).approval_timeout_ms / 1000
        request_id = secrets.token_hex(4)
        answer = self._answers[request_id] = asyncio.get_running_loop().create_future()
        ending = asyncio.create_task(turn.ending.wait())
        final_state = "The agent no longer waits for this."
        async with turn.waiting(Phase.ASKING):
            try:
                self.open[request_id] = OpenRequest(request_id, chat.id, request)
                await _tell(chat, _notice(turn, plan, self.open[request_id], seconds))
                await asyncio.wait([answer, ending], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                self.open.pop(request_id, None)
                if answer.done():
                    final_state = answer.result().final_state
                elif not ending.done():
                    final_state = f"There was no answer in {_spoken(seconds)}, so the agent goes on without it."
                    await _tell(chat, Notice(final_state))
            finally:
                ending.cancel()
                self.open.pop(request_id, None)
                del self._answers[request_id]
                turn.tasks.spawn(journal.mark(Closed(final_state, request=request_id), ()))
        return answer.result() if answer.done() and not turn.halted else None

    def answer(self, request_id: str, choice: Choice) -> None:
        del self.open[request_id]
        self._answers[request_id].set_result(choice)

    def forget(self, chat_id: str) -> None:
        """A new chat of the same name has the same session ids, and must not inherit what was allowed."""
        self._allowed = {scope for scope in self._allowed if scope[0] != chat_id}


def _notice(turn: Turn, plan: Plan, opened: OpenRequest, seconds: float) -> Notice:
    request = opened.request
    if opened.chat_id == plan.chat_id:
        who = f"Agent `{plan.agent.id}`"
        earlier = turn.take_unsent()
    else:  # its parent is still owed all that it has said
        who = f"Sub-agent `{plan.chat_id}` ({plan.agent.id})"
        earlier = turn.take_lead_up()
    buttons = tuple(
        Button(choice.label, choice.command.format(opened.id) or f"/answer {opened.id} {number}")
        for number, choice in enumerate(request.choices, 1)
    )
    text = f"{who} {request.text}\n\nNo answer in {_spoken(seconds)} {request.if_unanswered}."
    return Notice(text, request=opened.id, earlier=earlier, buttons=buttons)


async def _tell(chat: Chat, notice: Notice) -> None:
    if turn := chat.turn:
        notice = replace(notice, message_id=turn.id, reply_to=turn.reply_to)
    await chat.notify_or_wait(replace(notice, source="approval"))


def _spoken(seconds: float) -> str:
    return f"{seconds / 60:g} minutes" if seconds >= 120 else f"{seconds:g} seconds"
