"""What a chaos run leaves for anyone to see: the logs on disk, the agent's diary, and the messages in the apps."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass


@dataclass
class Evidence:
    sent: dict  # platform -> [(name, kind)], in the order sent. Each platform's DM is the chat of the same name
    logs: dict  # chat -> records
    diary: dict  # ran, made or uploaded -> names
    shown: dict  # platform -> the text and files of each message that the bot has left there

    @classmethod
    def gather(cls, home, diary, sent, apps):
        logs = {path.parent.name: _records(path.read_bytes()) for path in home.glob("chats/*/chat.jsonl")}
        notes = defaultdict(list)
        for line in diary.read_text().splitlines():
            notes[line.split()[0]].append(line.split()[1])
        return cls(sent, logs, notes, {app.name: _left_on(app) for app in apps})


def _records(data):
    records = []
    for line in data.splitlines():
        try:
            records.append(json.loads(line))
        except ValueError:
            continue  # torn by a kill or a full disk; if it mattered, something else is missing
    return records


def _left_on(app):
    deleted = {event.message_id for event in app.of_kind("delete")}
    left = [event for event in app.of_kind("send") if event.message_id not in deleted]
    return ["\n".join([event.text, *(data.decode() for data in event.files.values())]) for event in left]


class Tally:
    """Follows the logs, so that the sender can keep pace with the hub."""

    def __init__(self, paths):
        self._offsets, self._waiting, self._settled = dict.fromkeys(paths, 0), set(), 0

    def settled(self):
        for path in filter(lambda path: path.exists(), self._offsets):
            with path.open("rb") as file:
                file.seek(self._offsets[path])
                data = b"".join(file.read().rpartition(b"\n")[:2])
            self._offsets[path] += len(data)
            for record in _records(data):
                if record["role"] == "user" and re.match(r"m\d", record["content"]):
                    self._waiting.add(record["id"])
                done = self._waiting.intersection(record.get("messageIds", ()) if "outcome" in record else ())
                self._waiting -= done
                self._settled += len(done)
        return self._settled
