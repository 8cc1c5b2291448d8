"""Hosts that look public or private, served inside the test's own network namespace.

    with loopback_only(), made_up_hosts(tmp_path):
        async with site(PUBLIC) as server: ...    # http://packages.example:{server.port}/

Threads and processes that start inside the block, a hub included, see the names.
"""

import ctypes
import os
import socket
import subprocess
from contextlib import asynccontextmanager, contextmanager
from types import SimpleNamespace

from aiohttp import web

PUBLIC = "11.22.33.44"  # routed to loopback. It is on no interface, or the gate would take it for this machine's own
PRIVATE = "10.9.8.7"
NAMES = {
    "localhost": "127.0.0.1",
    "packages.example": PUBLIC,
    "cdn.packages.example": PUBLIC,
    "other.example": PUBLIC,
    "intranet.example": PRIVATE,
    "rebound.example": "127.0.0.1",
}
CLONE_FS = 0x200
CLONE_NEWNS = 0x20000


def _run(*argv):
    subprocess.run(argv, check=True, env={"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"})


@contextmanager
def made_up_hosts(folder, names=NAMES):
    """Gives this thread an /etc/hosts of its own, and routes the two addresses to loopback."""
    routes = subprocess.run(["cat", "/proc/self/net/route"], capture_output=True, env={"PATH": "/usr/bin:/bin"})
    assert len(routes.stdout.splitlines()) <= 1, "Enter `loopback_only` first."
    for address in (PUBLIC, PRIVATE):
        _run("ip", "route", "replace", "local", address, "dev", "lo")
    hosts = folder / "hosts"
    hosts.write_text("".join(f"{address} {name}\n" for name, address in names.items()))
    libc = ctypes.CDLL(None, use_errno=True)
    directory = os.getcwd()
    with open("/proc/thread-self/ns/mnt") as before:
        assert libc.unshare(CLONE_NEWNS) == 0
        try:
            _run("mount", "--make-rprivate", "/")
            _run("mount", "--bind", hosts, "/etc/hosts")
            yield
        finally:
            assert libc.unshare(CLONE_FS) == 0  # threads that started meanwhile share it, and `setns` refuses that
            assert libc.setns(before.fileno(), CLONE_NEWNS) == 0
            os.chdir(directory)


@asynccontextmanager
async def site(address, port=0, handler=None):
    """An HTTP server. Without a handler it answers "served", and then the body that it was sent."""
    requests = []

    async def answer(request):
        requests.append(f"{request.host}{request.path_qs}")
        return await handler(request) if handler else web.Response(body=b"served" + await request.content.read())

    listener = socket.create_server((address, port))
    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    try:
        yield SimpleNamespace(port=listener.getsockname()[1], requests=requests)
    finally:
        await runner.cleanup()
