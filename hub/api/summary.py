"""The hub's state at a glance, for `clawmini status`, `/status` and the web page."""

import asyncio
import os
import time

from hub import __version__
from hub.api.hub import Hub
from hub.api.values import TurnView
from hub.workspace.files import Json


def overview(hub: Hub) -> Json:
    health = [each for each in hub.supervisor.health.values() if each.problem or not each.quiet]
    turns = {chat.id: chat.turn for chat in hub.chats.values()}
    waiting = {chat.id: len(chat.waiting) for chat in hub.chats.values()}
    return {
        "running": True,
        "version": __version__,
        "pid": os.getpid(),
        "tasks": len(asyncio.all_tasks()),
        "workspace": str(hub.workspace.root),
        "connections": [{"name": h.name, "lastSuccess": h.last_success, "problem": h.problem} for h in health],
        "runs": [_run(chat_id, turn) for chat_id, turn in turns.items() if turn],
        "waiting": {chat_id: count for chat_id, count in waiting.items() if count},
        "today": hub.usage.today,
    }


def _run(chat_id: str, turn: TurnView) -> Json:
    return {
        "chatId": chat_id,
        "agentId": turn.plan and turn.plan.agent.id,
        "phase": turn.phase.value,
        "seconds": int(time.time() - turn.began),
        "tool": turn.tool,
    }
