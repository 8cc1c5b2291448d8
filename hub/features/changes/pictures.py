"""Sends the pictures that an answer shows, as in `![Sales](chart.png)`, if they lie in the chat's folder."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from hub.api import Chat, ClawError, File, Plan, Result, Workspace, paragraphs
from hub.features.changes import wording
from hub.features.changes.files import allowed, copied

MOST_PICTURES = 10
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")


async def attach_pictures(chat: Chat, plan: Plan, result: Result) -> Result:
    """A search-only agent may not read a file, and a sub-agent's answer is for its parent."""
    text = paragraphs(*result.earlier, result.text)
    if "![" not in text or plan.command or plan.agent.settings.access == "search-only" or chat.settings.parent:
        return result
    root = Path(os.path.realpath(plan.agent.directory))
    files: dict[Path, File] = {}
    unsent = []
    for name in await asyncio.to_thread(_local_pictures, text):
        try:
            path = _sendable(chat.workspace, root, name)
            if path and path not in files and len(files) < MOST_PICTURES:
                files[path] = await copied(chat, root, path)
        except (ClawError, OSError, ValueError):
            path = None
        if path not in files:
            unsent.append(name)
    note = f"Not sent: {wording.named(unsent)}" if unsent else ""
    footer = ". ".join(filter(None, [result.footer, note]))
    return replace(result, files=(*result.files, *files.values()), footer=footer)


def _local_pictures(text: str) -> list[str]:
    """Each path once, in order. One in a block of code is only an example."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # or it would pass over `file:`
    images = (token for block in parser.parse(text) for token in block.children or () if token.type == "image")
    addresses = (urlsplit(str(image.attrs["src"])) for image in images)
    paths = (unquote(each.path) for each in addresses if each.scheme in ("", "file") and not each.netloc)
    return list(dict.fromkeys(filter(None, paths)))


def _sendable(workspace: Workspace, root: Path, name: str) -> Path | None:
    """The agent chooses it, so it may not be hidden either, as for `reply -f`."""
    path = allowed(workspace, root, name)
    if path.suffix.lower() not in _SUFFIXES or any(part.startswith(".") for part in path.parts):
        return None
    return path
