"""Compares and merges versions of a repository's config, and tells everyday changes from what could run a command."""

import re

from hub.sandbox.cleaning import without_logins, without_secrets

# Beside `config`. It has the sections that an agent wants there, and a bare header for each that it wants removed.
# Git does not read it.
PROPOSAL = "config.proposed"
PROPOSABLE = ("[branch ", "[remote ")

_VALUE = r'([^\\"\0]|"[^\\"\0]*")*'  # after an open quote, git would refuse to run at all
_CORE = "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
_REMOTE = r'\[remote "[\w./-]+"\]'
_ROUTINE = re.compile(
    rf"\[core\]\n(({_CORE}) = \w+)?"
    r"|\[lfs\]\n(repositoryformatversion = 0)?"
    rf"|\[user\]\n((name|email) = {_VALUE})?"
    rf'|\[branch "[^"\\]+"\]\n(remote = \.|rebase = (true|false)|(merge|vscode-merge-base) = {_VALUE})?'
    rf"|{_REMOTE}\n(fetch = [+^]?refs/[\w./*:-]+)?"
)
_ADDRESS = re.compile(rf"({_REMOTE})\nurl = (https?://|ssh://|git@[\w.-]+:){_VALUE}")  # a push to a path runs its hooks
_UPSTREAM = re.compile(r'\[branch "[^"\\]+"\]\nremote = ([\w.-]+)')  # git takes an unknown name for a path
_BLANKS = " \t"


def is_routine_change(old: str, new: str, *, may_add_remote: bool = True) -> bool:
    """Any line that is not written as git writes it counts against. Only a new remote may be given an address."""
    before = _entries(old)
    after = _entries(new)
    for entry in before ^ after:
        address = _ADDRESS.fullmatch(entry)
        upstream = _UPSTREAM.fullmatch(entry)
        if address:
            is_routine = may_add_remote and f"{address[1]}\n" not in before
        elif upstream:
            is_routine = any(other.startswith(f'[remote "{upstream[1]}"]\nurl = ') for other in after)
        else:
            is_routine = bool(_ROUTINE.fullmatch(entry))
        if not is_routine:
            return False
    return True


def changed_sections(old: str, new: str) -> list[str]:
    """Their headers. Remotes come before the branches that may name them."""
    return sorted({entry.partition("\n")[0] for entry in _entries(old) ^ _entries(new)}, reverse=True)


def merged(config: str, header: str, old: str, new: str) -> str:
    """`config`, with what has changed in one section from `old` to `new`. Its other lines stay as they are."""
    before = _section(old, header)
    after = _section(new, header)
    lines = _lines(config)
    if not after:
        return "".join(f"{line}\n" for section, line in lines if section != header)
    gone = before.keys() - after.keys()
    present = _section(config, header)
    added = [line for bare, line in after.items() if bare not in present and (bare not in before or not present)]
    removed = {bare for bare in present.keys() - after.keys() if bare in gone or without_logins(bare) in gone}
    lines = [(section, line) for section, line in lines if section != header or line.strip(_BLANKS) not in removed]
    end = max((number + 1 for number, (section, _) in enumerate(lines) if section == header), default=len(lines))
    lines[end:end] = [(header, line) for line in added]
    return "".join(f"{line}\n" for _, line in lines)


def proposal_of(config: str, header: str) -> str:
    """The text that proposes a section as this config has it."""
    lines = _section(config, header).values() or [header]
    return "".join(f"{line}\n" for line in lines)


def with_proposal(config: str, proposal: str) -> str:
    shown = without_secrets(config)
    for header in changed_sections("", proposal):
        if header.startswith(PROPOSABLE):
            is_removed = not any(bare and bare != header for bare in _section(proposal, header))
            config = merged(config, header, shown, "" if is_removed else proposal)
    return config


def _lines(config: str) -> list[tuple[str, str]]:
    """Each line, with the header of its section."""
    lines = []
    header = ""
    for line in config.removesuffix("\n").split("\n"):
        if line.strip(_BLANKS).startswith("["):
            header = line.strip(_BLANKS)
        lines.append((header, line))
    return lines


def _section(config: str, header: str) -> dict[str, str]:
    """Its lines as they are written, the header first, by their text without the indent."""
    return {line.strip(_BLANKS): line for section, line in _lines(config) if section == header}


def _entries(config: str) -> set[str]:
    """Each line, after the header of its section. A header is also an entry by itself."""
    bare = [(header, line.strip(_BLANKS)) for header, line in _lines(config)]
    return {f"{header}\n{'' if line == header else line}" for header, line in bare if line}
