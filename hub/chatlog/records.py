"""What a record of the log means to a reader."""

import re
from datetime import UTC, datetime
from typing import Any, Literal

Record = dict[str, Any]
Outcome = Literal["answered", "failed", "stopped", "interrupted"]
NO_REPLY = "NO_REPLY_NECESSARY"
SPEAK = "[[tts]]"
STDERR_SHOWN = 1500


def timestamp(instant: datetime | None = None) -> str:
    return (instant or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def written_at(record: Record) -> float:
    """In seconds since 1970; 0 if the record doesn't say."""
    try:
        return datetime.fromisoformat(str(record.get("timestamp"))).timestamp()
    except (ValueError, OverflowError):
        return 0


def listed(record: Record, field: str, *keys: str) -> list[Record]:
    """The objects in a field that have text under these keys. Another program's records may use the name otherwise."""
    items = value if isinstance(value := record.get(field), list) else []
    return [item for item in items if isinstance(item, dict) and all(isinstance(item.get(key), str) for key in keys)]


def is_result(record: Record) -> bool:
    """Whether it ends a turn. The original clawmini wrote no `outcome`, and `stdout` only on results."""
    return "outcome" in record or "stdout" in record


def settled_ids(record: Record) -> list[str]:
    return (record.get("messageIds") or [record.get("messageId", "")]) if is_result(record) else []


def has_failed(record: Record) -> bool:
    return bool(record["outcome"] == "failed" if "outcome" in record else record.get("exitCode"))


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def quoted(text: str, longest: int = 80) -> str:
    """The start of a text as inline code, on one line."""
    line = " ".join(text[: 4 * longest].split()).replace("`", "'")
    return f"`{line[:longest]}{'…' * (len(line) > longest)}`"


def shown(record: Record) -> str | None:
    """The Markdown that tells the user of a record; None for their own messages and for what has nothing to say."""
    if record.get("role") == "user" or "amends" in record:
        return None
    if has_failed(record):
        reason = str(record.get("error") or f"The agent failed with exit code {record.get('exitCode')}.")
        detail = str(record.get("stderr") or "").strip() or str(record.get("content") or "").strip()
        return f"{reason}\n{fenced(detail[-STDERR_SHOWN:])}" if detail and detail not in reason else reason
    content = str(record.get("content") or "")
    if is_result(record):
        content = content.replace(SPEAK, "")
        if content.rstrip().rpartition("\n")[2].strip() == NO_REPLY:
            return None
        if record.get("contentFile"):
            return f"{content}\n\nThe output goes on. The whole is in `{record['contentFile']}`."
        if not content.strip() and record.get("command"):
            return "The agent's answer was empty."
    return content if content.strip() else None
