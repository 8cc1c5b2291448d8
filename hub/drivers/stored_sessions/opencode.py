"""opencode keeps its sessions in one SQLite database."""

import contextlib
import secrets
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hub.drivers.stored_sessions import store
from hub.drivers.stored_sessions.store import Speech, Store, StoredSession
from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.workspace.paths import Workspace

_SESSIONS = """
    SELECT id, directory, title, time_updated FROM session
    WHERE parent_id IS NULL AND time_archived IS NULL
        AND directory = coalesce(:directory, directory) AND id = coalesce(:id, id)
    ORDER BY time_updated DESC LIMIT :most
"""
_SPEECHES = """
    SELECT json_extract(message.data, '$.role'), json_extract(part.data, '$.text')
    FROM part JOIN message ON message.id = part.message_id
    WHERE part.session_id = :id AND json_extract(part.data, '$.type') = 'text'
        AND json_extract(part.data, '$.synthetic') IS NOT 1
    ORDER BY message.time_created DESC, part.id DESC LIMIT :most
"""


class OpencodeStore(Store):
    name = "opencode"

    @property
    def _database(self) -> Path:
        return self.folder("XDG_DATA_HOME", ".local/share") / "opencode" / "opencode.db"

    def sessions(self, directory: Path | None = None) -> list[StoredSession]:
        return self._sessions(str(directory) if directory else None, None)

    def find(self, native_id: str) -> StoredSession | None:
        return next(iter(self._sessions(None, native_id)), None)

    def speeches(self, session: StoredSession) -> Iterable[Speech]:
        return [Speech(role == "user", str(text)) for role, text in reversed(self._rows(_SPEECHES, id=session.id))]

    def totals(self, session: StoredSession) -> dict[str, float]:
        [(cost,)] = self._rows("SELECT total(cost) FROM session WHERE id = :id", id=session.id)
        return {"cost": cost}

    def is_open(self, native_id: str) -> bool:
        return store.runs_in("opencode", self.agent.directory)

    async def fork(self, session: StoredSession, workspace: Workspace, launcher: Launcher) -> str:
        env = {"OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe()}  # it also serves HTTP on loopback
        async with self.process(self.agent.settings.program, workspace, launcher, env) as wire:
            await store.request(wire, "initialize", protocolVersion=1, clientCapabilities={})
            cwd = str(session.directory)
            forked = await store.request(wire, "session/fork", sessionId=session.id, cwd=cwd, mcpServers=[])
        return str(forked["sessionId"])

    def _sessions(self, directory: str | None, native_id: str | None) -> list[StoredSession]:
        return [
            StoredSession(found_id, Path(folder), title, updated_ms / 1000, self._database)
            for found_id, folder, title, updated_ms in self._rows(_SESSIONS, directory=directory, id=native_id)
        ]

    def _rows(self, query: str, **values: str | None) -> list[Any]:
        if not store.is_plain_file(self._database):
            return []
        try:
            with contextlib.closing(sqlite3.connect(f"{self._database.as_uri()}?mode=ro", uri=True)) as database:
                return database.execute(query, values | {"most": store.MOST_LISTED}).fetchall()
        except sqlite3.Error as error:
            raise ClawError(f"Can't read opencode's sessions in {self._database}: {error}.") from error
