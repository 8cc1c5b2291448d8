"""Codex keeps `sessions/<year>/<month>/<day>/rollout-<time>-<id>.jsonl`, and a lock for each thread that is loaded."""

import contextlib
import fcntl
from collections.abc import Iterable
from pathlib import Path

import psutil

from hub.drivers.jsonrpc import CLIENT, message
from hub.drivers.stored_sessions import store
from hub.drivers.stored_sessions.store import FileStore, Speech, StoredSession
from hub.processes.launcher import Launcher
from hub.workspace.files import Json
from hub.workspace.paths import Workspace


class CodexStore(FileStore):
    name = "Codex"

    @property
    def _home(self) -> Path:
        return self.folder("CODEX_HOME", ".codex")

    def files(self, directory: Path | None) -> Iterable[Path]:
        files = self._home.glob("sessions/*/*/*/rollout-*.jsonl")
        if not directory:
            return files
        return (file for file in files if store.is_plain_file(file) and _header(file).get("cwd") == str(directory))

    def describe(self, file: Path) -> StoredSession | None:
        header = _header(file)
        is_subagent = isinstance(header.get("source"), dict)
        if is_subagent or not header.keys() >= {"id", "cwd"}:
            return None
        title = self.first_prompt(file) or ("A fork" if header.get("forked_from_id") else "")
        if not title:
            return None
        return StoredSession(str(header["id"]), Path(str(header["cwd"])), title, file.stat().st_mtime, file)

    def speech_in(self, entry: Json) -> Speech | None:
        return store.speech_of(store.inside(entry, "payload")) if entry.get("type") == "response_item" else None

    def totals(self, session: StoredSession) -> dict[str, float]:
        found: dict[str, float] = {}
        for entry in store.entries(session.file, -store.LAST_EXCHANGE):
            used = store.inside(store.inside(store.inside(entry, "payload"), "info"), "total_token_usage")
            found |= store.numbers(used, inputTokens="input_tokens", outputTokens="output_tokens")
        return found

    def is_open(self, native_id: str) -> bool:
        lock = self._home / "thread-writer-locks" / f"{native_id}.lock"
        if not store.is_plain_file(lock):
            return False
        with lock.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return not _is_held_by_hub(lock)
        return False

    async def fork(self, session: StoredSession, workspace: Workspace, launcher: Launcher) -> str:
        argv = [*(self.agent.settings.program or ["codex"]), "app-server"]
        async with self.process(argv, workspace, launcher) as wire:
            await store.request(wire, "initialize", clientInfo=CLIENT)
            wire.send(message(method="initialized"))
            # Without `sandbox` it looks for the permissions that the thread last had, which may have been the hub's.
            forked = await store.request(
                wire, "thread/fork", threadId=session.id, excludeTurns=True, sandbox="read-only"
            )
        return str(forked["thread"]["id"])


def _header(file: Path) -> Json:
    return store.inside(next(store.entries(file, 1), {}), "payload")


def _is_held_by_hub(lock: Path) -> bool:
    for process in store.hub_processes():
        with contextlib.suppress(psutil.Error):
            if any(Path(file.path).name == lock.name for file in process.open_files()):
                return True
    return False
