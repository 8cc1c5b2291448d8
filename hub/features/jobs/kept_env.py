"""The log may hold no `env`, and a one-off job leaves the settings before its turn, so its `env` waits in a file."""

import asyncio
import time
import uuid
from pathlib import Path

from hub.api import Health, Hub, Workspace, read_json, write_json

KEPT_SECONDS = 7 * 86400  # after a turn that failed, for its Retry button
SWEEP_SECONDS = 3600


def _folder(workspace: Workspace) -> Path:
    return workspace.state / "jobs" / "env"


def _files(workspace: Workspace, name: str) -> list[Path]:
    return list(_folder(workspace).glob(f"*{uuid.UUID(name)}.json"))  # format 1 did not put the chat first


def write(workspace: Workspace, chat_id: str, key: str, env: dict[str, str]) -> str:
    """Gives the name by which a message refers to it."""
    name = str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(key)))
    path = _folder(workspace) / f"{chat_id}.{name}.json"
    if not path.exists() or read_json(path) != env:  # a job that waits for room comes here every few seconds
        write_json(path, env)
    return name


def read(workspace: Workspace, name: str) -> dict[str, str]:
    return next(map(read_json, _files(workspace, name)), {})


def remove(workspace: Workspace, name: str) -> None:
    for path in _files(workspace, name):
        path.unlink(missing_ok=True)


async def remove_for_chat(workspace: Workspace, chat_id: str) -> None:
    for path in _folder(workspace).glob(f"{chat_id}.*.json"):
        path.unlink(missing_ok=True)


async def sweep(hub: Hub, health: Health) -> None:
    """Remove the old files that no message waits for."""
    await hub.ready.wait()
    while True:
        pending = (each for chat in hub.chats.values() for each in chat.pending)
        needed = {each.message.extra.get("job", {}).get("keptEnv") for each in pending}
        for path in _folder(hub.workspace).glob("*.json"):
            name = path.stem.rpartition(".")[2]
            if name not in needed and path.stat().st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
        health.ok()
        await asyncio.sleep(SWEEP_SECONDS)
