"""The process that starts a sandbox and stays beside it, outside, until it has ended.

A mount covers one file. If the owner replaces that file, as git and most editors do, Linux drops the mount, so the
keeper mounts over the new one. It also holds the placeholders, keeps the copies of git's config in step, and passes
Codex's new sessions out.
It and its imports use only the standard library, so that it is small and starts quickly.
"""

import _socket
import contextlib
import fcntl
import json
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from hub.sandbox import codex_sessions, mounting, placeholders
from hub.sandbox.config_copy import ConfigCopy
from hub.sandbox.inside import CONFIG_COPIES, KEEPER

assert sys.platform == "linux"
_ANY_CHANGE = fcntl.DN_CREATE | fcntl.DN_MODIFY | fcntl.DN_DELETE
_SIGNALS = {signal.SIGIO, signal.SIGCHLD, signal.SIGTERM}


class Guard:
    """One path that the sandbox must find read-only, or with the file `source` in its place."""

    def __init__(self, path: str, source: str | None, *, is_mounted: bool) -> None:
        self._path = path
        self._source = source
        self._covered: int | None = None  # the file is held open, so that no other gets its inode number
        if is_mounted:
            self._covered = os.open(path, os.O_PATH | os.O_NOFOLLOW)

    def cover(self, namespace: int) -> None:
        with contextlib.suppress(FileNotFoundError):  # it has gone for now
            if self._covered is not None and os.path.samestat(os.lstat(self._path), os.fstat(self._covered)):
                return
            file = os.open(self._path, os.O_PATH | os.O_NOFOLLOW)
            mounting.mount(namespace, self._path, self._source)
            if self._covered is not None:
                os.close(self._covered)
            self._covered = file


class Keeper:
    """`guarded` are bubblewrap's own mounts. `folder` is for the keeper's files, and hidden from the sandbox."""

    def __init__(
        self,
        folder: str,
        guarded: dict[str, str | None],
        configs: list[str],
        patterns: list[str],
        sessions: dict[str, str],
    ) -> None:
        self._guards = {path: Guard(path, source, is_mounted=True) for path, source in guarded.items()}
        self._patterns = patterns
        self._sessions = sessions
        self._watched: set[str] = set()  # of the sessions' folders
        self._blank = f"{folder}/blank"
        self._copies = []
        self._namespace: int | None = None
        placeholders.make(self._blank, "")
        _watch(map(os.path.dirname, [*guarded, *patterns]), fcntl.DN_CREATE)
        _watch([f"{folder}/configs", *map(os.path.dirname, configs)], _ANY_CHANGE)
        for number, config in enumerate(configs):
            link = f"{folder}/link-{number}"
            os.symlink(f"{CONFIG_COPIES}/{number}", link)
            self._copies.append(ConfigCopy(config, f"{folder}/configs/{number}"))
            self._guards[config] = Guard(config, link, is_mounted=False)

    def run(self, command: Sequence[str]) -> int:
        ours, theirs = _socket.socketpair()
        child = _start(command, [(os.POSIX_SPAWN_DUP2, theirs.fileno(), KEEPER)])
        theirs.close()
        for _, _, descriptor in ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]:  # none if bubblewrap has failed
            self._namespace = int.from_bytes(descriptor, sys.byteorder)
        self._update()
        ours.close()  # `inside.py` has waited for this
        return _wait(child, self._update)

    def _update(self) -> None:
        if self._namespace is None:
            return
        for pattern in self._patterns:
            for path in _files_matching(pattern):
                self._guards.setdefault(path, Guard(path, self._blank, is_mounted=False))
        for guard in self._guards.values():
            guard.cover(self._namespace)
        for copy in self._copies:
            copy.sync()
        for sandboxes, owners in self._sessions.items():
            with contextlib.suppress(OSError):  # it is tried again when the sandbox ends
                self._watch_sessions(sandboxes)
                codex_sessions.pass_out(sandboxes, owners)

    def _watch_sessions(self, sessions: str) -> None:
        """It looks again, since a folder may have been made before the one around it was watched."""
        while new := set(codex_sessions.latest_folders(sessions)) - self._watched:
            _watch(new, fcntl.DN_CREATE)
            self._watched |= new


def main(plan_text: str, *command: str) -> int:
    """`bubblewrap.sandboxed` writes the plan."""
    plan = json.loads(plan_text)
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # the whole group gets SIGTERM, and this has to outlast the rest
    try:
        with placeholders.held(plan["ledger"], plan["placeholders"]):
            if not plan["folder"]:
                return _wait(_start(command), lambda: None)
            _run(plan["exchange"])
            keeper = Keeper(plan["folder"], plan["guarded"], plan["configs"], plan["patterns"], plan["sessions"])
            code = keeper.run(command)
            _run(plan["exchange"])
            return code
    except OSError as error:
        sys.exit(f"The sandbox could not be set up: {error}")


def _files_matching(pattern: str) -> list[str]:
    folder, name = os.path.split(pattern)
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if fnmatchcase(entry.name, name) and entry.is_file()]
    return []


def _watch(folders: Iterable[str], events: int) -> None:
    """A change in one of them sends SIGIO. Unlike inotify, this has no limit that an editor could have used up."""
    for folder in set(folders):
        fcntl.fcntl(os.open(folder, os.O_DIRECTORY), fcntl.F_NOTIFY, events | fcntl.DN_MULTISHOT)


def _start(command: Sequence[str], actions: Sequence[tuple[int, int, int]] = ()) -> int:
    defaults = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these
    return os.posix_spawn(
        command[0], list(command), os.environ, file_actions=actions, setsigmask=(), setsigdef=defaults
    )


def _wait(child: int, after_signal: Callable[[], None]) -> int:
    """Returns the sandbox's exit code, as a shell would report it."""
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        after_signal()
        if ended:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if signal.sigwait(_SIGNALS) == signal.SIGTERM:
            os.kill(child, signal.SIGTERM)  # it may have been started since


def _run(command: Sequence[str]) -> None:
    """It inherits the blocked SIGTERM, so it finishes."""
    if command:
        os.waitpid(os.posix_spawn(command[0], list(command), os.environ), 0)
