"""`/plan` takes its place in the queue, so that the messages before it still run as they were meant."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from hub.api import (
    Button,
    Chat,
    ClawError,
    Command,
    Draft,
    Hub,
    Limits,
    Message,
    Model,
    Notice,
    Plan,
    Result,
    Stage,
    chats,
    load,
    paragraphs,
    split_command,
)
from hub.api.commands import BUILT_IN

PLAN_ONLY = (
    "[You are planning, and can change nothing. Read what you need, ask what you must, and end with the whole plan, "
    "also when you revise it. The owner will approve it, or say what to change.]"
)
APPROVED = "The plan is approved, and you may change things again. Carry it out."


class Planning(Model):
    active: bool = False
    proposed: str = ""  # the id of the turn that gave the latest plan
    approved_by: str = ""  # the id of the message, which is prepared again after a crash or a wait for quota


class _OfChat(Model):
    planning: Planning = Planning()


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    hooks = hub.hooks
    with (
        hub.commands.using(Command("plan", "Plan first, and change nothing until you approve")),
        hooks.prepare.using(partial(_command, hub), order=Stage.ADMIT),
        hooks.adjust.using(_read_only, order=1),
        hooks.preamble.using(_preamble),
        hooks.finishing.using(partial(_propose, hub)),
        hooks.status.using(_status),
    ):
        yield


def _planning(chat: Chat) -> Planning:
    return load(_OfChat, chat.workspace.chat_settings(chat.id)).planning


async def _save(hub: Hub, chat: Chat, active: bool = False, proposed: str = "", approved_by: str = "") -> None:
    state = {"active": active, "proposed": proposed, "approvedBy": approved_by}
    await hub.supervisor.store(chats.update, hub.workspace, chat.id, {"planning": state})


async def _command(hub: Hub, chat: Chat, draft: Draft) -> Draft:
    """`/plan TEXT`, and what its buttons send: `approve` or `cancel`, with the id of the plan's turn."""
    first, *rest = draft.messages
    name, args = split_command(first.text)
    if name.removeprefix(BUILT_IN) != "plan" or not first.typed:
        return draft
    state = _planning(chat)
    match args.split():
        case ["approve", *named] if len(named) < 2:
            if state.approved_by != first.id:
                _require_latest(state, named)
                await _save(hub, chat, approved_by=first.id)
            return replace(draft, messages=(replace(first, text=APPROVED), *rest))
        case ["cancel", *named] if len(named) < 2:
            if named:
                _require_latest(state, named)
            await _save(hub, chat)
            return await _without_agent(chat, draft, "Planning is over, and nothing was changed.")
    await _save(hub, chat, active=True)
    if not (args or first.files or rest):
        return await _without_agent(chat, draft, "Write what to plan. Nothing changes until you approve the plan.")
    return replace(draft, messages=(replace(first, text=args), *rest))


def _require_latest(state: Planning, named: list[str]) -> None:
    if not (state.active and state.proposed):
        raise ClawError("No plan is waiting for an answer. `/plan TEXT` asks for one.")
    if named and named != [state.proposed]:
        raise ClawError("That plan has been replaced. Use the buttons of the latest one.")


async def _without_agent(chat: Chat, draft: Draft, text: str) -> Draft:
    notice = Notice(text, source="router", key=f"plan:{draft.messages[0].id}", silent=True)
    await chat.notify_or_wait(draft.about(notice))
    return replace(draft, skipped=True)


def _is_planning(chat: Chat, messages: tuple[Message, ...]) -> bool:
    """A job goes on as usual meanwhile."""
    return _planning(chat).active and not any("job" in message.extra for message in messages)


def _read_only(chat: Chat, draft: Draft) -> Draft:
    limits = draft.limits or Limits()
    if not _is_planning(chat, draft.messages) or limits.access != "full":
        return draft
    return replace(draft, limits=limits.model_copy(update={"access": "read-only"}))


async def _preamble(chat: Chat, plan: Plan) -> str:
    return PLAN_ONLY if chat.turn and _is_planning(chat, chat.turn.messages) else ""


async def _propose(hub: Hub, chat: Chat, plan: Plan, result: Result) -> Result:
    turn = chat.turn
    if not (turn and result.outcome == "answered" and _is_planning(chat, turn.messages)):
        return result
    if plan.command:  # what `/sh` prints is no plan
        return result
    await _save(hub, chat, active=True, proposed=turn.id)
    buttons = Button("Approve", f"/plan approve {turn.id}"), Button("Cancel", f"/plan cancel {turn.id}")
    footer = paragraphs(result.footer, "Nothing has changed yet. Approve this, or write what to change.")
    return replace(result, footer=footer, buttons=(*buttons, *result.buttons))


async def _status(chat: Chat) -> str:
    return "Planning: nothing changes until `/plan approve` or `/plan cancel`" if _planning(chat).active else ""
