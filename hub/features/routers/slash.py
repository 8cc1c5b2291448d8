"""The built-in routers."""

import re
from pathlib import Path

from hub.api import TEXT_LIMIT, Command, OverLimit, Workspace, read_text, split_command
from hub.features.routers.routing import Change, Routed

SUFFIXES = (".md", ".txt")
_NAME = r"[\w-]+(?::[\w-]+)*"


def new_session(workspace: Workspace, routed: Routed) -> Change:
    name, rest = split_command(routed.message)
    if name != "new":
        return Change()
    # The message's id is random, and still the same when a parked turn is routed again.
    return Change(message=rest, session=routed.message_id, reply="Started a new session.")


def new_session_menu(workspace: Workspace) -> list[Command]:
    return [Command("new", "Start a new session")]


def _files(workspace: Workspace) -> dict[str, Path]:
    """By command name. A link that leads out of the folder is left out."""
    root = workspace.commands.resolve()
    found: dict[str, Path] = {}
    for suffix in SUFFIXES:
        for path in sorted(root.rglob(f"*{suffix}")):
            name = ":".join(path.relative_to(root).with_suffix("").parts)
            if re.fullmatch(_NAME, name) and path.is_file() and path.resolve().is_relative_to(root):
                found.setdefault(name, path)
    return found


def expand(workspace: Workspace, routed: Routed) -> Change:
    pattern = re.compile(rf"(?<!\S)/({_NAME})(?!\S)")
    used = pattern.findall(routed.message)
    if not used:
        return Change()
    files = _files(workspace)
    texts = {name: read_text(files[name]).strip() for name in files.keys() & used}
    if sum(len(texts.get(name, "")) for name in used) > TEXT_LIMIT:
        raise OverLimit("With its commands expanded, the message would pass the limit of 1 MiB.")
    return Change(message=pattern.sub(lambda match: texts.get(match[1], match[0]), routed.message))


def expand_menu(workspace: Workspace) -> list[Command]:
    return [Command(name, f"Send {path.name}", group="Your own") for name, path in _files(workspace).items()]


def is_owners(workspace: Workspace, name: str) -> bool:
    return any(own.lower() == name for own in _files(workspace))


BUILT_IN = {"@clawmini/slash-new": new_session, "@clawmini/slash-command": expand}
MENUS = {"@clawmini/slash-new": new_session_menu, "@clawmini/slash-command": expand_menu}
