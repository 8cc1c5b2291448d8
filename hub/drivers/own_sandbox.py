"""What Claude Code's and Codex's own sandboxes must guard when they hold `approvals: auto` in place of the hub's."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hub.drivers.confinement import is_sandboxed, located
from hub.drivers.contract import Setup
from hub.sandbox import credentials, protected
from hub.workspace.files import read_bytes, write_bytes


@dataclass(frozen=True)
class OwnSandbox:
    writable: list[Path]
    read_only: list[Path]  # inside those
    credentials: list[Path]  # not even readable


def own_sandbox(setup: Setup) -> OwnSandbox | None:
    """None unless the CLI's own sandbox is what holds this agent. This reads the disk, so call it in a thread."""
    agent = setup.agent
    is_automatic = setup.tools and agent.settings.access == "full" and agent.settings.approvals == "auto"
    if not is_automatic or is_sandboxed(agent, setup.traits):
        return None
    directory = protected.real(agent.directory)
    roots = protected.work_folders(directory)
    repositories = protected.git_folders(roots)
    guarded = [*protected.git_files(repositories), *protected.scripts(setup.workspace, agent)]
    guarded += [*protected.owners_setup(), *(directory / name for name in protected.SETTINGS)]
    guarded += [path for path in protected.neighbours(setup.workspace) if not directory.is_relative_to(path)]
    for worktree in (path for git in repositories for path in git.glob("worktrees/*")):
        guarded += protected.worktree_files(worktree)
    return OwnSandbox(
        writable=_nameable([*roots, *filter(Path.is_dir, repositories)]),
        read_only=[path for path in _nameable(guarded) if any(map(path.is_relative_to, roots))],
        credentials=_nameable(_credentials(setup, directory)),
    )


def ignore_file(setup: Setup, patterns: Iterable[str]) -> Path:
    """Writes the owner's git ignore list, with these added, for a sandbox that shows files of its own in the folder."""
    home = located(setup, "~")
    owners = credentials.git_ignore_file(home, credentials.git_settings(home, setup.agent.directory))
    path = setup.scratch / "git-ignore"
    write_bytes(path, b"\n".join([read_bytes(owners) or b"", *map(os.fsencode, patterns), b""]))
    return path


def _credentials(setup: Setup, directory: Path) -> list[Path]:
    """Of the CLI's state only the login, since its commands need the rest."""
    home = located(setup, "~")
    needed = [directory, *(protected.real(located(setup, path)) for path in setup.traits.state)]
    stores = [*credentials.stores([home], []), *credentials.settings_with_secrets(home)]
    unneeded = [path for path in stores if not any(each.is_relative_to(protected.real(path)) for each in needed)]
    logins = [home / name for name in credentials.LOGINS]
    return [*unneeded, *(login for login in logins if login.parent not in unneeded)]


def _nameable(paths: Iterable[Path]) -> list[Path]:
    """On Linux a rule is a mount, which for a missing path would put an empty file in the owner's folder."""
    return sorted({protected.real(path) for path in paths if sys.platform == "darwin" or path.exists()})
