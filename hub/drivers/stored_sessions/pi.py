"""pi keeps `sessions/--<folder>--/<time>_<id>.jsonl`, whose first line names the session."""

import asyncio
import glob
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from hub.drivers.stored_sessions import store
from hub.drivers.stored_sessions.store import FileStore, Speech, StoredSession
from hub.processes.launcher import Launcher
from hub.workspace.files import Json
from hub.workspace.paths import Workspace


class PiStore(FileStore):
    name = "pi"

    def files(self, directory: Path | None) -> Iterable[Path]:
        name = glob.escape(re.sub(r"[/\\:]", "-", str(directory)[1:])) if directory else "*"
        return self.folder("PI_CODING_AGENT_DIR", ".pi/agent").glob(f"sessions/--{name}--/*.jsonl")

    def describe(self, file: Path) -> StoredSession | None:
        header = next(store.entries(file, 1), {})
        names = [each.get("name") for each in store.entries(file, -store.ENDS) if each.get("type") == "session_info"]
        title = (names and names[-1]) or self.first_prompt(file)
        if not (title and header.keys() >= {"id", "cwd"}):
            return None
        return StoredSession(str(header["id"]), Path(str(header["cwd"])), str(title), file.stat().st_mtime, file)

    def speech_in(self, entry: Json) -> Speech | None:
        return store.speech_of(store.inside(entry, "message"))

    def is_open(self, native_id: str) -> bool:
        return store.runs_in("pi", self.agent.directory)

    async def fork(self, session: StoredSession, workspace: Workspace, launcher: Launcher) -> str:
        new_id = str(uuid.uuid4())
        own = {"id": new_id, "parentSession": str(session.file)}
        copied = (entry | own if entry.get("type") == "session" else entry for entry in store.entries(session.file))
        file = session.file.with_stem(session.file.stem.removesuffix(session.id) + new_id)
        await asyncio.to_thread(store.write_entries, file, copied)
        return new_id
