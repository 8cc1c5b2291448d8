"""Puts a placeholder at each missing protected path, for as long as a sandbox runs.

Only something that exists can be mounted read-only. This is for the few paths, most of them in `.git`, whose creation
would run code as the owner. Removing a placeholder would lift that mount in every sandbox, so each holds a shared
lock on the ledger, and the last to leave tidies up, after crashed ones too.
"""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator

# A placeholder is an empty folder, unless git reads it as a file. libgit2 takes "./" for a relative path, but not ".".
PLACEHOLDERS = {"commondir": "./\n", "config": "", "config.worktree": ""}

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


@contextlib.contextmanager
def held(ledger_path: str, wanted: dict[str, str | None]) -> Iterator[None]:
    if not wanted:
        yield
        return
    with open(ledger_path, "a+", buffering=1) as ledger:
        fcntl.flock(ledger, fcntl.LOCK_SH)
        made = [change for path, text in wanted.items() for change in make(path, text)]
        ledger.writelines(json.dumps(change) + "\n" for change in made)
        try:
            yield
        finally:
            fcntl.flock(ledger, fcntl.LOCK_UN)  # or two that end together could each leave it to the other
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(ledger, fcntl.LOCK_EX | fcntl.LOCK_NB)
                ledger.seek(0)
                for line in reversed(ledger.readlines()):
                    undo(*json.loads(line))
                ledger.truncate(0)
