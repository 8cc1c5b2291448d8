"""Decides what of the machine's files an agent's sandbox hides, shows and lets it change."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hub.sandbox import credentials, leftovers, placeholders, protected, toolchains
from hub.sandbox.bubblewrap import Layout, digest
from hub.sandbox.environment import CERTIFICATES
from hub.sandbox.protected import real
from hub.workspace.agents import Agent
from hub.workspace.files import storing
from hub.workspace.paths import Workspace

# Sockets live in these (Docker, systemd, tmux, ssh-agent), and a read-only mount does not stop a connection.
_SOCKETS = (Path("/tmp"), Path("/run"), Path("/var/tmp"))
_PEOPLES_FILES = (Path("/home"), Path("/root"), Path("/mnt"), Path("/media"))
# What a missing settings file is created with, so that it can be read-only and changes nothing.
_BLANK = {".bash_profile": ". ~/.profile\n", "models.json": '{"providers": {}}\n'}
_BLANK |= dict.fromkeys((".env", ".gitconfig", ".profile", ".bashrc", ".zshenv", ".zprofile", ".zshrc"), "")


def of_agent(workspace: Workspace, agent: Agent, env: Mapping[str, str], managed: Sequence[Path] = ()) -> Layout:
    """All but its CLI's state. The folders in `managed` are writable too, and worktrees there can be removed."""
    leftovers.tidy(workspace)
    directory = real(agent.directory)
    home = Path(env.get("HOME") or Path.home())
    folders = protected.work_folders(directory)
    project = folders[1].parent if folders[1:] else directory  # worktrees share their repository's caches
    storage = workspace.state / "sandboxes" / digest(project, agent.id, agent.settings.access)
    layout = Layout(agent.directory, storage, readable=list(folders), writable=list(managed))

    private = map(real, (*_PEOPLES_FILES, Path.home(), home, workspace.root))
    layout.hidden += [*_SOCKETS, *(one for one in private if one.parents and not one.is_relative_to(directory))]
    layout.hidden += _hubs_files(workspace, directory)
    layout.protected += protected.scripts(workspace, agent)
    repositories = protected.git_folders(folders)
    if agent.settings.access == "full":
        layout.writable += folders
        layout.protected += _git_files(repositories, managed)
        layout.protected += filter(os.path.lexists, protected.neighbours(workspace))
        _guard_home(layout, directory)

    installed = _add_toolchains(layout, agent, home, env)
    layout.hidden += credentials.stores({Path.home(), home}, installed)
    layout.configs = [
        path for path in protected.git_files(repositories) if path.name == "config" and real(path) == path
    ]
    layout.copies |= credentials.package_settings(home) | credentials.cleaned_settings(installed, layout.configs)
    _add_git_identity(layout, home)
    layout.own += [home / name for name in toolchains.CACHES]
    return layout


def add_state(layout: Layout, folder: Path, usual_name: str, *, is_hidden: bool = False) -> None:
    """Creates a CLI's state folder and the settings in it, for good: other workspaces mount them too."""
    if not folder.suffix:
        with storing(folder):
            placeholders.make(str(folder), None)
    settings = protected.settings_in(folder, usual_name)
    _create(settings)
    programs = protected.programs_in(folder)
    if is_hidden:
        layout.readable += programs
    elif folder.exists():
        layout.writable.append(folder)
    layout.protected += [*settings, *programs]
    layout.trusted += [real(path.parent) / path.name for path in settings]
    # A dotfile manager links these, or what is in them, to somewhere else.
    layout.readable += [*settings, *(entry for path in settings for entry in path.glob("*") if entry.is_symlink())]


def add_folders(layout: Layout, folders: Iterable[Path]) -> None:
    """Writable ones in a CLI's state. The agent could have put a link there, which is not followed."""
    for folder in folders:
        with storing(folder):
            if not (folder.is_symlink() or folder.parent.is_symlink()):
                folder.mkdir(parents=True, exist_ok=True)
                layout.writable.append(folder)


def keep_search_path(layout: Layout, home: Path, search_path: str) -> None:
    """Codex runs commands in a login shell, where the system resets PATH and the owner's hidden files would mend it."""
    if not real(home).is_relative_to(real(layout.directory)):
        layout.copies |= dict.fromkeys((home / ".profile", home / ".zprofile"), f"PATH={shlex.quote(search_path)}\n")


def enclosing_repositories(directory: Path) -> list[Path]:
    above = [folder for folder in real(directory).parents if not real(Path.home()).is_relative_to(folder)]
    return [folder for folder in above if os.path.exists(folder / ".git")]


def _hubs_files(workspace: Workspace, directory: Path) -> list[Path]:
    """Other workspaces' too. A `.env` is the project's own, unless it has the hub's variables."""
    found = [directory / ".clawmini", *directory.glob("*/.clawmini")]
    variables = workspace.root / ".env"
    with contextlib.suppress(OSError):
        if variables.is_file() and b"CLAWMINI_" in variables.read_bytes():
            found.append(variables)
    return found


def _git_files(repositories: Sequence[Path], managed: Sequence[Path]) -> list[Path]:
    """Hooks that are among the working tree's settings, as husky's are, have to be writable like the rest of those."""
    settings = [git.parent / name for git in repositories for name in protected.SETTINGS]
    guarded = [path for path in protected.git_files(repositories) if not any(map(path.is_relative_to, settings))]
    for link in (link for git in repositories for link in git.glob("worktrees/*/gitdir")):
        marker = real(link.parent / link.read_text(errors="replace").strip())
        if not any(marker.is_relative_to(real(folder)) for folder in managed):
            guarded += [*protected.worktree_files(link.parent), *filter(Path.exists, [marker])]
        elif marker in guarded:
            guarded.remove(marker)
    return guarded


def _guard_home(layout: Layout, directory: Path) -> None:
    """An agent whose directory holds the home folder must not be able to add a start-up file either."""
    guarded = protected.owners_setup()
    if real(Path.home()).is_relative_to(directory):
        _create(guarded)
        layout.trusted += guarded
    layout.protected += filter(os.path.lexists, guarded)


def _create(paths: Iterable[Path]) -> None:
    for path in paths:
        with storing(path):
            placeholders.make(str(path), _BLANK.get(path.name, {"": None, ".json": "{}\n"}.get(path.suffix, "")))


def _add_toolchains(layout: Layout, agent: Agent, home: Path, env: Mapping[str, str]) -> list[Path]:
    """Returns their folders."""
    search_path = env.get("PATH", "")
    installed = toolchains.Toolchains(home, layout.hidden, layout.writable)
    installed.add_search_path(search_path)
    for word in filter(os.path.isabs, agent.settings.program):
        installed.add_program(Path(word))
    found = installed.found | {Path(sys.prefix), Path(sys.base_prefix)}  # `clawmini-lite` runs on the hub's Python
    layout.readable += [*found, Path(sys.executable), *(Path(env[name]) for name in CERTIFICATES if env.get(name))]
    if real(home).is_relative_to(real(layout.directory)):
        layout.protected += [Path(entry) for entry in search_path.split(os.pathsep) if os.path.isdir(entry)]
    return installed.folders


def _add_git_identity(layout: Layout, home: Path) -> None:
    settings = credentials.git_settings(home, layout.directory)
    layout.copies[home / ".gitconfig"] = credentials.git_config(settings)
    layout.readable.append(credentials.git_ignore_file(home, settings))
