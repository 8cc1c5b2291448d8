"""Reads and writes files in an agent's folder. The agent owns it, so no link on the way is followed."""

import asyncio
import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from hub.git.running import joined
from hub.git.snapshots import ancestry
from hub.git.store import Store
from hub.workspace.files import storing, sync_descriptor

_DRAFT = ".clawmini-draft"


@contextlib.contextmanager
def opened_folder(root: Path, path: str, create: bool = False) -> Iterator[int]:
    """The descriptor of a folder below the root. A link on the way raises OSError."""
    with contextlib.ExitStack() as stack:
        descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, descriptor)
        for name in Path(path).parts:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            stack.callback(os.close, descriptor)
        yield descriptor


async def restore(
    store: Store, tree: str, paths: Mapping[str, bool], modes: Mapping[str, int], scratch: Path
) -> dict[str, str]:
    """Make these paths as they are in the tree; each comes with whether the tree has it. Gives why any failed."""
    with storing(scratch):
        scratch.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(dir=scratch))
    try:
        wanted = [path for path, exists in paths.items() if exists]
        if wanted:
            env = {"GIT_INDEX_FILE": str(staging / "index")}
            await store.git("read-tree", tree, env=env)
            await store.git(
                "checkout-index", f"--prefix={staging}/files/", "-z", "--stdin", stdin=joined(wanted), env=env
            )
        return await asyncio.to_thread(_apply, store.folder, staging / "files", paths, modes)
    finally:
        await asyncio.to_thread(shutil.rmtree, staging, ignore_errors=True)


def _apply(root: Path, source: Path, paths: Mapping[str, bool], modes: Mapping[str, int]) -> dict[str, str]:
    failures = {}
    for path in sorted(paths, key=paths.__getitem__):  # deletions first, since they may make room
        try:
            if paths[path]:
                _put(root, path, source / path, modes.get(path))
            else:
                _delete(root, path)
        except OSError as error:
            failures[path] = error.strerror or str(error)
    return failures


def _delete(root: Path, path: str) -> None:
    """With the folders that this leaves empty."""
    parent, _, name = path.rpartition("/")
    with contextlib.suppress(FileNotFoundError), opened_folder(root, parent) as folder:
        os.unlink(name, dir_fd=folder)
    with contextlib.suppress(OSError):
        for emptied in ancestry(parent):
            above, _, name = emptied.rpartition("/")
            with opened_folder(root, above) as folder:
                os.rmdir(name, dir_fd=folder)


def _put(root: Path, path: str, source: Path, mode: int | None) -> None:
    """The file is replaced in one step, so a crash leaves the old or the new."""
    parent, _, name = path.rpartition("/")
    with opened_folder(root, parent, create=True) as folder:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(_DRAFT, dir_fd=folder)
        with contextlib.suppress(OSError):
            os.rmdir(name, dir_fd=folder)  # an empty folder may have taken its place
        try:
            if source.is_symlink():
                os.symlink(os.readlink(source), _DRAFT, dir_fd=folder)
            else:
                _write_draft(folder, source, mode or _mode_for(folder, name, source))
            os.replace(_DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(_DRAFT, dir_fd=folder)
            raise


def _mode_for(folder: int, name: str, source: Path) -> int:
    """A file that is there keeps its permissions, but for being executable, which git knows."""
    saved = source.stat().st_mode & 0o777
    with contextlib.suppress(FileNotFoundError):
        present = os.lstat(name, dir_fd=folder).st_mode
        if stat.S_ISREG(present):
            readers = present & 0o444
            return present & 0o666 | (readers >> 2 if saved & stat.S_IXUSR else 0)
    return saved


def _write_draft(folder: int, source: Path, mode: int) -> None:
    descriptor = os.open(_DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    with open(descriptor, "wb") as draft, source.open("rb") as content:
        shutil.copyfileobj(content, draft)
        draft.flush()
        os.fchmod(descriptor, mode)
        sync_descriptor(descriptor)
