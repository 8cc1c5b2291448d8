"""Tells the owner that their messages have to wait: once for all that arrive together."""

import asyncio

from hub.api import Button, Chat, Hub, Message, Notice, Phase, Record, split_command

NOTICEABLE = 2.0  # seconds with no further message, on top of the debounce


class WaitingNotices:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def on_record(self, chat: Chat, record: Record) -> None:
        if not (isinstance(record, Message) and record.from_owner):
            return
        if self._hub.commands.immediate(split_command(record.text)[0]):
            return
        if chat.id in self._timers:
            self._timers[chat.id].cancel()
        delay = record.hold_ms / 1000 + NOTICEABLE
        self._timers[chat.id] = asyncio.get_running_loop().call_later(delay, self._announce, chat)

    def _announce(self, chat: Chat) -> None:
        del self._timers[chat.id]
        if not chat.log.closed and (notice := _notice(chat)):
            self._hub.supervisor.spawn(chat.notify(notice))


def _notice(chat: Chat) -> Notice | None:
    turn = chat.turn
    waiting = list(chat.waiting)
    if not (turn or any(each.parked_until for each in waiting)):
        return None
    in_line = []
    if turn and turn.phase is Phase.QUEUED and not turn.plan:
        taken = {message.id for message in turn.messages}
        in_line = [each for each in chat.pending if each.id in taken]
    untold = [each for each in (*in_line, *waiting) if each.message.from_owner and not each.announced_at]
    if not untold:
        return None
    first = untold[0]
    last = untold[-1]
    is_one = len(untold) == 1
    text = "This waits" if is_one else f"These {len(untold):,} messages wait"
    if first in in_line:
        text += " for a run in another chat to end."
    else:
        ahead = waiting.index(first)
        text += " its turn" if is_one else " their turn"
        text += f", behind {ahead} more." if ahead else "."
    buttons = [Button("Cancel" if is_one else "Cancel them", f"/cancel {first.id} {last.id}")]
    if turn and turn.plan and last.message.live:  # it could not join the run
        buttons.insert(0, Button("Send now", "/interrupt"))
    return Notice(
        text,
        source="queue",
        message_id=last.id,
        reply_to=last.message.reply_to if first.message.reply_to == last.message.reply_to else "",
        buttons=tuple(buttons),
        silent=True,
        waiting=tuple(each.id for each in untold),
    )
