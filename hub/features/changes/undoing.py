"""`/undo` and `/redo`. Each carries out a change's step, and leaves the opposite step in its place."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace

from hub.api import Button, Chat, ClawError, Conflict, Git, Hub, Invalid, Invocation, Reply, paragraphs
from hub.api.snapshots import GitFailed, Snapshot, differing, restore
from hub.features.changes import wording
from hub.features.changes.folders import Folder, Folders
from hub.features.changes.ledger import Change, Step
from hub.features.changes.notes import Notes
from hub.features.changes.showing import split_turn, undo_or_redo

OVERWRITE = "overwrite"
KEEP = "keep"


@dataclass(frozen=True)
class _Survey:
    """A step against the folder as it is now."""

    now: Snapshot
    due: Mapping[str, bool]  # the paths that are not yet as wanted, and whether they are to exist
    edited: set[str]  # those of them that somebody has changed since
    unsaved: dict[str, str]  # paths that could not be brought back if they were overwritten, and why


class Undoer:
    def __init__(self, hub: Hub, folders: Folders, notes: Notes) -> None:
        self._hub = hub
        self._folders = folders
        self._notes = notes

    async def command(self, verb: str, call: Invocation) -> Reply:
        turn_id, choice = split_turn(call.args)
        if choice not in ("", OVERWRITE, KEEP):
            raise Invalid(f"`/{verb}` takes no arguments. It works on one turn at a time.")
        folder = self._folders.of(call.chat, turn_id)
        async with folder.lock:
            if self._folders.at_work_around(folder):
                raise Conflict("A turn is at work in this folder. Let it end, or send /stop.")
            change = _chosen(await folder.changes_of(call.chat), verb, turn_id)
            if not change:
                return Reply(f"There is nothing to {verb}.")
            if bool(change.undone_at) != (verb == "undo"):
                return await self._begin(call.chat, folder, change, verb, choice)
            if not change.unfinished:
                return Reply("That turn is already undone." if change.undone_at else "That turn is not undone.")
            survey = await _survey(folder, change.unfinished)
            return await self._carry_out(call.chat, folder, change, survey, kept=survey.edited)

    async def _begin(self, chat: Chat, folder: Folder, change: Change, verb: str, choice: str) -> Reply:
        step = change.step
        survey = await _survey(folder, step)
        owners = _perhaps_the_owners(change, survey)
        if not choice and (owners or (change.doubt and verb == "undo")):
            return _question(change, verb, survey)
        kept = set() if choice == OVERWRITE else owners
        paths = tuple(path for path in survey.due if path not in kept)
        obstacle = await _obstacle(folder, change, verb) if step.moves_branch else ""
        step = replace(step, moves_branch=step.moves_branch and not obstacle)
        modes = {path: survey.now.modes[path] for path in paths if path in survey.now.modes}
        # The way back is on disk before the first file is touched.
        reversed_change = replace(
            change,
            undone_at=folder.now() if verb == "undo" else 0,
            step=Step(step.wanted, survey.now.tree, paths, modes, step.moves_branch),
            unfinished=replace(step, expected=survey.now.tree, paths=paths),
        )
        await asyncio.to_thread(folder.ledger.save, reversed_change)
        try:
            return await self._carry_out(chat, folder, reversed_change, survey, kept, obstacle)
        except GitFailed:  # the store could not give the files, so none was touched
            await asyncio.to_thread(folder.ledger.save, change)
            raise

    async def _carry_out(
        self, chat: Chat, folder: Folder, change: Change, survey: _Survey, kept: set[str], obstacle: str = ""
    ) -> Reply:
        step = change.unfinished
        assert step
        paths = {path: exists for path, exists in survey.due.items() if path not in kept}
        failed = await restore(folder.store, step.wanted, paths, step.modes, self._hub.workspace.scratch)
        what = "took back" if change.undone_at else "put back"
        about = f"The owner {what} the changes of an earlier turn ({change.summary})."
        if paths:
            about += f" Read these files again before you rely on them: {wording.named(paths)}."
        await self._notes.add(chat, about)
        commits = await self._move_branch(chat, folder, change) if step.moves_branch else obstacle
        await asyncio.to_thread(folder.ledger.save, replace(change, unfinished=None))
        return _report(change, paths.keys() - failed.keys(), kept, survey.unsaved | failed, commits)

    async def _move_branch(self, chat: Chat, folder: Folder, change: Change) -> str:
        if change.undone_at:
            old = change.head_after
            new = change.head_before
            ref = f"refs/clawmini/{change.id}/after"
        else:
            old = change.head_before
            new = change.head_after
            ref = f"refs/clawmini/{change.id}/before"
        git = Git(self._hub.workspace, self._hub.launcher)
        try:
            await folder.checkout.move(git, chat.plan().agent, old, new, keep_as=ref)
        except ClawError as error:
            return f"The commits could not be moved. {error}"
        if not change.undone_at:
            return "The commits are on the branch again."
        await self._notes.add(chat, "That turn's commits were taken off the branch too.")
        return f"The commits are off the branch. Git keeps them as `{ref}`."


def _chosen(changes: list[Change], verb: str, turn_id: str) -> Change | None:
    if turn_id:
        return next((change for change in changes if change.id == turn_id), None)
    if verb == "undo":
        cut_off = [change for change in changes if change.unfinished and change.undone_at]
        standing = [change for change in changes if not change.undone_at]
        return next(reversed(cut_off or standing), None)
    cut_off = [change for change in changes if change.unfinished and not change.undone_at]
    undone = sorted((change for change in changes if change.undone_at), key=lambda change: change.undone_at)
    return next(reversed(cut_off or undone), None)


async def _survey(folder: Folder, step: Step) -> _Survey:
    now = await folder.snapshots.take(also=step.paths)
    unsaved = {path: now.omitted[path].reason for path in step.paths if path in now.omitted}
    paths = set(step.paths) - unsaved.keys()
    to_wanted = await differing(folder.store, now.tree, step.wanted)
    due = {path: exists for path, exists in to_wanted.items() if path in paths}
    since = await differing(folder.store, step.expected, now.tree)
    return _Survey(now, due, due.keys() & since.keys(), unsaved)


def _perhaps_the_owners(change: Change, survey: _Survey) -> set[str]:
    """The paths in which the next undo or redo may take away an edit of the owner's."""
    if change.undone_at:
        return survey.edited
    return survey.edited | (survey.due.keys() & change.between_tools)


async def _obstacle(folder: Folder, change: Change, verb: str) -> str:
    """Why the branch stays where it is, if it must."""
    before = change.head_before
    after = change.head_after
    checkout = folder.checkout
    if (before.repository, before.branch) != (after.repository, after.branch):
        return "The turn switched to another branch or repository. That and its commits stay as they are."
    if await checkout.head() != (after if verb == "undo" else before):
        return "The branch has moved since, so the commits stay as they are."
    made = await checkout.count_commits(before.commit, after.commit)
    if verb == "undo" and made != await checkout.count_commits(before.commit, after.commit, unpushed=True):
        return "The commits are pushed, so they stay."
    return ""


def _question(change: Change, verb: str, survey: _Survey) -> Reply:
    label = verb.capitalize()
    command = f"/{verb} #{change.id}"
    look = Button("Diff", f"/diff #{change.id}")
    doubt = change.doubt if verb == "undo" else ""
    owners = _perhaps_the_owners(change, survey)
    if not owners:
        text = f"{doubt} Undo these all the same? {wording.named(survey.due)}"
        return Reply(text, [Button(label, f"{command} {KEEP}"), look])
    opposite = "/redo" if verb == "undo" else "/undo"
    lines = []
    if survey.edited:
        lines.append(f"Changed again since: {wording.named(survey.edited)}")
    if meanwhile := owners - survey.edited:
        lines.append(f"Changed while the agent ran no tool, so perhaps by you: {wording.named(meanwhile)}")
    warning = f"Nothing was touched yet. If you {verb} everything, those edits go too, until {opposite}."
    buttons = [Button(f"{label} everything", f"{command} {OVERWRITE}"), look]
    if len(survey.due) > len(owners):
        buttons.insert(0, Button(f"{label} only the rest", f"{command} {KEEP}"))
    return Reply(paragraphs(*lines, doubt, warning), buttons)


def _report(change: Change, restored: set[str], kept: set[str], failed: Mapping[str, str], commits: str) -> Reply:
    done = "Undone" if change.undone_at else "Redone"
    lines = [f"{done}: {wording.named(restored)}" if restored else f"{done}. No file had to change.", commits]
    if kept:
        lines.append(f"Kept as they are: {wording.named(kept)}")
    if left := {**change.uncovered, **failed}:
        lines.append(f"Not restored: {wording.with_reasons(left)}")
    if restored and change.undone_at and change.message_id:
        lines.append("If you edited any of these during that turn, that went too. Redo brings it back.")
    return Reply(paragraphs(*lines), [undo_or_redo(change.id, bool(change.undone_at))])
