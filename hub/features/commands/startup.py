"""Tells the owner that the hub has started again."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from hub import __version__
from hub.api import ClawError, Hub, Notice, read_json, settings, write_json
from hub.features.commands.reports import full_report


@contextlib.asynccontextmanager
async def startup_report(hub: Hub) -> AsyncIterator[None]:
    marker = hub.workspace.state / "hub.json"

    async def mark(running: bool) -> None:
        with contextlib.suppress(ClawError):  # a report more or less is no reason to fail
            await asyncio.to_thread(write_json, marker, {"version": __version__, "running": running})

    async def report(why: str) -> None:
        await hub.ready.wait()
        mode = settings(hub.workspace).startup_report
        if mode == "off" or (mode == "auto" and not why):
            return
        for chat in hub.owner_chats():
            text = f"clawmini {__version__} has started{why}.\n\n{await full_report(hub, chat)}"
            await chat.notify(Notice(text, source="startup"))

    why = _why_started(marker)
    await mark(running=True)
    hub.supervisor.spawn(report(why))
    try:
        yield
    finally:
        await mark(running=False)


def _why_started(marker: Path) -> str:
    """Empty for an ordinary start."""
    try:
        last = read_json(marker)
    except ClawError:
        return ""
    if last.get("running"):
        return " after a crash"
    return " after an upgrade" if last.get("version", __version__) != __version__ else ""
