"""Talks to the hub over its control socket. An HTTP library would take longer to import than a call takes."""

import contextlib
import json
import socket
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from hub.control import lock
from hub.runtime.errors import ClawError
from hub.workspace.paths import SOCKET, Workspace, find

START_LIMIT = 60
STOP_LIMIT = 30


class HubGone(ClawError):
    pass


def _connect(workspace: Workspace) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with contextlib.chdir(workspace.home):  # a socket's path may be 108 bytes at most
            connection.connect(SOCKET)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def is_running(workspace: Workspace) -> bool:
    connection = _connect(workspace)
    if connection:
        connection.close()
    return connection is not None


def serve_command(workspace: Workspace) -> list[str]:
    # -P keeps the current directory, which may hold a folder called `hub`, off the import path.
    return [sys.executable, "-P", "-m", "hub.cli.main", "--workspace", str(workspace.root), "serve", "--quiet"]


def _start(workspace: Workspace) -> socket.socket:
    import subprocess
    import tempfile

    deadline = time.monotonic() + START_LIMIT
    hub = None
    with tempfile.TemporaryFile() as output:
        while not (connection := _connect(workspace)):
            if time.monotonic() > deadline:
                raise ClawError("The hub did not start. `clawmini logs` may say why.")
            find(str(workspace.root))  # it may have been moved since the command began
            # While the lock is taken, another hub is starting or stopping.
            if (not hub or hub.poll() is not None) and lock.is_free(workspace):
                if hub:
                    output.seek(0)
                    said = output.read().decode(errors="replace").removeprefix("clawmini: ").strip()
                    raise ClawError(said or "The hub stopped as it started. `clawmini logs` says why.")
                hub = subprocess.Popen(
                    serve_command(workspace),
                    cwd=workspace.root,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            time.sleep(0.01)
    return connection


def stream(
    workspace: Workspace, name: str, body: dict[str, Any], before_read: Callable[[socket.socket], None] | None = None
) -> Iterator[dict[str, Any]]:
    """Each object that the hub answers a call with. The hub is started if need be."""
    data = json.dumps(body).encode()
    with _connect(workspace) or _start(workspace) as connection, contextlib.suppress(ConnectionError):
        connection.sendall(f"POST /{name} HTTP/1.0\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data)
        for line in _lines(connection, before_read):
            if not line.startswith(b"{"):  # the status line or a header
                continue
            value = json.loads(line)
            if value == {"done": True}:
                return
            if value.keys() == {"failed"}:
                raise ClawError(value["failed"])
            yield value
    raise HubGone("The hub stopped before it had answered.")


def _lines(connection: socket.socket, before_read: Callable[[socket.socket], None] | None) -> Iterator[bytes]:
    rest = b""
    while True:
        if before_read:
            before_read(connection)
        if not (data := connection.recv(1 << 20)):
            return
        *lines, rest = (rest + data).split(b"\n")
        yield from lines


def call(workspace: Workspace, name: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    """The hub's last answer to a call."""
    return [{}, *stream(workspace, name, body or {})][-1]


def restart(workspace: Workspace) -> None:
    """Returns once the hub is back, with the code that is installed now."""
    first = _socket_stamp(workspace)
    call(workspace, "down", {"restart": True})
    deadline = time.monotonic() + STOP_LIMIT + START_LIMIT
    while _socket_stamp(workspace) in (first, None):
        if time.monotonic() > deadline:
            raise ClawError("The hub did not come back. `clawmini logs` may say why, and `clawmini up` starts it.")
        time.sleep(0.01)
    call(workspace, "status")


def _socket_stamp(workspace: Workspace) -> int | None:
    with contextlib.suppress(FileNotFoundError):
        return (workspace.home / SOCKET).stat().st_mtime_ns
    return None


def stop(workspace: Workspace) -> None:
    call(workspace, "down")
    if not lock.is_free(workspace, STOP_LIMIT):
        raise ClawError("The hub is still stopping. `clawmini logs` may say why.")
