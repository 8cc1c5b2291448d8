"""Which folders are projects, and which could become one. All of this reads the disk."""

import contextlib
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from hub.api import Agent, AgentSettings, ClawError, Id, Model, Workspace, chats, load, reader, resolve
from hub.api.projects import Branch, every_store

USUAL_ROOT = "projects"  # in the workspace, until `projectRoots` names another
SEARCH_DEPTH = 3  # enough for <host>/<owner>/<repository>
MOST_SEARCHED = 5000  # folders under one root


class _Settings(Model):
    project_roots: list[str] = []


class Place(Model):
    """What a chat's settings say of where it works."""

    directory: str | None = None
    branch: Branch | None = None
    made_from: Id | None = None  # the project, in a chat that /branch has made. It stays once the worktree has gone


def place_of(workspace: Workspace, chat_id: str) -> Place:
    return load(Place, workspace.chat_settings(chat_id))


def places(workspace: Workspace) -> dict[str, Place]:
    """By chat, the one that was used last first."""
    found = {}
    for chat_id in sorted(chats.ids(workspace), key=lambda each: _used_at(workspace, each), reverse=True):
        with contextlib.suppress(ClawError):  # a broken chat says so when it is used
            found[chat_id] = place_of(workspace, chat_id)
    return found


def _used_at(workspace: Workspace, chat_id: str) -> float:
    log = workspace.chat_log(chat_id)
    return os.path.getmtime(log if reader.size(log) else log.parent)


def projects(workspace: Workspace) -> dict[str, Path]:
    """The chats that have a folder, branches that are still open among them."""
    return {
        chat_id: located(workspace, place.directory)
        for chat_id, place in places(workspace).items()
        if place.directory and (place.branch or not place.made_from)
    }


def located(workspace: Workspace, path: str) -> Path:
    return Path(os.path.realpath(workspace.root / os.path.expanduser(path)))


def roots(workspace: Workspace) -> list[Path]:
    """New projects go into the first."""
    return [located(workspace, root) for root in load(_Settings, workspace.settings).project_roots or [USUAL_ROOT]]


def candidates(workspace: Workspace) -> list[Path]:
    """Projects, then folders where a CLI was used, then repositories. In each group the latest comes first."""
    repositories = [folder for root in roots(workspace) for folder in _repositories(root)]
    repositories.sort(key=lambda folder: os.path.getmtime(folder / ".git"), reverse=True)
    found = []
    for folder in dict.fromkeys([*projects(workspace).values(), *_used_by_clis(workspace), *repositories]):
        with contextlib.suppress(ClawError):  # it is gone, or may not be a project
            found.append(chats.project_folder(workspace, folder))
    return list(dict.fromkeys(found))


def _repositories(root: Path) -> Iterator[Path]:
    for folder, inside, _ in itertools.islice(os.walk(root), MOST_SEARCHED):
        is_repository = os.path.exists(os.path.join(folder, ".git"))
        if is_repository:
            yield Path(folder)
        if (is_repository and folder != str(root)) or len(Path(folder).relative_to(root).parts) == SEARCH_DEPTH:
            inside.clear()
        inside[:] = [name for name in inside if not name.startswith(".") and name != "node_modules"]


def _used_by_clis(workspace: Workspace) -> list[Path]:
    """An agent can write these records, so none leads to a hidden folder such as `~/.ssh`."""
    stored = []
    for store in every_store(Agent("", AgentSettings(), workspace.root)):
        with contextlib.suppress(ClawError):  # /sessions reports it
            stored += store.sessions()
    stored.sort(key=lambda session: session.updated_at, reverse=True)
    named = dict.fromkeys(session.directory for session in stored)
    existing = (folder.resolve() for folder in named if os.path.isdir(folder))
    usual = _usual_folders(workspace)
    return [folder for folder in existing if folder not in usual and "/." not in str(folder)]


def _usual_folders(workspace: Workspace) -> list[Path]:
    """Where the hub's own runs of a CLI are, outside any project."""
    with contextlib.suppress(ClawError):  # a broken agent says so when it is used
        return [workspace.root, resolve(workspace, "default").directory.resolve()]
    return [workspace.root]


def chat_name(text: str) -> str:
    """As much of a text as an id can hold."""
    letters = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"\w+", letters))[:40] or "project"


def numbered(name: str) -> Iterator[str]:
    yield name
    for number in itertools.count(2):
        yield f"{name}-{number}"


def short(folder: Path) -> str:
    """A path as the owner would write it."""
    home = Path.home().resolve()
    return f"~/{folder.relative_to(home)}" if home in folder.parents else str(folder)
