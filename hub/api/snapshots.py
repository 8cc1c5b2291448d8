"""Snapshots of a folder, in a git store of the hub's own."""

from hub.chatlog.records import StoredPlan
from hub.git.checkout import Checkout, Head
from hub.git.diffs import Comparison, differing, line_counts, printable, summary
from hub.git.restoring import opened_folder, restore
from hub.git.running import GitFailed
from hub.git.snapshots import IGNORED, Omission, Progress, Snapshot, Snapshots
from hub.git.store import EMPTY_TREE, Store
from hub.workspace.agents import is_echo

__all__ = [
    "EMPTY_TREE", "IGNORED", "Checkout", "Comparison", "GitFailed", "Head", "Omission", "Progress", "Snapshot",
    "Snapshots", "Store", "StoredPlan", "differing", "is_echo", "line_counts", "opened_folder", "printable", "restore",
    "summary",
]  # fmt: skip
