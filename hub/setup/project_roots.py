"""The part of set-up that says where the owner's git repositories are."""

import contextlib
import os
from pathlib import Path

from hub.runtime.errors import ClawError
from hub.setup.flags import NONE
from hub.setup.questions import Questions
from hub.workspace.paths import Workspace
from hub.workspace.settings import settings

_USUAL = {"code", "dev", "developer", "git", "github", "projects", "repos", "source", "src", "work", "workspace"}


def choose(workspace: Workspace, ask: Questions) -> list[str] | None:
    """None if there is nothing to propose, or nothing changes."""
    current = settings(workspace)
    was_set = "project_roots" in current.model_fields_set
    proposed = current.project_roots if was_set else _guess()
    if not proposed and ask.flags.project_roots is None:
        return None
    usual = ", ".join(proposed)

    def check(written: str) -> list[str]:
        return proposed if written == usual else _folders(written)  # one that is away just now is kept

    question = f"Which folders hold your git repositories, for /project? Put commas between them, or say {NONE}."
    return ask.text("project_roots", question, usual, check)


def _guess() -> list[str]:
    names = []
    with contextlib.suppress(OSError):
        names = sorted(name for name in os.listdir(Path.home()) if name.lower() in _USUAL)
    return [f"~/{name}" for name in names if _holds_repositories(Path.home() / name)]


def _holds_repositories(folder: Path) -> bool:
    return any(folder.glob("*/.git")) or any(folder.glob("*/*/.git"))


def _folders(written: str) -> list[str]:
    if written.lower() == NONE:
        return []
    folders = []
    for part in filter(None, (part.strip().strip("'\"") for part in written.split(","))):
        folder = Path(os.path.abspath(os.path.expanduser(part)))
        if not os.path.isdir(folder):
            raise ClawError(f"{folder} is not a folder.")
        in_home = Path.home() in folder.parents
        folders.append(f"~/{folder.relative_to(Path.home())}" if in_home else str(folder))
    return list(dict.fromkeys(folders))
