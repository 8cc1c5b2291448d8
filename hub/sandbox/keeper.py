"""The process that starts a sandbox and stays beside it, outside, until it has ended.

A mount covers one file. If the owner replaces that file, as git and most editors do, Linux drops the mount, so the
keeper mounts over the new one. It also holds the placeholders, and keeps the copies of git's config in step.
It and its imports use only the standard library, so that it is small and starts quickly.
"""

import _socket
import contextlib
import fcntl
import json
import os
import signal
import sys

from hub.sandbox import mounting, placeholders
from hub.sandbox.config_copy import ConfigCopy
from hub.sandbox.inside import CONFIG_COPIES, KEEPER

assert sys.platform == "linux"
_ANY_CHANGE = fcntl.DN_CREATE | fcntl.DN_MODIFY | fcntl.DN_DELETE
_SIGNALS = {signal.SIGIO, signal.SIGCHLD, signal.SIGTERM}


class Guard:
    """One path that the sandbox must find read-only, or with the file `source` in its place."""

    def __init__(self, path: str, source: str | None) -> None:
        self._path = path
        self._source = source
        self._file = os.open(path, os.O_PATH | os.O_NOFOLLOW)  # held, so that no other file gets its inode number

    def mount(self, namespace: int) -> None:
        mounting.mount(namespace, self._path, self._source)

    def mount_if_replaced(self, namespace: int) -> None:
        with contextlib.suppress(OSError):  # it has gone for now
            if not os.path.samestat(os.lstat(self._path), os.fstat(self._file)):
                replaced = self._file
                self._file = os.open(self._path, os.O_PATH | os.O_NOFOLLOW)
                os.close(replaced)
                self.mount(namespace)


def main(plan_text: str, *command: str) -> int:
    """`bubblewrap.sandboxed` writes the plan."""
    plan = json.loads(plan_text)
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # the whole group gets SIGTERM, and this has to outlast the rest
    try:
        with placeholders.held(plan["ledger"], plan["placeholders"]):
            if not plan["folder"]:
                return _wait(_start(command), [], [], -1)
            _run(plan["exchange"])
            code = _keep(command, plan["guarded"], plan["configs"], plan["folder"])
            _run(plan["exchange"])
            return code
    except OSError as error:
        sys.exit(f"The sandbox could not be set up: {error}")


def _keep(command: tuple[str, ...], guarded: dict[str, str | None], configs: list[str], folder: str) -> int:
    copies = []
    links = []
    for number, config in enumerate(configs):
        copies.append(ConfigCopy(config, f"{folder}/configs/{number}"))
        os.symlink(f"{CONFIG_COPIES}/{number}", f"{folder}/link-{number}")
        links.append(Guard(config, f"{folder}/link-{number}"))
    guards = [*links, *(Guard(path, source) for path, source in guarded.items() if path not in configs)]
    _watch({os.path.dirname(path) for path in guarded}, fcntl.DN_CREATE)
    if configs:
        _watch({f"{folder}/configs", *map(os.path.dirname, configs)}, _ANY_CHANGE)

    ours, theirs = _socket.socketpair()
    child = _start(command, theirs.fileno())
    theirs.close()
    received = ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]  # from `inside.py`, before any of the agent's code runs
    if not received:
        return _wait(child, [], [], -1)
    namespace = int.from_bytes(received[0][2], sys.byteorder)
    for link in links:
        link.mount(namespace)
    for guard in guards:
        guard.mount_if_replaced(namespace)
    ours.close()
    return _wait(child, guards, copies, namespace)


def _watch(folders: set[str], events: int) -> None:
    """A change in one of them sends SIGIO. Unlike inotify, this has no limit that an editor could have used up."""
    for folder in folders:
        fcntl.fcntl(os.open(folder, os.O_RDONLY), fcntl.F_NOTIFY, events | fcntl.DN_MULTISHOT)


def _start(command: tuple[str, ...], line: int | None = None) -> int:
    actions = [] if line is None else [(os.POSIX_SPAWN_DUP2, line, KEEPER)]
    defaults = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these
    return os.posix_spawn(command[0], command, os.environ, file_actions=actions, setsigmask=(), setsigdef=defaults)


def _wait(child: int, guards: list[Guard], copies: list[ConfigCopy], namespace: int) -> int:
    """Returns the sandbox's exit code, as a shell would report it."""
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        for guard in [] if ended else guards:
            guard.mount_if_replaced(namespace)
        for copy in copies:
            copy.sync()
        if ended:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if signal.sigwait(_SIGNALS) == signal.SIGTERM:
            os.kill(child, signal.SIGTERM)  # it may have been started since


def _run(command: list[str]) -> None:
    if command:
        os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)
