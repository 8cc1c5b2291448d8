"""Builds a bubblewrap command: the machine read-only, a few folders writable, and `.clawmini` out of sight."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.sandbox import placeholders
from hub.sandbox.protected import real, worktree_admin
from hub.workspace.files import storing
from hub.workspace.paths import Workspace

_ISOLATION = (
    *("--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_PYTHON = (sys.executable, "-IS")
_PINS = str(Path(__file__).with_name("pins.py"))  # not imported, which would load ctypes into the hub
_PINNING = ("--unshare-user-try", "--die-with-parent", "--dev-bind", "/", "/", "--cap-add", "CAP_SYS_ADMIN")
# Sockets live in these (Docker, systemd, tmux, ssh-agent), and a read-only mount does not stop a connection.
_TMP, _RUN = Path("/tmp"), Path("/run")
# A placeholder is an empty folder, unless a folder there would break whatever reads it.
_PLACEHOLDERS = {"commondir": ".\n", ".bash_profile": ". ~/.profile\n", ".mcp.json": '{"mcpServers": {}}\n'}
_PLACEHOLDERS |= dict.fromkeys(("opencode.json", "opencode.jsonc", ".claude.json", ".aider.conf.yml"), "{}\n")
_PLACEHOLDERS |= dict.fromkeys(("config", "config.worktree", "exclude", ".gitconfig", ".profile", ".bashrc"), "")
_PLACEHOLDERS |= dict.fromkeys((".zshenv", ".zprofile", ".zshrc", ".clawmini"), "")


@dataclass(frozen=True)
class Layout:
    directory: Path
    writable: Sequence[Path]
    protected: Sequence[Path]  # read-only even inside a writable folder, whether or not they exist
    readable: Sequence[Path]  # even inside `.clawmini`
    search_path: str
    private: Sequence[Path] = ()  # empty inside, and what is written there is not seen outside


def bubblewrap() -> str:
    if sys.platform != "linux":
        raise ClawError('The sandbox needs Linux. Elsewhere, run the agent in a container with "wrapper".')
    if not (found := shutil.which("bwrap")):
        raise ClawError("The sandbox needs bubblewrap, and `bwrap` is not on PATH. Run `sudo apt install bubblewrap`.")
    return found


async def sandbox_problem(launcher: Launcher) -> str | None:
    """Why the sandbox does not work on this machine and what to do about it, or None if it works."""
    try:
        ran = await launcher.run([bubblewrap(), *_ISOLATION, "/bin/sh", "-c", ":"], Path("/"))
    except ClawError as error:
        return str(error)
    if not ran.exit_code:
        return None
    return (
        f"The sandbox can't start here ({ran.stderr.tail.strip()}). Allow unprivileged user namespaces: "
        "on Ubuntu, give bwrap an AppArmor profile (docs/guides/sandbox.md); in a container, let it create namespaces."
    )


def sandboxed(workspace: Workspace, layout: Layout, argv: Sequence[str]) -> list[str]:
    program, home, directory = bubblewrap(), real(workspace.home), real(layout.directory)
    writable, exclude = set(map(real, layout.writable)), _git_exclude(directory)
    guarded = {*layout.protected, *layout.private, *exclude, Path(program), workspace.home}
    closed = set(map(real, guarded)) - writable

    def exposed(paths: Iterable[Path]) -> list[Path]:
        """Those that are in a writable folder, with no read-only or hidden one between."""
        deciding = writable | closed
        return sorted(one for one in paths if next(filter(deciding.__contains__, one.parents), None) in writable)

    protected, links = exposed(closed), exposed({link for path in guarded for link in _links(path)})
    mounts = {path: "--ro-bind" for path in _still_needed(workspace, layout) if path.exists()}
    mounts |= {real(path): "--ro-bind" for path in (directory, *layout.readable) if path.exists()}
    mounts |= dict.fromkeys(writable, "--bind")
    # A folder that is a mount point can't be renamed, which would take the read-only paths in it out of the way.
    mounts |= dict.fromkeys(exposed({folder for path in (*protected, *links) for folder in path.parents}), "--bind")
    mounts |= dict.fromkeys(protected, "--ro-bind")
    mounts |= dict.fromkeys((_TMP, _RUN, home, *map(real, layout.private)), "--tmpfs")

    command = [program, *_ISOLATION, "--setenv", "TMPDIR", str(_TMP)]
    for path, kind in sorted(mounts.items()):  # a folder before what is in it
        command += [kind, str(path)] if kind == "--tmpfs" else [kind, str(path), str(path)]
    command += ["--remount-ro", str(home), "--chdir", str(directory), "--", *argv]
    if links:
        command = [program, *_PINNING, *_PYTHON, _PINS, json.dumps([*map(str, links)]), *command]

    ledger = workspace.state / "sandbox-stand-ins"
    with storing(ledger):
        ledger.parent.mkdir(exist_ok=True)
    wanted = {str(path): _PLACEHOLDERS.get(path.name) for path in protected}
    # opencode stops if it can't create this.
    wanted |= {str(path / ".gitignore"): ".gitignore\n" for path in protected if path.name == ".opencode"}
    plan = json.dumps([wanted, str(directory), str(exclude[0]) if exclude else ""])
    return [*_PYTHON, placeholders.__file__, str(ledger), plan, *command]


def _git_exclude(directory: Path) -> list[Path]:
    admin = worktree_admin(directory)
    git = admin.parent.parent if admin else directory / ".git"
    return [git / "info/exclude"] if os.path.isfile(git / "HEAD") else []


def _links(path: Path, seen: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every symbolic link on the way to a path. Replacing any of them would lead the path elsewhere."""
    for step in filter(os.path.islink, (path, *path.parents)):
        if (link := real(step.parent) / step.name) not in seen:
            yield link
            yield from _links(link.parent / link.readlink(), seen | {link})


def _still_needed(workspace: Workspace, layout: Layout) -> Iterator[Path]:
    """What has to show through the empty /tmp and /run: programs, the home folder, and the resolver's settings."""
    programs = [Path(entry) for entry in layout.search_path.split(os.pathsep) if os.path.isabs(entry)]
    for path in (*programs, workspace.root, Path.home(), Path(sys.prefix), Path(sys.base_prefix)):
        if _TMP in path.parents:
            yield _TMP / path.relative_to(_TMP).parts[0]
    yield from (path.parent for path in programs if _RUN in path.parent.parents and path.parents[1] != _RUN / "user")
    if _RUN in (resolver := real(Path("/etc/resolv.conf"))).parents:
        yield resolver
