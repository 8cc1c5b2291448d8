"""`clawmini messages tail`. It is apart because the records are slow to load."""

import json
import sys

from hub.chatlog import reader
from hub.chatlog.display import unfolded
from hub.chatlog.encoding import decode
from hub.chatlog.records import Edit, Message, Notice, Record, Result
from hub.control import client
from hub.control.terminal import write
from hub.workspace import chats
from hub.workspace.files import Json
from hub.workspace.paths import Workspace


def tail(workspace: Workspace, chat_id: str | None, count: int, follow: bool, as_json: bool) -> None:
    chat_id = chats.named(workspace, chat_id)
    path = workspace.chat_log(chat_id)
    end = reader.size(path)
    for stored in reader.tail(path, count, end):
        _print(stored.raw, as_json)
    if follow:
        for update in client.stream(workspace, "follow", {"chat": chat_id, "offset": end}):
            _print(update["record"], as_json)


def _print(raw: Json, as_json: bool) -> None:
    if as_json:
        print(json.dumps(raw), flush=True)
        return
    record = decode(raw)
    nothing = f"({record.outcome})" if isinstance(record, Result) else "(empty)"
    write(f"[{_speaker(record)}] {unfolded(record) or record.text or nothing}", sys.stdout)


def _speaker(record: Record) -> str:
    match record:
        case Message():
            return "user"
        case Edit():
            return "edit"
        case Result():
            return record.source or "agent"
        case Notice():
            return record.source or record.role
    return "log"
