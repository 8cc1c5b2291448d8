"""Shows changed settings files as a diff, with Keep and Revert."""

import asyncio
import difflib
from collections.abc import Iterator, Sequence

from hub.api import Button, Chat, Reply, fenced, quoted, redact, spelt_out, write_bytes
from hub.api.permissions import without_logins
from hub.features.permissions.folders import Change, Folder, fingerprint
from hub.features.permissions.settings_files import ABSENT, WORKSPACE, SettingsFiles, Version

LONGEST_IN_CHAT = 1500  # characters
MOST_LINES_COMPARED = 2000  # difflib takes too long over more, so all of both sides is shown


async def review(chat: Chat, folder: Folder, changes: Sequence[Change]) -> Reply:
    diff = await asyncio.to_thread(_diff, folder, changes)
    text = (
        f"Settings in {quoted(str(folder.directory), 200)} changed while a sandboxed agent could write them. They can "
        f"run commands with your rights, so no agent starts there outside the sandbox until you decide.\n"
        + fenced(diff[:LONGEST_IN_CHAT], "diff")
    )
    files = []
    if len(diff) > LONGEST_IN_CHAT:
        path = await chat.new_file("settings.diff")
        await asyncio.to_thread(write_bytes, path, diff.encode())
        files.append(await chat.attachment(path))
        text += "\nThat is only the start. The whole change is in the attached file."
    which = f"{folder.id} {fingerprint(changes)}"
    buttons = [Button("Keep settings", f"/mode keep {which}"), Button("Revert settings", f"/mode revert {which}")]
    folder.shown = {change.path: change.new for change in changes}
    return Reply(text, buttons, files)


def _diff(folder: Folder, changes: Sequence[Change]) -> str:
    return redact(spelt_out("\n".join(line for change in changes for line in _lines(folder, change))))


def _lines(folder: Folder, change: Change) -> Iterator[str]:
    effect = folder.effect_of(change)
    name = effect.path.replace("\n", "\\n")
    what = _what_happened(change) if effect == change else "only in the sandbox until you keep it"
    yield f"=== {name} ({what})"
    old = _text(folder.files, effect.old)
    new = _text(folder.files, effect.new)
    if len(old) + len(new) > MOST_LINES_COMPARED:
        yield from (f"-{line}" for line in old)
        yield from (f"+{line}" for line in new)
    else:
        for line in list(difflib.unified_diff(old, new, n=1, lineterm=""))[2:]:
            yield line if line.startswith("+") else without_logins(line)  # what is new must be seen whole


def _what_happened(change: Change) -> str:
    if change.old == ABSENT:
        return "new"
    if change.new == ABSENT:
        return "deleted"
    if change.old.kind == change.new.kind and change.old.mode != change.new.mode:
        return f"mode {change.old.mode:o} to {change.new.mode:o}"
    return "changed"


def _text(files: SettingsFiles, version: Version) -> list[str]:
    if version == WORKSPACE:
        return ["[a clawmini workspace, whose settings apply when you run clawmini there. Revert only renames it]"]
    data = files.content(version)
    if data is None:
        return [f"[too large, unreadable or no plain file: {version.digest}]"]
    text = data.decode(errors="backslashreplace")
    if version.kind == "link":
        text = f"[a link to] {text}"
    return text.removesuffix("\n").split("\n") if text else []
