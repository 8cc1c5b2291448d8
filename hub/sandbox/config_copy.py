"""Keeps a repository's config and a sandbox's writable copy of it in step.

Inside, `.git/config` is a link to the copy, which git follows when it writes. All of the owner's changes go in, less
their secrets. Only everyday changes to branches, remotes and the author's name come out.
"""

import contextlib
import os
import sys
from collections.abc import Iterator

from hub.sandbox.cleaning import without_secrets
from hub.sandbox.git_config import changed_sections, is_routine_change, merged

_CARRIED_OUT = ("[branch ", "[remote ", "[user]")
_LARGEST = 1 << 20


class ConfigCopy:
    def __init__(self, real: str, copy: str) -> None:
        self._real = real
        self._copy = copy
        self._last_real = ""
        self._failed_with: tuple[str, str] | None = None
        with open(copy, "x"):
            pass
        self.sync()

    def sync(self) -> None:
        try:
            texts = (_read(self._real), _read(self._copy))
        except OSError:  # one is being replaced, or is no plain file
            return
        if texts == self._failed_with:  # taking a lock causes the next call, which would fail in the same way
            return
        try:
            self._bring_in(texts[0])
            self._carry_out()
        except FileExistsError:  # git holds a lock, whose removal causes the next call
            return
        except OSError:
            self._failed_with = texts

    def _bring_in(self, real: str) -> None:
        if real == self._last_real:
            return
        old = without_secrets(self._last_real)
        new = without_secrets(real)
        with _locked(self._copy):
            copy = _read(self._copy)
            if copy == old:
                copy = new
            else:
                for header in changed_sections(old, new):
                    copy = merged(copy, header, old, new)
            _write(self._copy, copy)
        self._last_real = real

    def _carry_out(self) -> None:
        real = self._last_real
        old = without_secrets(real)
        new = _read(self._copy)
        for header in changed_sections(old, new):
            if header.startswith(_CARRIED_OUT):
                candidate = merged(real, header, old, new)
                if is_routine_change(real, candidate):
                    real = candidate
        if real == self._last_real:
            return
        with _locked(self._real):
            if _read(self._real) == self._last_real:
                _write(self._real, real)
                self._last_real = real


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """As git locks a file."""
    os.close(os.open(f"{path}.lock", os.O_CREAT | os.O_EXCL, 0o600))
    try:
        yield
    finally:
        os.unlink(f"{path}.lock")


def _without_links(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _read(path: str) -> str:
    with open(path, "rb", opener=_without_links) as file:
        data = file.read(_LARGEST + 1) or b""
    if len(data) > _LARGEST:
        raise OSError(f"{path} is too large")
    return os.fsdecode(data)


def _write(path: str, text: str) -> None:
    """In place, since a new file would have no mount over it in any sandbox."""
    assert sys.platform == "linux"
    data = os.fsencode(text)
    with open(path, "r+b", opener=_without_links) as file:
        os.posix_fallocate(file.fileno(), 0, max(len(data), 1))  # on a full disk, this fails before anything is lost
        file.write(data)
        file.truncate()
