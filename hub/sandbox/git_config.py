"""Tells what `git init`, `git clone` and `git push -u` write in a repository's config from what could run a command."""

import re

_CORE = "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
_REMOTE = r'\[remote "[\w./-]+"\]'
_ROUTINE = re.compile(
    rf"\[core\]\n(({_CORE}) = \w+)?"
    r"|\[lfs\]\n(repositoryformatversion = 0)?"
    r"|\[user\]\n((name|email) = [^\\]*)?"
    r'|\[branch "[^"\\]+"\]\n(remote = \.|(merge|vscode-merge-base) = [^\\]*)?'
    rf"|{_REMOTE}\n(fetch = [^\\]*)?"
)
_ADDRESS = re.compile(rf"({_REMOTE})\nurl = (https?://|ssh://|git@[\w.-]+:)[^\\]*")  # a push to a path runs its hooks
_UPSTREAM = re.compile(r'\[branch "[^"\\]+"\]\nremote = ([\w.-]+)')  # git takes an unknown name for a path


def is_routine_change(old: bytes, new: bytes) -> bool:
    """Any line that is not written as git writes it counts against. Only a new remote may be given an address."""
    before = _entries(old)
    after = _entries(new)
    return all(_is_routine(entry, before, after) for entry in before ^ after)


def _is_routine(entry: str, before: set[str], after: set[str]) -> bool:
    if _ROUTINE.fullmatch(entry):
        return True
    if address := _ADDRESS.fullmatch(entry):
        return f"{address[1]}\n" not in before
    if upstream := _UPSTREAM.fullmatch(entry):
        return any(other.startswith(f'[remote "{upstream[1]}"]\nurl = ') for other in after)
    return False


def _entries(config: bytes) -> set[str]:
    """Each line, after the header of its section. A header is also an entry by itself."""
    entries = set()
    header = ""
    for line in config.decode(errors="replace").split("\n"):
        line = line.strip(" \t")
        if line.startswith("["):
            header = line
            entries.add(f"{header}\n")
        elif line:
            entries.add(f"{header}\n{line}")
    return entries
