"""The `.gitignore` in `.clawmini`, which lets git take the settings and nothing private."""

from hub.workspace.files import read_bytes, write_bytes
from hub.workspace.paths import Workspace

_USUAL = b"""\
# Secrets, logs and state stay out of git.
/*
!/.gitignore
!/settings.json
!/agents/
!/commands/
!/templates/
/agents/*/sessions/
"""
_OUTDATED = b"# An agent's `env` is in its settings.json: if it holds a key, add that file."
_SECRETS = b"/secrets.json"
_ADDED = b"""\
# Keys, and the copies that editors make of a file while a key is typed into it.
/secrets.json
.env
.*.tmp
.*.sw?
*~
*.bak
"""


def ignore_secrets(workspace: Workspace) -> None:
    """Write the file, or bring it up to date. The owner's own lines stay."""
    path = workspace.home / ".gitignore"
    old = read_bytes(path)
    lines = [line for line in (old or _USUAL).splitlines() if line != _OUTDATED]
    if _SECRETS not in lines:
        write_bytes(path, b"\n".join([*lines, _ADDED]))
