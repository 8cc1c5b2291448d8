"""Lists, adds and deletes chats, and saves what each has chosen."""

import contextlib
import os
import shutil
import tempfile
import uuid
from pathlib import Path

from hub.runtime.errors import ClawError, Conflict, Invalid, NotFound
from hub.workspace import copies
from hub.workspace.agents import is_role, resolve, stored
from hub.workspace.files import Json, editing, make_folder, patch_json, storing, write_bytes
from hub.workspace.paths import DEFAULT, Workspace, check_id, is_id
from hub.workspace.schema import Id, Model, load
from hub.workspace.sessions import current_session, stand_in_id, stand_ins
from hub.workspace.settings import chat_settings, settings


class Joined(Model):
    """How an agent came into a conversation that others had begun. It is under `joined` in the chat's settings."""

    session: Id  # the one that it came in with
    follows: dict[str, Id] = {}  # each of the others, with its session
    directory: str | None = None  # where they worked, if that is not where it would work anyway


class _JoinedAgents(Model):
    joined: dict[str, Joined] = {}


def all_ids(workspace: Workspace) -> list[str]:
    if not workspace.chats.is_dir():
        return []
    return sorted(entry.name for entry in os.scandir(workspace.chats) if entry.is_dir() and is_id(entry.name))


def ids(workspace: Workspace) -> list[str]:
    """The chats that the owner sees: all but sub-agents'."""
    return [chat_id for chat_id in all_ids(workspace) if not _is_hidden(workspace, chat_id)]


def _is_hidden(workspace: Workspace, chat_id: str) -> bool:
    try:
        return chat_settings(workspace, chat_id).parent is not None
    except ClawError:  # a broken chat is listed, and says what is wrong when it is used
        return False


def require(workspace: Workspace, chat_id: str) -> None:
    if not workspace.chat(chat_id).is_dir():
        raise NotFound(f'There is no chat "{chat_id}". `clawmini chats list` shows them.')


def named(workspace: Workspace, chat_id: str | None) -> str:
    """An existing chat. With no id it is the default one, which counts even before it has a folder."""
    if chat_id and workspace.chat(chat_id).is_dir():
        return chat_id
    default = settings(workspace).chats.default_id
    if chat_id and chat_id != default:
        require(workspace, chat_id)
    return default


def add(workspace: Workspace, chat_id: str, agent_id: str | None = None, directory: Path | None = None) -> None:
    folder = workspace.chat(chat_id)
    if folder.exists():
        raise Conflict(f'There is already a chat "{chat_id}".')
    chosen: Json = {}
    if agent_id:
        chosen["defaultAgent"] = resolve(workspace, agent_id).id
    if directory:
        chosen["directory"] = workspace.portable(project_folder(workspace, directory))
    if chosen:
        update(workspace, chat_id, chosen)
    with storing(folder):
        make_folder(folder)
        workspace.chat_log(chat_id).touch(0o600)


def project_folder(workspace: Workspace, directory: Path) -> Path:
    """Its real path, if a chat may work there."""
    if not os.path.isdir(os.path.expanduser(directory)):
        raise Invalid(f"There is no folder {directory}.", {"directory": "there is no such folder"})
    folder = directory.expanduser().resolve()
    home = Path.home().resolve()
    if any(os.path.samefile(folder, each) for each in (home, *home.parents) if each.exists()):
        why = "is your home folder or holds it, with all your keys"
    elif folder.is_relative_to(workspace.home.resolve()):
        why = "holds the hub's own files"
    else:
        return folder
    raise Invalid(f"{folder} {why}, so it can't be a project. Choose another folder.", {"directory": f"it {why}"})


def delete(workspace: Workspace, chat_id: str) -> None:
    """For when no hub runs; otherwise ask the hub. The next one removes what its plug-ins keep of the chat."""
    set_aside(workspace, chat_id).cleanup()
    write_bytes(workspace.deleted_chats / chat_id, b"")


def set_aside(workspace: Workspace, chat_id: str) -> tempfile.TemporaryDirectory[str]:
    """Move a chat into a temporary folder, which the caller removes, since that can be slow.

    The sessions that are named after it go too, unless another chat uses them.
    """
    require(workspace, chat_id)
    # Sub-agents' chats are deleted in numbers, and no other chat uses their sessions.
    sharing = set() if _is_hidden(workspace, chat_id) else _agents_sharing_session(workspace, chat_id)
    kept = {workspace.session(agent_id, chat_id).parent for agent_id in sharing}
    kept_names = {stand_in_id(agent_id, chat_id) for agent_id in sharing}
    own = [*workspace.agents.glob(f"*/sessions/{chat_id}"), *stand_ins(workspace, chat_id)]
    sessions = [folder for folder in own if folder not in kept and folder.name not in kept_names]
    with storing(workspace.chat(chat_id)):
        copies.remove(workspace.chat(chat_id))
        workspace.scratch.mkdir(parents=True, exist_ok=True)
        remains = tempfile.TemporaryDirectory(dir=workspace.scratch)
        for number, folder in enumerate([workspace.chat(chat_id), *sessions]):
            shutil.move(folder, f"{remains.name}/{number}")
    if chat_id == DEFAULT:  # it is used again unasked, and must then start afresh
        for agent_id in sharing:
            choose(workspace, chat_id, agent_id, str(uuid.uuid4()))
    return remains


def _agents_sharing_session(workspace: Workspace, chat_id: str) -> set[str]:
    """The agents with which another chat uses the session that is named after this one."""
    found: set[str] = set()
    for other_id in set(all_ids(workspace)) - {chat_id}:
        with contextlib.suppress(ClawError):  # a broken chat uses none
            chosen = chat_settings(workspace, other_id).sessions
            found.update(agent_id for agent_id in chosen if chosen[agent_id] == chat_id and is_id(agent_id))
    return found


def set_default(workspace: Workspace, chat_id: str) -> None:
    require(workspace, chat_id)
    settings(workspace)  # a broken file is reported, and left as it is
    patch_json(workspace.settings, {"chats": {"defaultId": chat_id}})


def update(workspace: Workspace, chat_id: str, changes: Json) -> None:
    """Patch a chat's settings."""
    chat_settings(workspace, chat_id)  # a broken file is reported, and left as it is
    patch_json(workspace.chat_settings(chat_id), changes)


def switch_agent(workspace: Workspace, chat_id: str, agent_id: str) -> None:
    resolve(workspace, agent_id)
    changes: Json = {"defaultAgent": agent_id}
    if agent_id != chat_settings(workspace, chat_id).default_agent and joined(workspace, chat_id, agent_id):
        changes["joined"] = {agent_id: None}
    update(workspace, chat_id, changes)


def joined(workspace: Workspace, chat_id: str, agent_id: str) -> Joined | None:
    return load(_JoinedAgents, workspace.chat_settings(chat_id)).joined.get(agent_id)


def join(workspace: Workspace, chat_id: str, agent_id: str, after_id: str, directory: Path) -> bool:
    """Bring an agent into the conversation that another was having in a folder. False if it works elsewhere."""
    own = resolve(workspace, agent_id).directory
    moves = not chat_settings(workspace, chat_id).directory and own.resolve() != directory.resolve()
    if moves and _has_own_project(workspace, agent_id):
        return False
    session_id = current_session(workspace, chat_id, after_id)
    earlier = joined(workspace, chat_id, after_id)
    follows = earlier.follows if earlier and earlier.session == session_id else {}
    entry = {
        "session": current_session(workspace, chat_id, agent_id),
        "follows": follows | {after_id: session_id, agent_id: None},
        "directory": workspace.portable(directory) if moves else None,
    }
    update(workspace, chat_id, {"joined": {agent_id: entry}})
    return True


def _has_own_project(workspace: Workspace, agent_id: str) -> bool:
    """Whether its settings name a folder, or there are files in the one that it was given."""
    if (stored(workspace, agent_id) or {}).get("directory"):
        return True
    if is_role(workspace, agent_id):
        return False
    return any(path.name != copies.FOLDER for path in resolve(workspace, agent_id).directory.glob("*"))


def choose(workspace: Workspace, chat_id: str, agent_id: str, session_id: str, unless_set: bool = False) -> None:
    """Make a session the chat's for an agent."""
    check_id("session", session_id)
    chat_settings(workspace, chat_id)
    with editing(workspace.chat_settings(chat_id)) as file:
        sessions = file["sessions"] = file.get("sessions") or {}
        if not (unless_set and agent_id in sessions):
            sessions[agent_id] = session_id


def add_to_list(workspace: Workspace, chat_id: str, key: str, value: str) -> None:
    """Add to a list in a chat's settings, once."""
    chat_settings(workspace, chat_id)
    with editing(workspace.chat_settings(chat_id)) as file:
        file[key] = list(dict.fromkeys([*(file.get(key) or ()), value]))
