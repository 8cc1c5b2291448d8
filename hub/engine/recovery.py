"""Settles turns that the hub's end cut off. They may have changed things, so they never run afresh."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hub.chatlog.records import quoted
from hub.drivers.contract import Prompt
from hub.drivers.registry import traits_of
from hub.engine.messages import Message
from hub.engine.prompts import parts_of
from hub.engine.results import retry_button
from hub.runtime.errors import ClawError
from hub.workspace.agents import resolve
from hub.workspace.files import Json
from hub.workspace.sessions import read_session

if TYPE_CHECKING:
    from hub.engine.chat import Chat
    from hub.engine.hub import Hub

CONTINUE = (
    "Your last turn was cut off by a restart. Check what was already done, repeat none of it, and finish. "
    "The request was:\n\n"
)


async def recover(hub: Hub, chat: Chat) -> None:
    started = chat.inbox.started
    cut_off = [message for message in chat.inbox.pending.values() if message.id in started]
    cut_off.sort(key=lambda message: not started[message.id])  # the turn, then a command that ran beside it
    for _, messages in itertools.groupby(cut_off, lambda message: started[message.id]):
        await report_interrupted(hub, chat, list(messages))


async def report_interrupted(hub: Hub, chat: Chat, messages: Sequence[Message]) -> None:
    last, taken_by = messages[-1], chat.inbox.started[messages[-1].id]
    asked = "\n".join(message.text for message in messages)
    text = "The hub stopped during this turn, so it was interrupted" + (f": {quoted(asked)}" if asked.strip() else ".")
    fields: Json = {"source": "hub"} | {f"{name}Id": value for name, value in taken_by.items()}
    if taken_by and not last.continues and _resumable(hub, taken_by):
        # Stored before the outcome: after another crash between the two, its key makes this a no-op.
        continuation = last.again(
            text=CONTINUE + Prompt(tuple(part for message in messages for part in parts_of(message))).render(),
            key=f"continue:{last.id}",
            typed=False,
            quoted="",
            forwarded_from="",
            continues=last.id,
            **taken_by,
        )
        await hub.supervisor.until_stored(lambda: chat.append(continuation.to_record()))
        fields |= {"content": f"{text}\n\nThe agent will check what was done, and finish.", "continued": True}
    else:
        fields |= {"content": f"{text}\n\nIt may have been done in part, so it was not run again."}
        fields |= retry_button(last.id) if taken_by else {}
    await chat.settle(messages, "interrupted", fields)


def _resumable(hub: Hub, taken_by: Json) -> bool:
    try:
        agent = resolve(hub.workspace, taken_by["agent"])
        session = read_session(hub.workspace, agent.id, taken_by["session"])
        return traits_of(agent).warm and session is not None and session.fits(agent)
    except ClawError:
        return False
