"""Commands that act on the running turn and on what waits behind it."""

import asyncio
from pathlib import Path

from hub.chatlog.history import turns
from hub.chatlog.records import Record, has_failed
from hub.engine.command_table import Invocation
from hub.engine.hub import Hub
from hub.engine.messages import Message
from hub.engine.turn import Halt
from hub.runtime.errors import ClawError


async def stop(hub: Hub, call: Invocation) -> str:
    ran, dropped = await call.chat.lane.stop(call.message)
    if dropped:
        return f"Stopped. Dropped {dropped} waiting message{'s' * (dropped > 1)}."
    return "Stopped." if ran else "Nothing is running in this chat."


async def interrupt(hub: Hub, call: Invocation) -> str:
    chat, lane = call.chat, call.chat.lane
    waiting = [message.id for message in lane.earlier_than(call.message) if message.from_owner]
    if call.args or call.message.files or call.message.extra:
        follow_up = call.message.again(text=call.args, key=f"interrupt:{call.message.id}")
        if record := await hub.submit(chat.id, follow_up):
            waiting.append(record["id"])
    lane.gather(waiting)
    if await lane.halt(Halt.INTERRUPT):
        return "Interrupted."
    return "" if waiting else "Nothing is running in this chat."


async def cancel(hub: Hub, call: Invocation) -> str:
    chat, waiting = call.chat, call.chat.waiting
    if chat.turn and not chat.turn.agent and chat.turn.messages[0].id == call.args:
        await chat.lane.halt(Halt.STOP)
    elif call.args in (ids := [message.id for message in waiting]):
        await chat.lane.drop(chat.lane.batcher.batch_from(waiting[ids.index(call.args) :]))
    else:
        raise ClawError("That message is no longer waiting. /stop ends a run.")
    return "Cancelled."


async def retry(hub: Hub, call: Invocation) -> str:
    chat = call.chat
    if call.args in ("", "parked") and await chat.lane.unpark():
        return "Trying again now."
    if call.args == "parked":  # an old button, which must not run some other turn again
        raise ClawError("No message is parked any more.")
    messages = await asyncio.to_thread(_turn_in, chat.log.path, call.args)
    if not messages:
        raise ClawError("There is no turn to run again.")
    again = [m.again(key=f"retry:{m.id}", reply_to=call.message.reply_to) for m in messages]
    stored = [record["id"] for incoming in again if (record := await hub.submit(chat.id, incoming))]
    if not stored:
        raise ClawError("That turn has already been run again.")
    chat.lane.gather(stored)
    return "Trying again."


def _turn_in(log: Path, message_id: str) -> list[Message]:
    """The messages of the turn that ended with this message or, given none, of the last turn."""

    def wanted(result: Record) -> bool:
        ran = result.get("source") != "command" and ("agentId" in result or has_failed(result))
        return ran and message_id in ("", result.get("messageId"))

    return next((turn.messages for turn in turns(log, wanted)), [])
