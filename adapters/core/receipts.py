"""A line for each message that a bot has sent from a chat.

The file lies beside the chat's log and only grows, so it stays true when `state.json` is put back to an older one.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from hub.api import Chat, reader


@dataclass(frozen=True)
class Receipt:
    bot: str
    conversation: str
    message: str  # the service's id
    record: str = ""  # the id of the record that it is a piece of
    end: int = 0  # where that record ended in the log
    piece: int = 0
    heading: str = ""
    takes_replies: bool = True  # False for the news of a switch, which is stored in the chat that was left
    request: str = ""  # the id of the request whose buttons it holds


class Receipts:
    """Its methods wait for the disk."""

    def __init__(self, adapter: str) -> None:
        self._name = f"sent-{adapter}.jsonl"

    def add(self, chat: Chat, receipt: Receipt) -> None:
        """A failure is passed over: saving the cursor reports a full disk, and a deleted chat needs no receipt."""
        with suppress(OSError), self._path(chat).open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(asdict(receipt))}")  # a torn line must not take this one with it

    def latest(self, chat: Chat) -> Receipt | None:
        return next((each for each in self._newest_first(chat) if each.record), None)

    def of_request(self, chat: Chat, bot: str, request_id: str) -> Receipt | None:
        found = self._newest_first(chat, holding=request_id)
        return next((each for each in found if each.request == request_id and each.bot == bot), None)

    def of_message(self, chat: Chat, bot: str, conversation: str, message_id: str) -> Receipt | None:
        found = self._newest_first(chat, holding=f'"message": {json.dumps(message_id)}')
        wanted = (bot, conversation, message_id)
        return next((each for each in found if (each.bot, each.conversation, each.message) == wanted), None)

    def _newest_first(self, chat: Chat, holding: str = "") -> Iterator[Receipt]:
        with suppress(OSError):
            for line in reader.backward(self._path(chat), holding=holding):
                with suppress(TypeError):
                    yield Receipt(**line.raw)

    def _path(self, chat: Chat) -> Path:
        return chat.folder / self._name
