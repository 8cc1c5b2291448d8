"""What an agent is told of an undo or a redo, before its next turn."""

import asyncio
from pathlib import Path

from hub.api import Chat, Plan, Result, keeps_conversation, read_bytes, storing, write_bytes


def _path(chat: Chat) -> Path:
    return chat.folder / "undone.txt"


class Notes:
    def __init__(self) -> None:
        self._given: dict[str, bytes] = {}  # by chat, to its latest run

    async def add(self, chat: Chat, text: str) -> None:
        earlier = read_bytes(_path(chat)) or b""
        await asyncio.to_thread(write_bytes, _path(chat), earlier + f"[{text}]\n".encode())

    async def preamble(self, chat: Chat, plan: Plan) -> str:
        """An agent that remembers nothing has nothing to unlearn."""
        note = read_bytes(_path(chat))
        if not note or not keeps_conversation(plan.agent):
            return ""
        self._given[chat.id] = note
        return note.decode().strip()

    async def finishing(self, chat: Chat, plan: Plan, result: Result) -> Result:
        """A note is kept until a turn that had it is answered."""
        given = self._given.pop(chat.id, None)
        if given and result.outcome == "answered" and read_bytes(_path(chat)) == given:
            with storing(_path(chat)):
                _path(chat).unlink()
        return result
