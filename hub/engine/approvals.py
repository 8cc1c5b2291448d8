"""Decides what an agent may do unasked, and puts the rest to the owner: tools, questions and plans."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from hub.api.chat import Chat
from hub.api.values import Answer, Choice, Plan, Request, RequestKind
from hub.chatlog.records import Notice
from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Decision, Permission, Question
from hub.drivers.registry import traits_of
from hub.engine import command_rules
from hub.engine.requests import RequestDesk
from hub.engine.turn import Turn
from hub.runtime.errors import ClawError
from hub.runtime.text import fenced, revealed
from hub.workspace import chats

ONCE = Choice("Allow", "once", "Allowed.", "/approve {}")
FOR_SESSION = Choice("Allow for this session", "session", "Allowed for this session.", "/approve {} session")
FOR_TURN = Choice("Allow all for this turn", "turn", "Allowed, like all else in this turn.", "/approve {} turn")
DENY = Choice("Deny", "deny", "Denied.", "/deny {}")
ALWAYS = "always"
APPROVE_PLAN = Choice("Approve", "once", "Approved.", "/approve {}")
CANCEL_PLAN = Choice("Cancel", "deny", "Not approved.", "/deny {}")


@dataclass(frozen=True, eq=False)
class _Wanted:
    turn: Turn
    plan: Plan
    permission: Permission
    chat: Chat  # whose rules hold

    @property
    def scope(self) -> tuple[str, ...]:
        plan = self.plan
        return plan.chat_id, plan.agent.id, plan.session_id, self.permission.tool, self.permission.scope

    @property
    def command(self) -> str:
        """What a rule may cover. Rules are the chat's, so they must not widen an agent that has less access."""
        return self.permission.command if self.plan.agent.settings.access == "full" else ""


class Approvals:
    def __init__(self, desk: RequestDesk, owners_chat: Callable[[str], Chat]) -> None:
        """`owners_chat` gives the chat whose rules hold for another: a sub-agent's topmost parent."""
        self._desk = desk
        self._owners_chat = owners_chat
        self._for_sessions: set[tuple[str, ...]] = set()
        self._asking: dict[_Wanted, Request] = {}

    async def permit(self, turn: Turn, plan: Plan, permission: Permission) -> Decision:
        turn.note_action()
        if turn.halted:
            return Decision(allowed=False)
        wanted = _Wanted(turn, plan, permission, self._owners_chat(plan.chat_id))
        if self._is_allowed(wanted):
            return Decision(allowed=True)
        self._asking[wanted] = _request_for(wanted)
        try:
            answer = await self._desk.put(turn, plan, self._asking[wanted])
        finally:
            del self._asking[wanted]
        if not answer or answer.values in ((), (DENY.value,)):
            return Decision(allowed=False, reason=answer.text if answer else "")
        if FOR_SESSION in answer.choices:
            self._for_sessions.add(wanted.scope)
        elif FOR_TURN in answer.choices:
            turn.allow_all()
        elif ALWAYS in answer.values:
            await _keep_rule(wanted)
        self._answer_those_allowed()
        return Decision(allowed=not turn.halted)

    def _is_allowed(self, wanted: _Wanted) -> bool:
        if _needs_no_approval(wanted.plan) or wanted.turn.all_allowed or wanted.scope in self._for_sessions:
            return True
        try:
            return command_rules.is_covered(wanted.command, wanted.chat.settings.allowed_commands)
        except ClawError:  # a slip in the chat's settings must not cost a running turn its answer
            return False

    def _answer_those_allowed(self) -> None:
        """A CLI may ask for several things at once, and one answer can cover the others."""
        allowed = [request for wanted, request in self._asking.items() if self._is_allowed(wanted)]
        for opened in list(self._desk.open.values()):
            if any(opened.request is request for request in allowed):
                self._desk.answer(opened.id, Answer((ONCE,)))

    async def ask(self, turn: Turn, plan: Plan, question: Question) -> str | None:
        turn.note_action()
        choices = tuple(Choice(option, option, f"You chose: {option}") for option in question.options)
        text = f"asks:\n\n{question.text}"
        request = Request(RequestKind.QUESTION, text, choices, "leaves it to the agent", multiple=question.multiple)
        answer = await self._desk.put(turn, plan, request)
        return (answer.text or ", ".join(answer.values)) if answer else None

    async def review(self, turn: Turn, plan: Plan, proposal: str) -> Decision:
        turn.note_action()
        text = f"has a plan. Approve it, or write what to change.\n\n{proposal}"
        request = Request(RequestKind.APPROVAL, text, (APPROVE_PLAN, CANCEL_PLAN), "cancels it")
        answer = await self._desk.put(turn, plan, request)
        return Decision(bool(answer and APPROVE_PLAN in answer.choices), answer.text if answer else "")

    def forget(self, chat_id: str) -> None:
        """A new chat of the same name has the same session ids, and must not inherit what was allowed."""
        self._for_sessions = {scope for scope in self._for_sessions if scope[0] != chat_id}


def _request_for(wanted: _Wanted) -> Request:
    choices = [ONCE, FOR_SESSION, DENY, FOR_TURN]
    if prefix := command_rules.prefix_of(wanted.command):
        final_state = f"Allowed, like any `{prefix}` in this chat."
        choices.append(Choice(f"Always allow {prefix}", ALWAYS, final_state, "/approve {} always"))
    text = f"asks to use {wanted.permission.tool}:\n{fenced(revealed(wanted.permission.detail))}"
    return Request(RequestKind.APPROVAL, text, tuple(choices), "is a denial")


async def _keep_rule(wanted: _Wanted) -> None:
    chat = wanted.chat
    prefix = command_rules.prefix_of(wanted.command)
    try:
        await asyncio.to_thread(chats.add_to_list, chat.workspace, chat.id, "allowedCommands", prefix)
    except ClawError as error:
        await chat.notify_or_wait(
            Notice(f"That is allowed this once, but the rule was not kept. {error}", source="hub")
        )


def _needs_no_approval(plan: Plan) -> bool:
    """In the hub's sandbox, whatever a CLI asks for stays inside the walls. What would cross one is asked there."""
    mode = plan.agent.settings.approvals
    return mode == "never" or (mode == "auto" and is_sandboxed(plan.agent, traits_of(plan.agent)))
