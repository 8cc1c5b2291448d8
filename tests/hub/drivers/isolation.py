"""A real CLI runs with loopback as its only network, and with none of the caller's environment."""

import ctypes
import os
import socket
import subprocess
from contextlib import contextmanager
from unittest import mock

from tests.hub.drivers.clis import INSTALLED

CLONE_NEWNET = 0x40000000


@contextmanager
def loopback_only():
    """Moves this thread, and so the sockets and children that it makes, to a network namespace of its own."""
    assert (INSTALLED / "installed").exists(), "Run .ci/install-agent-clis first."
    libc = ctypes.CDLL(None, use_errno=True)  # os.unshare came with Python 3.12
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(CLONE_NEWNET):
            raise PermissionError("This needs root to make a network namespace. Run it under `unshare -rn`.")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"})
            assert (1, "lo") in socket.if_nameindex()
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


def only(environment):
    return mock.patch.dict(os.environ, environment, clear=True)
