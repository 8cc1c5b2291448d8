"""`/diff`."""

import asyncio
import os
import re

from hub.api import Button, Chat, File, Invocation, Reply, fenced, paragraphs, redact, revealed, write_bytes
from hub.api.changes import Changes, FileDiff, Review
from hub.api.snapshots import line_counts, summary
from hub.features.changes import wording
from hub.features.changes.review import NoTurn

LONGEST_INLINE = 2500  # characters
MOST_INLINE_LINES = 70
MOST_LISTED = 20
MOST_BUTTONS = 6


def split_turn(args: str) -> tuple[str, str]:
    """The id of the turn that a button names, if any, and the rest."""
    match = re.fullmatch(r"#([0-9a-f]{8})(?:\s+(.*))?", args, re.DOTALL)
    return (match[1], match[2] or "") if match else ("", args)


def undo_or_redo(turn_id: str, is_undone: bool) -> Button:
    if is_undone:
        return Button("Redo", f"/redo #{turn_id}")
    return Button("Undo", f"/undo #{turn_id}")


async def attached(chat: Chat, name: str, content: bytes) -> File:
    path = await chat.new_file(name)
    await asyncio.to_thread(write_bytes, path, os.fsencode(redact(os.fsdecode(content))))
    return await chat.attachment(path, "text/plain")


async def diff(changes: Changes, call: Invocation) -> Reply:
    turn_id, path = split_turn(call.args)
    word, _, rest = path.partition(" ")
    if word.lower() == "all" and not turn_id:
        path = rest.strip()
        review = await changes.of_branch(call.chat, path)
    elif turn_id:
        review = await changes.of_turn(call.chat, turn_id, path)
    else:
        try:
            review = await _latest(changes, call.chat, path)
        except NoTurn as error:
            return Reply(str(error))
    return await _reply(call.chat, review, path)


async def _latest(changes: Changes, chat: Chat, path: str) -> Review:
    """The last turn's or, if that has nothing to show, the branch's."""
    try:
        review = await changes.of_turn(chat, path=path)
    except NoTurn:
        return await changes.of_branch(chat, path)
    return review if review.diff.files or not path else await changes.of_branch(chat, path)


async def _reply(chat: Chat, review: Review, path: str) -> Reply:
    files = review.diff.files
    notes = [f"Not saved: {wording.with_reasons(dict(review.uncovered))}"] if review.uncovered else []
    if not files:
        where = f" in {wording.code(path)}" if path else ""
        return Reply(paragraphs(f"{review.title}: nothing has changed{where}.", *notes))
    title = f"{review.title} (undone)" if review.is_undone else review.title
    heading = f"{title}: {summary(files)}"
    buttons = _turn_buttons(review)
    if inline := _inline(review):
        return Reply(paragraphs(heading, inline, *notes), buttons)
    listing = [f"- {_about(file)}" for file in files[:MOST_LISTED]]
    if len(files) > MOST_LISTED:
        listing.append(f"- and {len(files) - MOST_LISTED:,} more")
    if review.diff.is_cut:
        notes.append("The diff is too long to send whole. `/diff PATH` shows one file or folder.")
    if 1 < len(files) <= MOST_BUTTONS:
        buttons = [*_file_buttons(review), *buttons]
    patches = [await attached(chat, "changes.diff", review.diff.patch)] if review.diff.patch else []
    return Reply(paragraphs(heading, "\n".join(listing), *notes), buttons, patches)


def _inline(review: Review) -> str:
    """Empty if the diff is too long for a message."""
    files = review.diff.files
    if review.diff.is_cut or sum(file.added + file.removed for file in files) > MOST_INLINE_LINES:
        return ""
    text = paragraphs(*map(_with_hunks, files))
    return text if len(text) <= LONGEST_INLINE and text.count("\n") <= MOST_INLINE_LINES else ""


def _turn_buttons(review: Review) -> list[Button]:
    if not review.turn_id:
        return []
    return [undo_or_redo(review.turn_id, review.is_undone), Button("All changes", "/diff all")]


def _file_buttons(review: Review) -> list[Button]:
    scope = f"#{review.turn_id}" if review.turn_id else "all"
    paths = [file.path for file in review.diff.files if file.has_hunks and file.path.isprintable()]
    return [Button(path.rpartition("/")[2][-30:], f"/diff {scope} ./{path}") for path in paths]


def _about(file: FileDiff) -> str:
    parts = {"added": ["new"], "deleted": ["deleted"], "changed": []}[file.status]
    if file.renamed_from:
        parts.append(f"was {wording.code(file.renamed_from)}")
    if file.is_binary:
        parts.append("binary")
    elif file.added or file.removed:
        parts.append(line_counts(file.added, file.removed))
    elif not file.renamed_from:
        parts.append("permissions" if file.status == "changed" else "empty")
    return f"{wording.code(file.path)} {', '.join(parts)}"


def _with_hunks(file: FileDiff) -> str:
    lines = []
    for hunk in file.hunks:
        if hunk.new_start > 1:
            lines.append(f"@@ line {hunk.new_start} {hunk.heading}".rstrip())
        lines += hunk.lines
    if not lines:
        return _about(file)
    return "\n".join([_about(file), fenced(revealed("\n".join(lines)), "diff")])
