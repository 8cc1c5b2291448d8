"""The API's objects, the rules that a message must meet, and how a client shows one."""

import itertools
import re
from datetime import UTC, datetime

from tests.emulators.discord.errors import ApiError, require
from tests.emulators.events import service_time

BOT_ID = "900000000000000001"  # also the application's id
GUILD_ID, GENERAL = "800000000000000001", "800000000000000002"
EPHEMERAL, LOADING, SILENT, VOICE, SNAPSHOT, COMPONENTS_V2 = (1 << bit for bit in (6, 7, 12, 13, 14, 15))

_LITERAL = re.compile(r"(?s)```(?:[\w+#.-]*\n)?(.+?)\n?```|``(.+?)``|`([^`]+)`|\\([^\w\s]|_)")
_STYLES = (r"\*\*(.+?)\*\*(?!\*)", "__(.+?)__", "~~(.+?)~~", r"\|\|(.+?)\|\|", r"\*(?!\s)(.+?)\*", r"\b_(.+?)_\b")
_count = itertools.count()


def snowflake():
    return str((int(service_time() * 1000) - 1420070400000) << 22 | next(_count) % (1 << 22))


def now():
    return datetime.fromtimestamp(service_time(), UTC).isoformat()


def user(user_id):
    is_bot = str(user_id) == BOT_ID
    return {"id": str(user_id), "username": f"user{user_id}", "discriminator": "0", "avatar": None, "bot": is_bot}


def member(user_id):
    return {"user": user(user_id), "roles": [], "joined_at": now(), "flags": 0, "deaf": False, "mute": False}


def text_channel(channel_id, name):
    return {"id": channel_id, "type": 0, "guild_id": GUILD_ID, "name": name, "position": 0, "permission_overwrites": []}


def public_thread(channel_id, name, owner_id):
    metadata = {"archived": False, "auto_archive_duration": 1440, "archive_timestamp": now(), "locked": False}
    thread = {"id": channel_id, "type": 11, "guild_id": GUILD_ID, "name": name, "parent_id": GENERAL}
    return thread | {"owner_id": str(owner_id), "message_count": 0, "member_count": 1, "thread_metadata": metadata}


def blank(channel_id, author=BOT_ID):
    message = {key: [] for key in ("attachments", "embeds", "components", "mentions", "mention_roles")}
    message |= {"id": snowflake(), "channel_id": channel_id, "author": user(author), "content": ""}
    message |= {"timestamp": now(), "edited_timestamp": None, "type": 0, "flags": 0}
    return message | dict.fromkeys(("tts", "pinned", "mention_everyone"), False)


def without_content(message):
    """A server message as a bot sees it without the Message Content intent."""
    if message["author"]["bot"] or any(mentioned["id"] == BOT_ID for mentioned in message["mentions"]):
        return message
    shown = {key: value for key, value in message.items() if key not in ("message_snapshots", "referenced_message")}
    return shown | {"content": "", "attachments": [], "embeds": [], "components": []}


def walk(components):
    for component in components:
        yield component
        accessory = [component["accessory"]] if "accessory" in component else []
        yield from walk(component.get("components", []) + accessory)


def shown(markdown):
    """Roughly what a client shows for this Markdown."""
    kept = iter(["".join(groups) for groups in _LITERAL.findall(markdown)])
    text = re.sub(r"(?m)^(?:>>> |> )?(?:#{1,3} |-# )?", "", _LITERAL.sub("\0", markdown))
    text = re.sub(r"\[([^\[\]]+)\]\(<?https?://[^)]+\)", r"\1", text)
    for style in _STYLES:
        text = re.sub(style, r"\1", text, flags=re.DOTALL)
    return re.sub("\0", lambda _: next(kept, ""), text)


def plain(message):
    parts = [message["content"], *(embed.get(key) for embed in message["embeds"] for key in ("title", "description"))]
    return shown("\n".join(filter(None, parts + [part.get("content") for part in walk(message["components"])])))


def validate(message):
    parts, embeds = list(walk(message["components"])), message["embeds"]
    ids, rows = [part["custom_id"] for part in parts if "custom_id" in part], [p for p in parts if p["type"] == 1]
    require(len(message["content"]) <= 2000, "content", "Must be 2000 or fewer in length.")  # code points
    require(len(embeds) <= 10 and all(len(e.get("description", "")) <= 4096 for e in embeds), "embeds", "Too long.")
    require(len(message["attachments"]) <= 10, "attachments", "Must be 10 or fewer in length.")
    require(len(set(ids)) == len(ids) and all(1 <= len(i) <= 100 for i in ids), "components", "Invalid custom_id.")
    require(all(len(part.get("label", "")) <= 80 for part in parts), "components", "Label is too long.")
    require(all(1 <= len(row["components"]) <= 5 for row in rows), "components", "Bad row.")
    require(message["flags"] & COMPONENTS_V2 or len(rows) <= 5, "components", "Must be 5 or fewer in length.")
    require(not (message["flags"] & COMPONENTS_V2 and (message["content"] or embeds)), "content", "Not with V2.")
    if not (message["content"] or embeds or parts or message["attachments"] or message["flags"] & LOADING):
        raise ApiError(400, 50006, "Cannot send an empty message")
