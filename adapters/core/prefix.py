"""For a service that keeps `/` for itself. The hub knows only `/`, so commands are translated on the way in and out."""

import re
from dataclasses import replace

from hub.api import Hub, Notice, Output, Result, Stored, split_command

NOT_THE_HUB = ("", "log", "reply")  # the sources of an agent's answer, and of what it sends by itself
_MENTIONED = re.compile(
    r"""(?P<fence>`{3,}).*?(?:(?P=fence)|\Z)                       # a code block is left as it is
      | ^-\ `/(?P<listed>[\w:-]*\w)`                               # how an agent CLI's own commands are listed
      | `(?:/(?P<coded>[\w:-]*\w)(?=[ `]))?[^`\n]*`                # inline code too, but for its first word
      | (?<![^\s("“])/(?P<bare>[\w:-]*\w)(?![\w/-]|[.:]\w)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def with_slash(text: str, prefix: str) -> str:
    """What the owner typed, as the hub knows it."""
    command = f"/{text.removeprefix(prefix)}"
    return command if text.startswith(prefix) and split_command(command)[0] else text


def with_prefix(text: str, prefix: str, hub: Hub, chat_id: str) -> str:
    """The hub's Markdown, with each command that it names as the owner has to type it."""

    def respelled(match: re.Match[str]) -> str:
        name = (match["coded"] or match["bare"] or "").lower()
        if match["listed"] or hub.commands.immediate(name) or hub.commands.knows(chat_id, name):
            return match[0].replace("/", prefix, 1)
        return match[0]

    return text if prefix == "/" else _MENTIONED.sub(respelled, text)


def record_with_prefix(stored: Stored, prefix: str, hub: Hub, chat_id: str) -> Stored:
    """Only the hub's own words change: an agent's answer, and what it asks leave to run, stay exact."""
    record = stored.record
    if prefix == "/" or not isinstance(record, Output) or (isinstance(record, Notice) and record.request):
        return stored
    fields = ["footer", "error"]
    if record.source not in NOT_THE_HUB or (isinstance(record, Result) and record.outcome != "answered"):
        fields.append("content")
    texts = {name: text for name in fields if isinstance(text := stored.raw.get(name), str)}
    respelled = {name: with_prefix(text, prefix, hub, chat_id) for name, text in texts.items()}
    return replace(stored, raw=stored.raw | respelled)
