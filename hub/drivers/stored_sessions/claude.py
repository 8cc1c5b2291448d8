"""Claude Code keeps `projects/<folder>/<id>.jsonl`, and `sessions/<pid>.json` for each of its processes."""

import asyncio
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

import psutil

from hub.drivers.stored_sessions import store
from hub.drivers.stored_sessions.store import FileStore, Speech, StoredSession
from hub.processes.launcher import Launcher
from hub.workspace.files import Json
from hub.workspace.paths import Workspace

LONGEST_FOLDER_NAME = 200  # a longer one is cut there, and gets a hash
START_SECONDS = 120  # from the start of its process until it has said that it runs


class ClaudeStore(FileStore):
    name = "Claude Code"

    @property
    def _home(self) -> Path:
        return self.folder("CLAUDE_CONFIG_DIR", ".claude")

    def files(self, directory: Path | None) -> Iterable[Path]:
        name = re.sub(r"[^A-Za-z0-9]", "-", str(directory or ""))[:LONGEST_FOLDER_NAME]
        return self._home.glob(f"projects/{name}*/*.jsonl")

    def describe(self, file: Path) -> StoredSession | None:
        first = next((entry for entry in store.entries(file, store.ENDS) if "cwd" in entry), None)
        if not first or first.get("isSidechain"):
            return None
        latest: Json = {}
        for entry in store.entries(file, -store.ENDS):
            latest |= entry
        title = latest.get("customTitle") or latest.get("aiTitle") or self.first_prompt(file)
        if not title:
            return None
        return StoredSession(file.stem, Path(str(first["cwd"])), str(title), file.stat().st_mtime, file)

    def speech_in(self, entry: Json) -> Speech | None:
        if entry.get("type") not in ("user", "assistant"):
            return None
        if entry.get("isMeta") or entry.get("isSidechain") or entry.get("isCompactSummary"):
            return None
        return store.speech_of(store.inside(entry, "message"))

    def totals(self, session: StoredSession) -> dict[str, float]:
        found: dict[str, float] = {}
        for entry in store.entries(session.file, -store.LAST_EXCHANGE):
            found |= store.numbers(entry, cost="totalCostUSD")
        return found

    def is_open(self, native_id: str) -> bool:
        files = filter(store.is_plain_file, self._home.glob("sessions/*.json"))
        running = (entry for file in files for entry in store.entries(file))
        return any(entry.get("sessionId") == native_id and _is_another_program(entry) for entry in running)

    async def fork(self, session: StoredSession, workspace: Workspace, launcher: Launcher) -> str:
        new_id = str(uuid.uuid4())
        copied = (entry | {"sessionId": new_id} for entry in store.entries(session.file))
        await asyncio.to_thread(store.write_entries, session.file.with_stem(new_id), copied)
        return new_id


def _is_another_program(entry: Json) -> bool:
    """A process that was killed leaves its file, and another may have its id by now."""
    try:
        process = psutil.Process(entry["pid"])
        is_same = abs(entry["startedAt"] / 1000 - process.create_time()) < START_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE and process not in store.hub_processes()
    except (psutil.Error, KeyError, TypeError, ValueError):
        return False
