"""Commands that act on the running turn and on what waits behind it."""

import asyncio
from pathlib import Path

from hub.api import ClawError, Hub, Invocation, PastTurn, Result, counted, history

NOTHING_RUNS = "Nothing is running in this chat."


async def stop(hub: Hub, call: Invocation) -> str:
    stopped = await call.chat.stop(call.message)
    if stopped.dropped:
        return f"Stopped. Dropped {counted(stopped.dropped, 'waiting message')}."
    return "Stopped." if stopped.ran else NOTHING_RUNS


async def interrupt(hub: Hub, call: Invocation) -> str:
    message = call.message
    follow_up = None
    if call.args or message.files:
        follow_up = message.again(text=call.args, key=f"interrupt:{message.id}")
    if await call.chat.interrupt(message, follow_up):
        return "Interrupted."
    return "" if follow_up or call.chat.waiting else NOTHING_RUNS


async def later(hub: Hub, call: Invocation) -> str:
    if not (call.args or call.message.files):
        raise ClawError("Say what the agent is to do after this turn, as in `/later update the changelog`.")
    await call.chat.submit(call.message.again(text=call.args, key=f"later:{call.message.id}"))
    return ""


async def cancel_waiting(hub: Hub, call: Invocation) -> str:
    """Its arguments are the first and the last of the messages."""
    ids = call.args.split()
    if not (ids and await call.chat.cancel(ids[0], ids[-1])):
        raise ClawError("That message is no longer waiting. /stop ends a run.")
    return "Cancelled."


async def retry(hub: Hub, call: Invocation) -> str:
    """After the turn's id, `fresh` asks for a new session. `stand-in` leaves an agent that is out of quota alone."""
    chat = call.chat
    words = call.args.split()
    if "stand-in" not in words:
        hub.forget_quotas()
    if call.args in ("", "parked") and await chat.unpark():
        return "Trying again now."
    if call.args == "parked":  # an old button, which must not run some other turn again
        raise ClawError("No message is parked any more.")
    message_id = "".join(word for word in words if word not in ("fresh", "stand-in"))
    turn = await asyncio.to_thread(_turn_in, chat.log.path, message_id)
    if not (turn and turn.messages):
        raise ClawError("There is no turn to run again.")
    if "stand-in" in words and turn.result.outcome != "failed":  # an old button, under a turn that was parked
        raise ClawError("That turn no longer waits for a quota, so it was not run again.")
    again = [each.again(key=f"retry:{each.id}", reply_to=call.message.reply_to) for each in turn.messages]
    if all(hub.has_seen(message.key) for message in again):
        raise ClawError("That turn has already been run again.")
    if "fresh" in words and turn.result.answered_by:
        await hub.sessions.forget(turn.result.answered_by, turn.result.answered_in or turn.result.session_id)
    stored = [await chat.submit(message) for message in again]
    chat.run_together([message.id for message in stored if message])
    return "" if "stand-in" in words else "Trying again."


def _turn_in(log: Path, message_id: str) -> PastTurn | None:
    """The turn that ended with this message or, given none, the last that someone asked for."""

    def wanted(result: Result) -> bool:
        if result.source == "command":
            return False
        return result.message_id == message_id if message_id else bool(result.agent_id or result.outcome == "failed")

    asked_for = (turn for turn in history.turns(log, wanted) if not any(each.own_turn for each in turn.messages))
    return next(asked_for, None)
