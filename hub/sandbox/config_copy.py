"""Keeps a repository's config and a sandbox's writable copy of it in step.

Inside, `.git/config` is a link to the copy, which git follows when it writes. All of the owner's changes go in, less
their secrets. Everyday changes to branches and the author's name come out. A change to a remote could send the owner's
pushes elsewhere, so it only goes into a proposal, which the owner keeps or reverts.
"""

import contextlib
import os
from collections.abc import Iterator

from hub.sandbox import git_config
from hub.sandbox.cleaning import without_secrets
from hub.sandbox.git_config import PROPOSABLE, PROPOSAL, changed_sections, is_routine_change, merged

_LARGEST = 1 << 20


class ConfigCopy:
    def __init__(self, real: str, copy: str) -> None:
        self._real = real
        self._proposal = os.path.join(os.path.dirname(real), PROPOSAL)
        self._copy = copy
        self._shown = ""  # what the copy has, but for the changes that stay in the sandbox
        self._failed_with: tuple[str, str, str] | None = None
        with open(copy, "x"):
            pass
        self.sync()

    def sync(self) -> None:
        try:
            real, proposal = self._read_owners()
            seen = (real, proposal, _read(self._copy))
        except OSError:  # one is being replaced, or is no plain file
            return
        if seen == self._failed_with:  # taking a lock causes the next call, which would fail in the same way
            return
        try:
            self._bring_in(_as_shown(real, proposal))
            self._carry_out(real, proposal)
        except FileExistsError:  # git holds a lock, whose removal causes the next call
            return
        except OSError:
            self._failed_with = seen

    def _read_owners(self) -> tuple[str, str]:
        proposal = ""
        with contextlib.suppress(FileNotFoundError):
            proposal = _read(self._proposal)
        return _read(self._real), proposal

    def _bring_in(self, shown: str) -> None:
        if shown == self._shown:
            return
        with _locked(self._copy):
            copy = _read(self._copy)
            if copy == self._shown:
                copy = shown
            else:
                for header in changed_sections(self._shown, shown):
                    copy = merged(copy, header, self._shown, shown)
            _write(self._copy, copy)
        self._shown = shown

    def _carry_out(self, real: str, proposal: str) -> None:
        copy = _read(self._copy)
        if not copy:  # a tool is rewriting it in place
            return
        new_real, new_proposal = _sorted_out(real, copy)
        if new_real == real and not changed_sections(proposal, new_proposal):
            return
        with _locked(self._real):
            if self._read_owners() != (real, proposal):
                return
            if new_real != real:
                _write(self._real, new_real)
            _replace(self._proposal, new_proposal)
            self._shown = _as_shown(new_real, new_proposal)


def _as_shown(real: str, proposal: str) -> str:
    return git_config.with_proposal(without_secrets(real), proposal)


def _sorted_out(real: str, copy: str) -> tuple[str, str]:
    """The owner's config with the copy's everyday changes, and a proposal of those that need the owner's word."""
    old = without_secrets(real)
    proposal = ""
    for header in changed_sections(old, copy):
        if not header.startswith((*PROPOSABLE, "[user]")):
            continue
        changed = merged(real, header, old, copy)
        proposed = git_config.with_proposal(real, proposal)
        if is_routine_change(real, changed, may_add_remote=False):
            real = changed
        elif header.startswith("[remote ") or is_routine_change(proposed, merged(proposed, header, old, copy)):
            proposal += git_config.proposal_of(copy, header)
    return real, proposal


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
    """In place, since a new file would have no mount over it in any sandbox.

    After each step the file is a whole config, so a reader, a crash or a full disk finds the old one or the new one.
    """
    data = os.fsencode(text)
    with open(path, "r+b", opener=_without_links) as file:
        size = file.seek(0, os.SEEK_END)
        file.write(b"\n" * (len(data) - size))
        file.seek(0)
        file.write(data.ljust(size, b"\n"))
        file.truncate(len(data))


def _replace(path: str, text: str) -> None:
    """An empty text removes the file."""
    draft = f"{path}.new"
    with contextlib.suppress(FileNotFoundError):
        os.unlink(draft if text else path)
    if text:
        with open(draft, "xb") as file:
            file.write(os.fsencode(text))
        os.replace(draft, path)
