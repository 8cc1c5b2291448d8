"""A turn's trace: its tool calls, their outcomes and its checklist.

It is a log of its own, since it is many times the size of the conversation, which is read far more often and kept for
longer. Nothing follows from it, so a record that can't be stored is left out.
"""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from hub.chatlog.log import ChatLog
from hub.chatlog.records import Mark
from hub.runtime.errors import ClawError
from hub.runtime.secrets import redact

KEPT_AT_EACH_END = 2000  # characters of a tool's output
_FEWEST_LEFT_OUT = 50  # more than the note takes, so that shortening twice changes nothing


def trace_path(chat_folder: Path, message_id: str) -> Path:
    """For the turn that this message began."""
    return chat_folder / "output" / f"{quote(message_id, safe='')}.trace.jsonl"


def shortened(output: str) -> str:
    output = redact(output)  # half of a secret would no longer be recognised
    left_out = len(output) - 2 * KEPT_AT_EACH_END
    if left_out < _FEWEST_LEFT_OUT:
        return output
    return f"{output[:KEPT_AT_EACH_END]}\n[{left_out:,} characters left out]\n{output[-KEPT_AT_EACH_END:]}"


class Trace:
    def __init__(self, chat_log: ChatLog, message_id: str) -> None:
        self._chat_log = chat_log
        self._log = ChatLog(trace_path(chat_log.path.parent, message_id), lambda _: None)

    async def add(self, mark: Mark) -> None:
        if self._chat_log.closed:  # writing would bring a deleted chat's folder back
            return
        with suppress(ClawError):
            await self._log.append(mark)
