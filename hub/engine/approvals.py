"""Decides what an agent may do unasked, and puts the rest to the owner: tools, questions and plans."""

import asyncio
from collections.abc import Callable

from hub.api.chat import Chat
from hub.api.values import Choice, Plan, Request, RequestKind
from hub.drivers.confinement import is_sandboxed
from hub.drivers.contract import Decision, Permission, Question
from hub.drivers.registry import traits_of
from hub.engine import command_rules
from hub.engine.requests import RequestDesk
from hub.engine.turn import Turn
from hub.runtime.text import fenced, revealed
from hub.workspace import chats

ONCE = Choice("Allow", "once", "Allowed.", "/approve {}")
FOR_SESSION = Choice("Allow for this session", "session", "Allowed for this session.", "/approve {} session")
FOR_TURN = Choice("Allow all for this turn", "turn", "Allowed, like all else in this turn.", "/approve {} turn")
DENY = Choice("Deny", "deny", "Denied.", "/deny {}")
APPROVE_PLAN = Choice("Approve", "once", "Approved.", "/approve {}")
CANCEL_PLAN = Choice("Cancel", "deny", "Cancelled.", "/deny {}")


class Approvals:
    def __init__(self, desk: RequestDesk, owners_chat: Callable[[str], Chat]) -> None:
        """`owners_chat` gives the chat whose rules hold for another: a sub-agent's topmost parent."""
        self._desk = desk
        self._owners_chat = owners_chat
        self._for_sessions: set[tuple[str, ...]] = set()

    async def permit(self, turn: Turn, plan: Plan, permission: Permission) -> Decision:
        turn.note_action()
        if turn.halted:
            return Decision(allowed=False)
        chat = self._owners_chat(plan.chat_id)
        scope = (plan.chat_id, plan.agent.id, plan.session_id, permission.tool, permission.scope)
        if _needs_no_approval(plan) or turn.all_allowed or scope in self._for_sessions:
            return Decision(allowed=True)
        if command_rules.is_covered(permission.command, chat.settings.allowed_commands):
            return Decision(allowed=True)
        prefix = command_rules.prefix_of(permission.command)
        always = Choice(f"Always allow {prefix}", "always", f"Allowed, like any `{prefix}` here.", "/approve {} always")
        choices = (ONCE, FOR_SESSION, DENY, FOR_TURN, *([always] if prefix else []))
        text = f"asks to use {permission.tool}:\n{fenced(revealed(permission.detail))}"
        request = Request(RequestKind.APPROVAL, text, choices, "is a denial")
        answer = await self._desk.put(turn, plan, request)
        if not answer or answer.values in ((), (DENY.value,)):
            return Decision(allowed=False, reason=answer.text if answer else "")
        if FOR_SESSION in answer.choices:
            self._for_sessions.add(scope)
        elif FOR_TURN in answer.choices:
            turn.allow_all()
        elif always in answer.choices:
            await asyncio.to_thread(chats.add_to_list, chat.workspace, chat.id, "allowedCommands", prefix)
        return Decision(allowed=True)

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


def _needs_no_approval(plan: Plan) -> bool:
    """In the hub's sandbox, whatever a CLI asks for stays inside the walls. What would cross one is asked there."""
    mode = plan.agent.settings.approvals
    return mode == "never" or (mode == "auto" and is_sandboxed(plan.agent, traits_of(plan.agent)))
