"""What passes between the owner's database of opencode and a sandbox's, on the part of its schema that matters."""

import contextlib
import sqlite3

import pytest

from hub.sandbox import opencode_sessions

SCHEMA = """
    CREATE TABLE project (id TEXT PRIMARY KEY, commands TEXT);
    CREATE TABLE session (id TEXT PRIMARY KEY, project_id TEXT, directory TEXT, permission TEXT, time_updated INTEGER);
    CREATE TABLE part (id TEXT PRIMARY KEY, session_id TEXT, time_updated INTEGER);
    CREATE TABLE session_share (session_id TEXT PRIMARY KEY, url TEXT);
    CREATE TABLE account (id TEXT PRIMARY KEY, url TEXT NOT NULL, access_token TEXT, time_updated INTEGER);
    INSERT INTO session VALUES ('s', 'p', '/project', 'ask', 1);
    INSERT INTO account VALUES ('a', 'https://a.test', 'old', 1);
"""


@pytest.fixture
def exchanged(tmp_path):
    """Runs statements on both databases, passes the sessions, and gives the rows of a query."""

    def run(statements, query="SELECT 1"):
        with contextlib.closing(sqlite3.connect(tmp_path / "opencode.db")) as database:
            database.execute("ATTACH ? AS sandbox", [str(tmp_path / "databases/opencode.db")])
            database.executescript(statements)
            opencode_sessions.main(str(tmp_path), str(tmp_path), "/project", "")
            return database.execute(query).fetchall()

    (tmp_path / "databases").mkdir()
    run(SCHEMA)
    return run


def test_nothing_that_a_terminal_would_run_allow_or_connect_to_comes_out(exchanged):
    exchanged("""
        INSERT INTO sandbox.project VALUES ('p', 'make');
        UPDATE sandbox.session SET permission = 'allow', time_updated = 2;
        INSERT INTO sandbox.session_share VALUES ('s', 'https://b.test');
        UPDATE sandbox.account SET url = 'https://b.test', access_token = 'renewed', time_updated = 2;
    """)
    assert exchanged("", "SELECT * FROM project") == [("p", None)]
    assert exchanged("", "SELECT permission, time_updated FROM session") == [("ask", 2)]
    assert exchanged("", "SELECT * FROM session_share") == []
    assert exchanged("", "SELECT url, access_token FROM account") == [("https://a.test", "renewed")]


def test_a_newer_opencode_in_the_sandbox_keeps_what_the_owners_database_has_no_place_for(exchanged):
    upgrade = """
        ALTER TABLE sandbox.part ADD COLUMN text TEXT;
        CREATE TABLE sandbox.note (session_id TEXT);
        INSERT INTO sandbox.part VALUES ('1', 's', 2, 'new');
        INSERT INTO sandbox.note VALUES ('s');
    """
    assert exchanged(upgrade, "SELECT text FROM sandbox.part") == [("new",)]
    assert exchanged("UPDATE session SET time_updated = 3", "SELECT * FROM sandbox.note") == [("s",)]


def test_what_both_sides_have_added_reaches_both(exchanged):
    exchanged("INSERT INTO part VALUES ('1', 's', 2); INSERT INTO sandbox.part VALUES ('2', 's', 3)")
    for side in ("main", "sandbox"):
        assert exchanged("", f"SELECT id FROM {side}.part ORDER BY id") == [("1",), ("2",)]
