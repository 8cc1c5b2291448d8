"""Looks for each stored secret in git's index and history, once, and tells the owner of those that are there."""

import asyncio
import hashlib
import json
import shutil
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from hub.api import ClawError, Hub, Launcher, Notice, Workspace, read_json, time_limit, write_json
from hub.api.secrets import REFERENCE, setting_of, shared_files, stored_secrets

_GIT = ("git", "--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=false")
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}  # a partial clone would fetch, by a command that its config names
_COMMITS_AT_ONCE = 100
_SECONDS = 120


async def report_exposed(hub: Hub) -> None:
    marker = hub.workspace.state / "secrets-checked.json"
    entries = stored_secrets(hub.workspace.secrets)
    try:
        checked = read_json(marker).get("entries", [])
    except ClawError:
        checked = []
    new = {entry: value for entry, value in entries.items() if entry not in checked}
    if not new:
        return
    exposed: set[str] = set()
    async with time_limit(_SECONDS, "Looking for secrets in git's history took too long."):
        for folder, paths in _places(hub.workspace):
            async for line in _lines_in_git(hub.launcher, folder, paths, new):
                exposed.update(entry for entry, value in new.items() if _holds(line, entry, value))
    if exposed:
        await _tell(hub, sorted(exposed))
    await asyncio.to_thread(write_json, marker, {"entries": sorted(entries)})


async def _tell(hub: Hub, entries: list[str]) -> None:
    names = ", ".join(f"`{entry.rpartition('.')[0] or entry}`" for entry in entries)
    text = (
        f"Git has these values from your settings, staged or committed: {names}. "
        "They are now kept in `.clawmini/secrets.json`, which git ignores.\n\n"
        "Run `git add .clawmini` and commit, so that git has the settings without them. Earlier commits keep them. "
        "If one is a key or a password and the repository was ever pushed or shared, revoke it and set a new one."
    )
    digest = hashlib.sha256(" ".join(entries).encode()).hexdigest()[:16]
    for chat in hub.owner_chats():
        await chat.notify_or_wait(Notice(text, source="hub", key=f"secrets-in-git:{chat.id}:{digest}"))


def _places(workspace: Workspace) -> list[tuple[Path, list[str]]]:
    """Folders in a repository, each with the paths to search. A linked file may lie in another repository."""
    places = [(workspace.home, ["settings.json", "agents", "templates"])]
    linked = [file.resolve() for file in shared_files(workspace) if file.resolve() != file]
    places += [(file.parent, [file.name]) for file in linked]
    return [place for place in places if _is_in_repository(place[0])]


def _is_in_repository(folder: Path) -> bool:
    return any((each / ".git").exists() for each in (folder, *folder.parents)) and shutil.which("git") is not None


async def _lines_in_git(
    launcher: Launcher, folder: Path, paths: list[str], entries: Mapping[str, str]
) -> AsyncIterator[str]:
    """The lines that hold one of the values. These go to git on its input, where `ps` does not show them."""
    patterns = "\n".join(form for value in entries.values() for form in _forms(value)).encode(errors="replace")
    history = await launcher.run(
        [*_GIT, "rev-list", "--reflog", "--all", "--full-history", "--", *paths], folder, _OFFLINE
    )
    commits = history.stdout.text.split()
    batches = [commits[start : start + _COMMITS_AT_ONCE] for start in range(0, len(commits), _COMMITS_AT_ONCE)]
    for versions in (["--cached"], *batches):
        search = [*_GIT, "grep", "--no-color", "-h", "-F", "-f", "-", *versions, "--", *paths]
        found = await launcher.run(search, folder, _OFFLINE, patterns)
        for line in set(found.stdout.text.split("\n")):
            yield line


def _forms(value: str) -> set[str]:
    """How a file may spell a value on one line."""
    longest_line = max(value.splitlines(), key=len, default="")
    return {json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], longest_line} - {""}


def _holds(line: str, entry: str, value: str) -> bool:
    """A short value could be any word, so it counts only beside its name."""
    line = REFERENCE.sub("", line)
    return any(form in line and (len(form) >= 16 or setting_of(entry) in line) for form in _forms(value))
