"""Once a day: attachments' copies and large outputs go. What was sent in a chat stays, unless the owner says so."""

import asyncio
import contextlib
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from pydantic import Field

from hub.api import ControlCall, Health, Hub, Json, Model, copies, load

DAY = 86400
FIRST_AFTER = 600  # seconds, in which a clock that is wrong at boot is usually set


class _Days(Model):
    copies_days: float = Field(30, gt=0)
    output_days: float = Field(30, gt=0)
    attachments_days: float | None = Field(None, gt=0)


class _Settings(Model):
    retention: _Days = Field(default_factory=_Days)


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    with hub.hooks.calls.using(ControlCall("prune", partial(_call, hub))):
        async with hub.supervisor.keep("retention", partial(_daily, hub), quiet=True):
            yield


async def _call(hub: Hub, body: Json) -> AsyncIterator[Json]:
    yield {"removed": await _prune(hub)}


async def _daily(hub: Hub, health: Health) -> None:
    await asyncio.sleep(FIRST_AFTER)
    while True:
        await _prune(hub)
        health.ok()
        await asyncio.sleep(DAY)


async def _prune(hub: Hub) -> int:
    days = load(_Settings, hub.workspace.settings).retention
    removed = 0
    for chat in list(hub.chats.values()):
        if not chat.pending:  # its turn may be using them
            removed += await asyncio.to_thread(_prune_chat, chat.folder, days)
    return removed


def _prune_chat(folder: Path, days: _Days) -> int:
    removed = copies.remove(folder, before=time.time() - days.copies_days * DAY)
    for output in _older(folder / "output", days.output_days):
        output.unlink(missing_ok=True)
        removed += 1
    for attachment in _older(folder / "files", days.attachments_days) if days.attachments_days else ():
        shutil.rmtree(attachment, ignore_errors=True)
        removed += 1
    return removed


def _older(folder: Path, days: float) -> list[Path]:
    found = []
    for path in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.lstat().st_mtime < time.time() - days * DAY:
                found.append(path)
    return found
