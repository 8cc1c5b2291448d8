"""What a chaos run leaves for anyone to see: the logs on disk, the agent's diary, and the messages in the apps."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Evidence:
    sent: dict  # chat -> [(name, kind)], in the order sent
    logs: dict  # chat -> records
    diary: dict  # ran, made or uploaded -> names
    shown: dict  # chat -> the text and files of each message that the bot has left in its conversation
    rolled_back: set = field(default_factory=set)  # the names of messages that went with a replaced workspace

    def save(self, folder):
        """What is not on disk already."""
        lines = [f"{chat}: {text!r}\n" for chat, texts in self.shown.items() for text in texts]
        (folder / "shown.txt").write_text("".join(lines))


def logs_in(home):
    return {path.parent.name: _records(path.read_bytes()) for path in home.glob("chats/*/chat.jsonl")}


def notes_in(diary):
    notes = defaultdict(list)
    for line in diary.read_text().splitlines():
        notes[line.split()[0]].append(line.split()[1])
    return notes


def _records(data):
    records = []
    for line in data.splitlines():
        try:
            records.append(json.loads(line))
        except ValueError:
            continue  # torn by a kill or a full disk; if it mattered, something else is missing
    return records


def left_on(app, thread=0):
    """Less progress, which a kill can strand."""
    deleted = {event.message_id for event in app.of_kind("delete")}
    sent = [event for event in app.of_kind("send") if event.thread == thread and list(event.buttons) != ["Stop"]]
    left = [event for event in sent if event.message_id not in deleted]
    return ["\n".join([event.text, *(data.decode() for data in event.files.values())]) for event in left]


class Follower:
    """Reads a log as it grows."""

    def __init__(self, path):
        self._path = path
        self._offset = 0

    def news(self):
        if not self._path.exists():
            return []
        with self._path.open("rb") as file:
            file.seek(self._offset)
            data = b"".join(file.read().rpartition(b"\n")[:2])
        self._offset += len(data)
        return _records(data)


class Tally:
    """Follows the logs, so that the sender can keep pace with the hub."""

    def __init__(self, paths):
        self._followers = [Follower(path) for path in paths]
        self._waiting = set()
        self._settled = 0

    def settled(self):
        for follower in self._followers:
            for record in follower.news():
                if record["role"] == "user" and re.match(r"m\d", record["content"]):
                    self._waiting.add(record["id"])
                done = self._waiting.intersection(record.get("messageIds", ()) if "outcome" in record else ())
                self._waiting -= done
                self._settled += len(done)
        return self._settled
