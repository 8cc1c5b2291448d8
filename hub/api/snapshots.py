"""Snapshots of a folder, in a git store of the hub's own."""

from hub.git.checkout import Checkout, Head
from hub.git.diffs import Comparison, differing, printable
from hub.git.restoring import opened_folder, restore
from hub.git.running import GitFailed
from hub.git.snapshots import IGNORED, Snapshot, Snapshots, ancestry
from hub.git.store import EMPTY_TREE, Store
from hub.workspace.agents import is_echo

__all__ = [
    "EMPTY_TREE",
    "IGNORED",
    "Checkout",
    "Comparison",
    "GitFailed",
    "Head",
    "Snapshot",
    "Snapshots",
    "Store",
    "ancestry",
    "differing",
    "is_echo",
    "opened_folder",
    "printable",
    "restore",
]  # fmt: skip
