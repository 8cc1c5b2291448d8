"""Knows which paths in a folder were touched, so that a folder in which nothing happened needs no scan.

The kernel queues an inotify event before the write that caused it returns. So an empty queue is proof, with no delay to
wait out and no thread. macOS has nothing that promises this, and there every snapshot is a scan.
"""

import contextlib
import os
import sys
from collections.abc import Container, Iterable
from pathlib import Path

import psutil

MOST_FOLDERS = 20_000
# Elsewhere, as on NFS or in a folder shared with a virtual machine, files change without this kernel's knowledge.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "f2fs", "zfs", "tmpfs", "overlay"}
_UNWATCHED = (".git", ".clawmini")


class Watcher:
    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify

        self._root = root
        self._identity = _identity(root)
        self._inotify = INotify(nonblocking=True)
        self._folders: dict[int, str] = {}  # each ends in a slash, but for the root, which is empty

    def touched(self) -> set[str] | None:
        """The paths that were touched since the last call. None if it has lost track."""
        from inotify_simple import flags

        paths = set()
        has_lost_track = _identity(self._root) != self._identity
        for event in self._inotify.read(timeout=0):
            if event.mask & (flags.Q_OVERFLOW | flags.UNMOUNT):
                has_lost_track = True
            elif event.mask & flags.IGNORED:
                has_lost_track |= self._folders.pop(event.wd, None) == ""
            elif event.name and event.name not in _UNWATCHED and event.wd in self._folders:
                paths.add(self._folders[event.wd] + event.name)
        return None if has_lost_track else paths

    def extend(self, paths: Iterable[str], skipped: Container[str]) -> set[str]:
        """Watch the folders at and below these paths. Gives those paths below which one was not yet watched."""
        return {path for path in paths if self._watch_below(path, skipped)}

    def _watch_below(self, path: str, skipped: Container[str]) -> bool:
        from inotify_simple import flags

        events = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.CREATE | flags.DELETE
        events |= flags.MOVED_FROM | flags.MOVED_TO | flags.ONLYDIR | flags.DONT_FOLLOW
        is_new = False
        waiting = [f"{path}/" if path else ""]
        while waiting:
            folder = waiting.pop()
            if folder.rstrip("/") in skipped:
                continue
            with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                number = self._inotify.add_watch(self._root / folder, events)
                is_new |= self._folders.get(number) != folder
                self._folders[number] = folder
                with os.scandir(self._root / folder) as entries:
                    names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
                waiting += [f"{folder}{name}/" for name in names if name not in _UNWATCHED]
            if len(self._folders) > MOST_FOLDERS:
                raise OSError(f"more than {MOST_FOLDERS} folders")
        return is_new

    def close(self) -> None:
        self._inotify.close()


def can_watch(root: Path) -> bool:
    if sys.platform != "linux":
        return False
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    own = next((kinds[folder] for folder in (root, *root.parents) if folder in kinds), "")
    return own in _LOCAL


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        found = os.stat(folder)
    except OSError:
        return None
    return found.st_dev, found.st_ino
