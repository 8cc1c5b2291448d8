"""Builds a bubblewrap command: the system read-only, the owner's files hidden, and a few folders writable."""

import hashlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.sandbox.inside import CONFIG_COPIES
from hub.sandbox.placeholders import PLACEHOLDERS
from hub.sandbox.protected import links_to, real
from hub.workspace.files import storing
from hub.workspace.paths import Workspace

_ISOLATION = (
    *("--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--die-with-parent"),
    *("--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
_ROOT = str(Path(__file__).parents[2])
_PINNING = ("--unshare-user-try", "--die-with-parent", "--dev-bind", "/", "/", "--cap-add", "CAP_SYS_ADMIN")


@dataclass
class Layout:
    """A path that lies in another one's folder wins over it."""

    directory: Path
    storage: Path  # where this sandbox's own folders and copies are kept
    hidden: list[Path] = field(default_factory=list)  # empty inside, and what is written there is not seen outside
    hidden_patterns: list[Path] = field(default_factory=list)  # files whose names match are empty, even new ones
    readable: list[Path] = field(default_factory=list)  # even inside a hidden folder
    writable: list[Path] = field(default_factory=list)
    protected: list[Path] = field(default_factory=list)  # read-only inside a writable folder, even if missing
    trusted: list[Path] = field(default_factory=list)  # always protected, so a link there is the owner's
    own: list[Path] = field(default_factory=list)  # folders that the sandbox has its own of, kept between runs
    sessions: dict[Path, Path] = field(default_factory=dict)  # Codex's folder of them, with the one in its place
    copies: dict[Path, str] = field(default_factory=dict)  # files that are read-only, and have this text inside
    configs: list[Path] = field(default_factory=list)  # repositories' configs, of which it gets a writable copy
    exchange: list[str] = field(default_factory=list)  # a command that the keeper runs before and afterwards


@dataclass(frozen=True)
class _Mount:
    option: str
    source: Path | None = None


_EMPTY = _Mount("--tmpfs")
_Mounts = dict[Path, _Mount]


def digest(*parts: object) -> str:
    return hashlib.sha256(os.fsencode("\0".join(map(str, parts)))).hexdigest()[:16]


def running_main(module: str) -> list[str]:
    """The command for a module of the hub's that needs only the standard library."""
    code = f"import sys; sys.path.append({_ROOT!r}); from {module} import main; sys.exit(main(*sys.argv[1:]))"
    return [sys.executable, "-IS", "-c", code]


def bubblewrap() -> str:
    if sys.platform != "linux":
        raise ClawError('The sandbox needs Linux. Elsewhere, run the agent in a container with "wrapper".')
    found = shutil.which("bwrap")
    if not found:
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


def sandboxed(workspace: Workspace, layout: Layout, argv: Sequence[str], scratch: Path | None = None) -> list[str]:
    """With a `scratch` folder, the keeper guards the sandbox while it runs, and `argv` must begin with `inside.py`."""
    program = bubblewrap()
    layout = _distrusting_links(layout)
    guarded = [*layout.protected, Path(program), workspace.home]
    mounts = _visible(workspace, layout)
    missing = _protect(mounts, guarded)
    with storing(layout.storage):
        layout.storage.mkdir(parents=True, exist_ok=True, mode=0o700)
        _substitute(mounts, layout)
        _clear_mount_points(mounts, layout.storage)
    pinned = _pin(mounts, [*guarded, *layout.hidden, *layout.copies])
    plan = {
        "ledger": str(layout.storage.parent / f"placeholders-{digest(real(workspace.home))}"),  # a copy starts its own
        "placeholders": {str(path): PLACEHOLDERS.get(path.name) for path in missing},
        "guarded": _replaceable(mounts),
        "patterns": [str(real(path.parent) / path.name) for path in layout.hidden_patterns],
        "configs": [str(path) for path in layout.configs if path in mounts and _is_exposed(mounts, path)],
        "sessions": {str(real(own)): str(real(owners)) for owners, own in layout.sessions.items()},
        "exchange": layout.exchange,
        "folder": "",
    }
    if scratch:
        folder = real(scratch) / "keeper" / uuid.uuid4().hex
        with storing(folder):
            (folder / "configs").mkdir(parents=True)
        mounts[folder.parent] = _EMPTY
        plan["folder"] = str(folder)
        mounts[Path(CONFIG_COPIES)] = _Mount("--bind", folder / "configs")

    command = [program, *_ISOLATION, "--setenv", "TMPDIR", "/tmp"]
    for path, mount in sorted(mounts.items()):  # a folder before what is in it
        command += [str(word) for word in (mount.option, mount.source, path) if word]
    if mounts.get(real(workspace.home)) == _EMPTY:
        command += ["--remount-ro", str(real(workspace.home))]
    command += ["--chdir", str(real(layout.directory)), "--", *argv]
    if pinned:
        command = [program, *_PINNING, *running_main("hub.sandbox.pins"), json.dumps([*map(str, pinned)]), *command]
    if scratch or missing:
        command = [*running_main("hub.sandbox.keeper"), json.dumps(plan), *command]
    return command


def _replaceable(mounts: _Mounts) -> dict[str, str | None]:
    """The read-only mounts that lie over the owner's own files, each with its source if that is another file."""
    found = {}
    for path, mount in mounts.items():
        folder, around = _around(mounts, path)
        if mount.option == "--ro-bind" and around.source == folder:
            found[str(path)] = None if mount.source == path else str(mount.source)
    return found


def _around(mounts: Mapping[Path, _Mount], path: Path) -> tuple[Path, _Mount]:
    """The mount that a path lies in."""
    for folder in path.parents:
        if folder in mounts:
            return folder, mounts[folder]
    return Path("/"), _Mount("--ro-bind", Path("/"))


def _is_exposed(mounts: _Mounts, path: Path) -> bool:
    """Whether the agent could change the real one."""
    folder, around = _around(mounts, path)
    return around == _Mount("--bind", folder)


def _distrusting_links(layout: Layout) -> Layout:
    """Shows nothing through a link that the agent could have made, which may lead to any of the owner's files."""
    writable = [real(path) for path in layout.writable]

    def is_trusted(path: Path) -> bool:
        suspects = [link for link in links_to(path) if any(map(link.is_relative_to, writable))]
        return all(any(map(link.is_relative_to, layout.trusted)) for link in suspects)

    copies = {path: text if is_trusted(path) else "" for path, text in layout.copies.items()}
    return replace(layout, readable=list(filter(is_trusted, layout.readable)), copies=copies)


def _visible(workspace: Workspace, layout: Layout) -> _Mounts:
    """Hides and shows. A file that is hidden gets an empty copy later."""
    mounts = {path: _Mount("--bind", path) for path in map(real, layout.writable)}
    readable = {real(path) for path in (layout.directory, *layout.readable) if os.path.exists(path)}
    hidden = {real(path) for path in (*layout.hidden, workspace.home) if os.path.exists(path)}
    for path in sorted((readable | hidden) - set(mounts)):
        around = _around(mounts, path)[1]
        if path in readable and (around == _EMPTY or path in hidden):
            mounts[path] = _Mount("--ro-bind", path)
        elif path not in readable and (around != _EMPTY or path == real(workspace.home)):
            mounts[path] = _EMPTY
    named = (layout.directory, *layout.readable, *layout.writable, *(path.parent for path in layout.copies))
    links = {link for path in named for link in links_to(path)}
    for link in links:
        if _around(mounts, link)[1] == _EMPTY:
            mounts[link] = _Mount("--symlink", link.readlink())
    return mounts


def _protect(mounts: _Mounts, guarded: Iterable[Path]) -> list[Path]:
    """Makes paths read-only. Returns those that need a placeholder."""
    missing = []
    for path in sorted(set(map(real, guarded))):
        if path not in mounts and _is_exposed(mounts, path):
            mounts[path] = _Mount("--ro-bind", path)
            if _needs_placeholder(path):
                missing.append(path)
    return missing


def _pin(mounts: _Mounts, guarded: Iterable[Path]) -> list[Path]:
    """Makes each folder above a mount a mount point, which can't be renamed. Returns the links that need the same."""
    links = sorted({link for path in guarded for link in links_to(path) if _is_exposed(mounts, link)})
    for folder in sorted({folder for path in (*mounts, *links) for folder in path.parents}):
        if folder not in mounts and _is_exposed(mounts, folder):
            mounts[folder] = _Mount("--bind", folder)
    return links


def _needs_placeholder(path: Path) -> bool:
    """What is there may be another sandbox's placeholder, which has to outlast this one too."""
    try:
        if path.is_dir():
            return not any(path.iterdir())
        size = path.stat().st_size
        return path.name in PLACEHOLDERS and size == len(PLACEHOLDERS[path.name])
    except OSError:
        return True


def _substitute(mounts: _Mounts, layout: Layout) -> None:
    """Puts the sandbox's own folders and copies in place, where that creates nothing outside."""

    def has_room(path: Path) -> bool:
        return os.path.exists(path) or _around(mounts, path)[1] == _EMPTY

    def place_of(path: Path) -> Path:
        """A hidden link is replaced, and not its target, which may be a file of the project."""
        itself = real(path.parent) / path.name
        if itself not in mounts and _around(mounts, itself)[1] == _EMPTY:
            return itself
        return real(path)

    writable = set(map(real, layout.writable))
    for path in map(place_of, layout.own):
        if path not in mounts and has_room(path):
            source = layout.storage / f"{path.name.lstrip('.')}-{digest(path)}"
            source.mkdir(exist_ok=True)
            mounts[path] = _Mount("--bind", source)
    for path, source in layout.sessions.items():
        mounts[place_of(path)] = _Mount("--bind", source)
    copies = {path: "" for path, mount in mounts.items() if mount == _EMPTY and not os.path.isdir(path)}
    copies |= {place_of(path): text for path, text in layout.copies.items() if real(path) not in writable}
    for path, text in copies.items():
        if has_room(path):
            mounts[path] = _Mount("--ro-bind", _stored(layout.storage / f"copy-{digest(path)}", text))


def _stored(path: Path, text: str) -> Path:
    data = text.encode()
    if not (path.exists() and path.read_bytes() == data):
        draft = path.with_suffix(f".{os.urandom(8).hex()}")
        draft.write_bytes(data)
        draft.replace(path)
    return path


def _clear_mount_points(mounts: _Mounts, storage: Path) -> None:
    """In a folder of its own, the agent may have left a link on the way to a mount, which bubblewrap would follow."""
    for path in mounts:
        folder, around = _around(mounts, path)
        if around.source and around.source.parent == storage:
            step = around.source
            for name in path.relative_to(folder).parts:
                step /= name
                if step.is_symlink():
                    step.unlink()
