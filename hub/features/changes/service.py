"""Joins snapshots, `/diff`, `/undo`, `/file` and `/sh` to the hub."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial

from hub.api import Command, Git, Hub, Stage
from hub.features.changes.files import file
from hub.features.changes.folders import Folders
from hub.features.changes.notes import Notes
from hub.features.changes.pictures import attach_pictures
from hub.features.changes.review import Reviewer
from hub.features.changes.shell import OUTSIDE, Shell
from hub.features.changes.showing import diff
from hub.features.changes.tracking import Tracker
from hub.features.changes.undoing import Undoer

GROUP = "Files"


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    folders = Folders(hub)
    await asyncio.to_thread(folders.delete_unused)
    notes = Notes()
    shell = Shell(hub)
    tracker = Tracker(hub, folders)
    reviewer = Reviewer(Git(hub.workspace, hub.launcher), folders)
    undoer = Undoer(hub, folders, notes)
    commands = [
        Command("diff", "Show the last turn's changes, or all, or one file's", partial(diff, reviewer)),
        Command("undo", "Take back the last turn's changes", partial(undoer.command, "undo")),
        Command("redo", "Put back what was undone", partial(undoer.command, "redo"), group=GROUP),
        Command("file", "Send a file, or list a folder", file, group=GROUP),
        Command("sh", "Run a shell command in the chat's folder", group=GROUP),
        Command(OUTSIDE, ""),
    ]
    with (
        closing(folders),
        hub.commands.using(*commands),
        hub.hooks.prepare.using(shell.prepare, order=Stage.FETCH),
        hub.hooks.around_run.using(tracker.around_run),
        hub.hooks.finishing.using(notes.finishing, tracker.finishing, attach_pictures, shell.finishing),
        hub.hooks.interrupted.using(tracker.interrupted),
        hub.hooks.preamble.using(notes.preamble),
        hub.hooks.deleted.using(lambda chat_id: asyncio.to_thread(folders.forget_chat, chat_id)),
        hub.hooks.features.using(reviewer, tracker),
    ):
        yield
