"""Lists, adds and deletes chats, and saves what each has chosen."""

import contextlib
import os
import shutil
import tempfile
import uuid

from hub.runtime.errors import ClawError, Conflict, NotFound
from hub.workspace import copies
from hub.workspace.agents import resolve
from hub.workspace.files import Json, editing, make_folder, patch_json, storing
from hub.workspace.paths import DEFAULT, Workspace, check_id, is_id
from hub.workspace.sessions import stand_ins
from hub.workspace.settings import chat_settings, settings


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


def add(workspace: Workspace, chat_id: str, agent_id: str | None = None) -> None:
    folder = workspace.chat(chat_id)
    if folder.exists():
        raise Conflict(f'There is already a chat "{chat_id}".')
    if agent_id:
        switch_agent(workspace, chat_id, agent_id)
    with storing(folder):
        make_folder(folder)
        workspace.chat_log(chat_id).touch(0o600)


def delete(workspace: Workspace, chat_id: str) -> None:
    """For when no hub runs; otherwise ask the hub."""
    set_aside(workspace, chat_id).cleanup()


def set_aside(workspace: Workspace, chat_id: str) -> tempfile.TemporaryDirectory[str]:
    """The quick part of deleting. The chat's own sessions go too, so that its name is fresh again."""
    require(workspace, chat_id)
    own = list(workspace.agents.glob(f"*/sessions/{chat_id}"))
    shared = _sharing_default(workspace) if chat_id == DEFAULT else set()
    sessions = [folder for folder in own if folder.parent.parent.name not in shared]
    sessions += [] if shared else stand_ins(workspace, chat_id)
    with storing(workspace.chat(chat_id)):
        copies.remove(workspace.chat(chat_id))
        workspace.scratch.mkdir(parents=True, exist_ok=True)
        remains = tempfile.TemporaryDirectory(dir=workspace.scratch)
        for number, folder in enumerate([workspace.chat(chat_id), *sessions]):
            shutil.move(folder, f"{remains.name}/{number}")
    for agent_id in shared:
        choose(workspace, chat_id, agent_id, str(uuid.uuid4()))
    return remains


def _sharing_default(workspace: Workspace) -> set[str]:
    """The agents whose session `default` another chat has chosen too."""
    agents = set()
    for chat_id in set(all_ids(workspace)) - {DEFAULT}:
        with contextlib.suppress(ClawError):
            agents |= {name for name, chosen in chat_settings(workspace, chat_id).sessions.items() if chosen == DEFAULT}
    return agents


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
    update(workspace, chat_id, {"defaultAgent": agent_id})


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
