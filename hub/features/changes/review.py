"""Works out what a turn or a branch changed."""

import os
from pathlib import Path

from hub.api import Chat, ClawError, Git, Invalid, NotFound
from hub.api.changes import Changes, Review
from hub.api.projects import Repository
from hub.api.snapshots import EMPTY_TREE, Comparison
from hub.features.changes.folders import Folder, Folders
from hub.features.changes.ledger import Change

GIT_SECONDS = 20
SINCE_FIRST_CHANGE = "Since this chat's first kept change"


class NoTurn(NotFound):
    pass


class Reviewer(Changes):
    def __init__(self, git: Git, folders: Folders) -> None:
        self._git = git
        self._folders = folders

    async def of_turn(self, chat: Chat, turn_id: str = "", path: str = "", old_path: str = "") -> Review:
        folder = self._folders.of(chat, turn_id)
        async with folder.lock:
            changes = await folder.changes_of(chat)
            if turn_id:
                changes = [change for change in changes if change.id == turn_id]
            else:
                changes = [change for change in changes if not change.undone_at]
            if not changes:
                raise NoTurn("No turn of this chat has changes here.")
            change = changes[-1]
            comparison = await _comparison(folder, change)
            diff = await comparison.diff(change.hidden, [_inside(folder, path), _inside(folder, old_path)])
        title = "That turn" if turn_id else "The last turn with changes"
        return Review(title, diff, change.id, bool(change.undone_at), tuple(change.uncovered.items()))

    async def of_branch(self, chat: Chat, path: str = "", old_path: str = "") -> Review:
        folder = self._folders.of(chat)
        async with folder.lock:
            changes = await folder.changes_of(chat)
            now = await folder.snapshots.take(tidy=not folder.running)
            title, base, commit = await _base(chat, folder, changes)
            # A secret stays out of the chat even if a turn took it off the list of ignored files.
            hidden = {*now.omitted, *(name for change in changes for name in change.hidden), ".clawmini"}
            converted = await self._converted(chat, folder, commit, base, now.tree)
            comparison = Comparison(folder.store, base, now.tree, ignores_line_ends=bool(converted))
            diff = await comparison.diff(hidden | converted, [_inside(folder, path), _inside(folder, old_path)])
        return Review(title, diff)

    async def _converted(self, chat: Chat, folder: Folder, commit: str, base: str, now: str) -> set[str]:
        """The files that differ from the commit only by what git does on checking them out, as for LFS or CRLF."""
        modified = await Comparison(folder.store, base, now).modified() if commit else set()
        if not modified:
            return set()
        try:
            repository = await Repository.at(self._git, chat.plan().agent, folder.path, GIT_SECONDS)
            return modified - await repository.changed_since(commit)
        except ClawError:  # then the bytes on disk are compared
            return set()


async def _comparison(folder: Folder, change: Change) -> Comparison:
    """A turn that only committed shows what it committed."""
    if change.before != change.after:
        return Comparison(folder.store, change.before, change.after)
    old = await folder.checkout.tree_of(change.head_before.commit)
    new = await folder.checkout.tree_of(change.head_after.commit)
    return Comparison(folder.store, old or EMPTY_TREE, new or EMPTY_TREE)


async def _base(chat: Chat, folder: Folder, changes: list[Change]) -> tuple[str, str, str]:
    """What to call it, its tree, and its commit if it is one."""
    checkout = folder.checkout
    head = await checkout.head()
    if not head.repository:
        if not changes:
            raise NoTurn("No turn of this chat has changed anything here, and the folder is not in a git repository.")
        return SINCE_FIRST_CHANGE, changes[0].before, ""
    branch = (chat.settings.model_extra or {}).get("branch")
    commit = await checkout.resolve(str(branch["base"])) if isinstance(branch, dict) and "base" in branch else ""
    commit = commit or await checkout.base()
    if not commit and changes and changes[0].head_before.commit:
        commit = await checkout.common_ancestor(changes[0].head_before.commit)
    elif not commit and changes:
        return SINCE_FIRST_CHANGE, changes[0].before, ""
    commit = commit or head.commit
    title = f"Since `{commit[:7]}`" if commit else "With no commit yet"
    return title, await checkout.tree_of(commit) or EMPTY_TREE, commit


def _inside(folder: Folder, path: str) -> str:
    """The path from the folder, as git names it."""
    whole = Path(os.path.normpath(folder.path / os.path.expanduser(path)))
    if "\0" in path or not whole.is_relative_to(folder.path):
        raise Invalid("That path is outside this chat's folder.")
    return "/".join(whole.relative_to(folder.path).parts)
