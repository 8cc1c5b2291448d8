"""`/project`: lists folders, and opens one as a chat."""

import asyncio
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hub.api import Button, Hub, Invocation, Reply, Workspace, chats, page_of, paragraphs, quoted, settings
from hub.api.commands import follow_up_key
from hub.api.projects import store_of
from hub.features.projects import folders, making, state, switching

PAGE = 8
USAGE = "`/project NAME` or `/project PATH` opens a folder. `/project new NAME` and `/project clone URL` make one."


async def project(hub: Hub, clones: making.Clones, call: Invocation) -> Reply | str:
    verb, _, rest = call.args.partition(" ")
    rest = rest.strip()
    match verb.lower():
        case "":
            return await _offer(hub, call, 1)
        case "page" if rest.isdecimal():
            return await _offer(hub, call, int(rest[:6]))
        case "new":
            return await _open(hub, call, await making.new(hub, rest))
        case "clone":
            return clones.begin(call, rest)
        case "topic" if rest in chats.ids(hub.workspace):
            return await switching.make_topic(hub, call, rest)
        case "sessions" if rest in chats.ids(hub.workspace):
            return await _list_sessions(hub, call, rest)
    return await _open_named(hub, call, call.args)


async def _list_sessions(hub: Hub, call: Invocation, chat_id: str) -> Reply:
    """A button's press comes to the chat that offered it, and the list belongs in the project's."""
    command = call.message.again(text=hub.commands.spelled("/sessions"), key=follow_up_key(call.message.id))
    await hub.chat(chat_id).submit(command)
    return await switching.switch(hub, call, chat_id, "")


async def _offer(hub: Hub, call: Invocation, page: int) -> Reply:
    found = await asyncio.to_thread(folders.candidates, hub.workspace)
    own = call.chat.settings.directory
    here = folders.located(hub.workspace, own) if own else None
    others = [folder for folder in found if folder != here]
    number, pages, part = page_of(len(others), PAGE, page)
    buttons = _buttons(hub, others)[part]
    if number < pages:
        buttons.append(Button("More…", f"/project page {number + 1}"))
    if here:
        buttons += [Button("Leave the project", f"/project {_usual_chat(hub)}")]
    nothing = "" if found else 'No repository was found. "projectRoots" in settings.json lists the folders to search.'
    where = f"This chat works in {state.shown(here)}." if here else ""
    return Reply(paragraphs(where, "Which project?" if others else nothing, USAGE), buttons)


def _usual_chat(hub: Hub) -> str:
    return settings(hub.workspace).chats.default_id


def _buttons(hub: Hub, found: Sequence[Path]) -> list[Button]:
    uses = Counter(folder.name for folder in found)
    buttons = []
    for folder in found:
        label = folder.name if uses[folder.name] == 1 else folders.short(folder)
        buttons.append(Button(label[-40:], f"/project {folder}"))
    return buttons


async def _open_named(hub: Hub, call: Invocation, name: str) -> Reply:
    projects = await asyncio.to_thread(folders.projects, hub.workspace)
    for chat_id in [*projects, _usual_chat(hub)]:
        if chat_id.lower() == name.lower():  # a phone's keyboard likes a capital
            return await _enter(hub, call, chat_id, is_new=False)
    found = await asyncio.to_thread(_matching, hub.workspace, name)
    if len(found) == 1 and (_is_path(name) or found[0].name.lower() == name.lower()):
        return await _open(hub, call, found[0])
    if found:
        return Reply("Which one do you mean?", _buttons(hub, found)[:PAGE])
    buttons = [Button("Show projects", "/project")]
    if making.is_name(name):
        buttons.append(Button("Create it", f"/project new {name}"))
    return Reply(f"There is no project or folder {quoted(name, state.LONGEST_PATH)}.", buttons)


def _is_path(name: str) -> bool:
    return "/" in name or name in ("~", ".", "..")


def _matching(workspace: Workspace, name: str) -> list[Path]:
    """The folders that have this path or name or, failing that, whose name holds it."""
    bases = [*folders.roots(workspace), workspace.root]
    direct = [path.resolve() for path in (base / os.path.expanduser(name) for base in bases) if os.path.isdir(path)]
    if _is_path(name):
        return direct[:1]
    known = folders.candidates(workspace)
    exact = [folder for folder in known if folder.name.lower() == name.lower()] or direct[:1]
    return exact or [folder for folder in known if name.lower() in folder.name.lower()]


async def _open(hub: Hub, call: Invocation, directory: Path) -> Reply:
    workspace = hub.workspace
    folder = chats.project_folder(workspace, directory)
    projects = await asyncio.to_thread(folders.projects, workspace)
    for chat_id in projects:
        if projects[chat_id] == folder:
            return await _enter(hub, call, chat_id, is_new=False)
    names = folders.numbered(folders.chat_name(folder.name))
    chat_id = next(name for name in names if not workspace.chat(name).exists() and name != _usual_chat(hub))
    await asyncio.to_thread(chats.add, workspace, chat_id, call.chat.settings.default_agent, folder)
    return await _enter(hub, call, chat_id, is_new=True)


async def _enter(hub: Hub, call: Invocation, chat_id: str, is_new: bool) -> Reply:
    agent = hub.chat(chat_id).plan().agent
    facts = [f"Agent: `{agent.id}`", *(await state.status(hub, hub.chat(chat_id))).splitlines()]
    text = "\n".join(f"- {fact}" for fact in facts)
    buttons = switching.topic_offer(hub, call, chat_id) if is_new else []
    store = store_of(agent) if is_new else None
    stored = await asyncio.to_thread(store.sessions, agent.directory) if store else []
    if stored:
        buttons.insert(0, Button("Continue a session", f"/project sessions {chat_id}"))
    return await switching.switch(hub, call, chat_id, text, buttons, opening=f"Opened the chat `{chat_id}`.")
