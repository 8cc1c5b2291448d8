"""What the hub says unasked: that a message has to wait, and that it has restarted."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from hub import __version__
from hub.chatlog.records import Record
from hub.engine.chat import Chat
from hub.engine.hub import Hub
from hub.engine.messages import Button
from hub.features.commands.reports import full_report
from hub.runtime.errors import ClawError
from hub.workspace.files import read_json, write_json
from hub.workspace.settings import settings

NOTICEABLE = 2.0  # seconds of waiting, on top of the debounce


def watch_waiting(chat: Chat, record: Record) -> None:
    if (message := chat.inbox.pending.get(record["id"])) and message.from_owner:
        delay = message.hold_ms / 1000 + NOTICEABLE
        asyncio.get_running_loop().call_later(delay, _say_if_waiting, chat, message.id)


def _say_if_waiting(chat: Chat, message_id: str) -> None:
    message, turn = chat.inbox.pending.get(message_id), chat.turn
    if not message or message_id in chat.inbox.parked or chat.log.closed:
        return
    waiting = chat.waiting
    place = next((number for number, other in enumerate(waiting) if other is message), None)
    if turn and turn.queued and turn.messages[0].id == message_id:
        text = "This waits for a run in another chat to end."
    elif place is None or not (turn or chat.inbox.parked):
        return
    elif place and chat.lane.batcher.joins([waiting[place - 1]], message):
        return  # said once for the whole burst
    else:
        text = "This waits its turn" + (f", behind {place} more." if place else ".")
    buttons, fields = [Button("Cancel", f"/cancel {message_id}")], {"messageId": message_id, "silent": True}
    chat.supervisor.spawn(chat.notify(text, source="queue", reply_to=message.reply_to, buttons=buttons, fields=fields))


@contextlib.asynccontextmanager
async def startup_report(hub: Hub) -> AsyncIterator[None]:
    marker = hub.workspace.state / "hub.json"

    async def mark(running: bool) -> None:
        with contextlib.suppress(ClawError):  # a report more or less is no reason to fail
            await asyncio.to_thread(write_json, marker, {"version": __version__, "running": running})

    async def report(why: str) -> None:
        await hub.ready.wait()
        mode = settings(hub.workspace).startup_report
        for chat in hub.owner_chats() if mode == "always" or (mode == "auto" and why) else ():
            text = f"clawmini {__version__} has started{why}.\n\n{await full_report(hub, chat)}"
            await chat.notify(text, source="startup")

    last = {}
    with contextlib.suppress(ClawError):
        last = read_json(marker)
    await mark(running=True)
    upgraded = last.get("version", __version__) != __version__
    hub.supervisor.spawn(report(" after a crash" if last.get("running") else " after an upgrade" if upgraded else ""))
    try:
        yield
    finally:
        await mark(running=False)
