"""Runs a sandbox with a placeholder at each missing protected path: `placeholders.py LEDGER PLAN COMMAND...`.

Only something that exists can be mounted read-only. This is for the few paths, most of them in `.git`, whose creation
would run code as the owner. Removing a placeholder would lift that mount in every sandbox, so each holds a shared
lock on the ledger, and the last to leave tidies up, after crashed ones too.
This runs as a script, and imports only the standard library.
"""

import contextlib
import fcntl
import json
import os
import signal
import sys

Change = tuple[str, str | None]  # the arguments of `undo`


def make(path: str, text: str | None) -> list[Change]:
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


def undo(path: str, text: str | None) -> None:
    """What the owner has put to use meanwhile stays."""
    with contextlib.suppress(OSError, ValueError):
        if text is None:
            os.rmdir(path)
            return
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), newline="") as file:
            if file.read() == text:
                os.unlink(path)


def main(ledger_path: str, plan: str, *command: str) -> int:
    with open(ledger_path, "a+", buffering=1) as ledger:
        fcntl.flock(ledger, fcntl.LOCK_SH)
        wanted = json.loads(plan)
        made = [change for path, text in wanted.items() for change in make(path, text)]
        ledger.writelines(json.dumps(change) + "\n" for change in made)
        signal.signal(signal.SIGTERM, lambda *_: None)  # the whole group gets it, and this has to outlast the rest
        child = os.posix_spawn(command[0], command, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        fcntl.flock(ledger, fcntl.LOCK_UN)  # or two that end together could each leave it to the other
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(ledger, fcntl.LOCK_EX | fcntl.LOCK_NB)
            ledger.seek(0)
            for line in reversed(ledger.readlines()):
                undo(*json.loads(line))
            ledger.truncate(0)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except OSError as error:
        sys.exit(f"The sandbox could not be set up: {error}")
