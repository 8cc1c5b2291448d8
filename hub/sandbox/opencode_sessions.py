"""Copies one folder's sessions between the owner's database of opencode and a sandbox's own.

The keeper runs this before and after the sandbox. Nothing is deleted from the owner's database.
"""

import contextlib
import sqlite3
from pathlib import Path

OWNERS = "main"
SANDBOXES = "sandbox"
_MIGRATIONS = ("migration", "data_migration", "__drizzle_migrations")
_LOGINS = ("account", "account_state", "control_account", "credential")
_PROJECT_COLUMNS = {"project": "id", "workspace": "project_id", "permission": "project_id"}
_SESSION_COLUMNS = ("session_id", "aggregate_id")
# What a terminal's opencode would run, allow unasked or connect to does not come from a sandbox.
_OWNERS_TABLES = ("workspace", "permission", "session_share")
_OWNERS_COLUMNS = {"project": ("commands",), "session": ("permission", "share_url"), "account": ("url",)}


def main(state: str, store: str, directory: str, resumed_id: str) -> None:
    """`store` holds the sandbox's database. The agent could have put a link there."""
    own = Path(store).resolve() / "databases/opencode.db"
    if any(path.is_symlink() for path in own.parent.iterdir()):
        return
    with contextlib.closing(sqlite3.connect(Path(state, "opencode.db"), isolation_level=None)) as database:
        database.execute("PRAGMA trusted_schema = OFF")
        database.execute(f"ATTACH ? AS {SANDBOXES}", [str(own)])
        with database:
            database.execute("BEGIN IMMEDIATE")
            _exchange(database, directory, resumed_id)


def _exchange(database: sqlite3.Connection, directory: str, resumed_id: str) -> None:
    """`exchanged` has the time of each session's last change, as it was when both sides last had the same."""
    _create_tables(database, OWNERS, SANDBOXES)
    _create_tables(database, SANDBOXES, OWNERS)
    if not _columns(database, OWNERS, "session"):
        return
    database.execute(f"CREATE TABLE IF NOT EXISTS {SANDBOXES}.exchanged (id TEXT PRIMARY KEY, time INTEGER)")
    exchanged = dict(database.execute(f"SELECT id, time FROM {SANDBOXES}.exchanged"))
    others = {row[0] for row in database.execute("SELECT id FROM session WHERE directory != ?", [directory])}
    owners_times = dict(_last_changes(database, OWNERS, directory, resumed_id))
    for session_id, time in _last_changes(database, SANDBOXES, directory, resumed_id):
        if time != exchanged.get(session_id) and (session_id == resumed_id or session_id not in others):
            _copy_session(database, SANDBOXES, OWNERS, session_id)
    for session_id, time in _last_changes(database, OWNERS, directory, resumed_id):
        if session_id in owners_times and owners_times[session_id] != exchanged.get(session_id):
            _pass_in(database, session_id)
        if time != exchanged.get(session_id):
            database.execute(f"INSERT OR REPLACE INTO {SANDBOXES}.exchanged VALUES (?, ?)", [session_id, time])
    _exchange_logins(database)


def _pass_in(database: sqlite3.Connection, session_id: str) -> None:
    """In place of the sandbox's version. What a newer opencode has put in tables that the owner lacks stays."""
    owners_tables = _tables(database, OWNERS)
    for table, column in _session_tables(database, SANDBOXES).items():
        if table in owners_tables:
            database.execute(f'DELETE FROM {SANDBOXES}."{table}" WHERE {column} = ?', [session_id])
    _copy_session(database, OWNERS, SANDBOXES, session_id)


def _create_tables(database: sqlite3.Connection, source: str, target: str) -> None:
    """For a database that opencode has not yet opened."""
    if _tables(database, target):
        return
    listed = f"SELECT type, sql FROM {source}.sqlite_master WHERE type IN ('table', 'index') AND sql NOT NULL"
    for kind, sql in database.execute(f"{listed} AND tbl_name NOT IN ('exchanged', 'sqlite_sequence')").fetchall():
        database.execute(sql.replace(f"{kind.upper()} ", f"{kind.upper()} {target}.", 1))
    for table in _MIGRATIONS:
        _copy(database, source, target, table, "IGNORE", "1")


def _last_changes(database: sqlite3.Connection, side: str, directory: str, resumed_id: str) -> list[tuple[str, int]]:
    last_part = f"SELECT coalesce(max(time_updated), 0) FROM {side}.part WHERE session_id = session.id"
    query = f"SELECT id, max(time_updated, ({last_part})) FROM {side}.session WHERE directory = ? OR id = ?"
    return database.execute(query, [directory, resumed_id]).fetchall()


def _copy_session(database: sqlite3.Connection, source: str, target: str, session_id: str) -> None:
    project = f"SELECT project_id FROM {source}.session WHERE id = ?"
    for table, column in _PROJECT_COLUMNS.items():
        _copy(database, source, target, table, "IGNORE", f"{column} IN ({project})", session_id)
    for table, column in _session_tables(database, target).items():
        _copy(database, source, target, table, "REPLACE", f"{column} = ?", session_id)
    if _columns(database, target, "event_sequence"):  # both sides may have added events
        last = f"SELECT coalesce(max(seq), 0) FROM {target}.event WHERE aggregate_id = ?1"
        update = f"UPDATE {target}.event_sequence SET seq = max(seq, ({last})) WHERE aggregate_id = ?1"
        database.execute(update, [session_id])


def _exchange_logins(database: sqlite3.Connection) -> None:
    """Those that are not in `auth.json`. One that the sandbox has renewed comes out."""
    for table in _LOGINS:
        if {"id", "time_updated"} <= set(_columns(database, OWNERS, table)):
            owners = f"SELECT time_updated FROM {OWNERS}.{table} WHERE id = source.id"
            _copy(database, SANDBOXES, OWNERS, table, "REPLACE", f"time_updated > ({owners})")
        if _columns(database, SANDBOXES, table):
            database.execute(f"DELETE FROM {SANDBOXES}.{table}")
            _copy(database, OWNERS, SANDBOXES, table, "REPLACE", "1")


def _copy(
    database: sqlite3.Connection, source: str, target: str, table: str, on_conflict: str, where: str, *values: str
) -> None:
    """The two may be of different versions of opencode."""
    known = _columns(database, source, table)
    columns = {column: f'"{column}"' for column in _columns(database, target, table) if column in known}
    if not columns or (target == OWNERS and table in _OWNERS_TABLES):
        return
    names = ", ".join(columns.values())
    if target == OWNERS:
        for column in columns.keys() & _OWNERS_COLUMNS.get(table, ()):
            columns[column] = f"(SELECT {column} FROM {OWNERS}.{table} WHERE id = source.id)"
    rows = f'SELECT {", ".join(columns.values())} FROM {source}."{table}" AS source WHERE {where}'
    database.execute(f'INSERT OR {on_conflict} INTO {target}."{table}" ({names}) {rows}', values)


def _session_tables(database: sqlite3.Connection, side: str) -> dict[str, str]:
    """Each with its column that names the session."""
    found = {"session": "id"}
    for table in _tables(database, side):
        for column in _columns(database, side, table):
            if column in _SESSION_COLUMNS:
                found[table] = column
    return found


def _tables(database: sqlite3.Connection, side: str) -> list[str]:
    names = database.execute(f"SELECT name FROM {side}.sqlite_master WHERE type = 'table'")
    return [name for (name,) in names if name.isidentifier()]


def _columns(database: sqlite3.Connection, side: str, table: str) -> list[str]:
    names = database.execute("SELECT name FROM pragma_table_info(?, ?)", [table, side])
    return [name for (name,) in names if name.isidentifier()]
