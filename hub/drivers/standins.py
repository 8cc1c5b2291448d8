"""Runs a sandbox with a stand-in at each protected path that does not exist: `standins.py LEDGER PATHS COMMAND...`.

Only something that exists can be mounted read-only. Removing a stand-in would lift that mount in every sandbox, so
each holds a shared lock on the ledger, and the last to leave tidies up, after crashed ones too.
This runs as a script, and imports only the standard library.
"""

import contextlib
import fcntl
import json
import os
import signal
import sys


def make(path: str, text: str | None) -> list[tuple[str, str | None]]:
    """Creates a file, or a folder if `text` is None, and returns all that was new."""
    if os.path.lexists(path):
        return []
    made = make(os.path.dirname(path), None)
    try:
        if text is None:
            os.mkdir(path)
        else:
            with open(path, "x") as file:
                file.write(text)
    except FileExistsError:
        return made
    return [*made, (path, text)]


def remove(path: str, text: str | None) -> None:
    """What the owner has put to use meanwhile stays."""
    with contextlib.suppress(OSError, ValueError):
        if text is None:
            os.rmdir(path)
        else:
            with open(path) as file:
                if file.read() == text:
                    os.unlink(path)


def main(ledger_path: str, paths: str, *command: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: None)  # the whole group gets it, and this has to outlast the rest
    with open(ledger_path, "a+", buffering=1) as ledger:
        fcntl.flock(ledger, fcntl.LOCK_SH)
        for path, text in json.loads(paths).items():
            ledger.writelines(json.dumps(entry) + "\n" for entry in make(path, text))
        child = os.posix_spawn(command[0], command, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(ledger, fcntl.LOCK_EX | fcntl.LOCK_NB)
            ledger.seek(0)
            for line in reversed(ledger.readlines()):
                remove(*json.loads(line))
            ledger.truncate(0)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except OSError as error:
        sys.exit(f"The sandbox could not be set up: {error}")
