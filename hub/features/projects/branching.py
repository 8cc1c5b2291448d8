"""`/branch`: a chat with a worktree and a branch of its own."""

import asyncio
import shutil
from pathlib import Path

from hub.api import (
    Agent,
    Button,
    Chat,
    ClawError,
    File,
    Git,
    Hub,
    Invocation,
    Reply,
    Workspace,
    chats,
    counted,
    paragraphs,
    quoted,
    storing,
)
from hub.api.commands import follow_up_key
from hub.api.projects import Branch, Branches, Repository
from hub.features.projects import folders, state, switching

USAGE = "`/branch NAME [text]` opens a chat with a branch and a copy of this folder of its own."
_INHERITED = ("agentModels", "routers", "approvals", "allowedCommands", "hosts")


def branches_of(workspace: Workspace, project_id: str) -> dict[str, Branch]:
    """Those that are open, by chat."""
    places = folders.places(workspace).items()
    return {chat_id: place.branch for chat_id, place in places if place.branch and place.branch.project == project_id}


async def branch(hub: Hub, branches: Branches, call: Invocation) -> Reply:
    opened = await asyncio.to_thread(branches_of, hub.workspace, call.chat.id)
    if not call.args:
        return Reply(USAGE, [Button(each.name[-40:], f"/branch {each.name}") for each in opened.values()])
    name = call.args.split()[0]
    task = call.args.removeprefix(name).strip()
    chat_id = next((each for each in opened if opened[each].name == name), "")
    if chat_id:
        await branches.open(call.chat.plan().agent, opened[chat_id])
        opening = f"Opened the chat `{chat_id}`, on the branch {quoted(name)}."
        reply = await switching.switch(hub, call, chat_id, "", opening=opening)
    else:
        chat_id, text = await _make(hub, branches, call.chat, name)
        reply = await switching.switch(hub, call, chat_id, text, switching.topic_offer(hub, call, chat_id))
    if task:
        chat = hub.chat(chat_id)
        files = await _copied(call, chat)
        await chat.submit(call.message.again(text=task, key=follow_up_key(call.message.id), files=files))
    return reply


async def _copied(call: Invocation, to: Chat) -> tuple[File, ...]:
    """A message's files are in its chat's folder."""
    copies = []
    for file in call.message.files:
        target = await to.new_file(file.name)
        with storing(target):
            await asyncio.to_thread(shutil.copyfile, call.chat.folder / file.path, target)
        copies.append(await to.attachment(target, file.mime, file.voice))
    return tuple(copies)


async def _make(hub: Hub, branches: Branches, project: Chat, name: str) -> tuple[str, str]:
    """The new chat, and what to tell the owner."""
    workspace = hub.workspace
    agent = project.plan().agent
    if not state.is_in_repository(agent.directory):
        raise ClawError(f"{state.shown(agent.directory)} is in no git repository. /project opens one.")
    names = folders.numbered(f"{project.id[:60]}-{folders.chat_name(name)}")
    chat_id = next(each for each in names if _is_free(workspace, each, project.id))
    planned = await branches.plan(agent, name, chat_id, project.id)
    if branches.path(planned).exists() and await _branch_in(hub, agent, branches.path(planned)) != name:
        raise ClawError(f"{state.shown(branches.path(planned))} holds other work. Choose another name.")
    directory = await branches.open(agent, planned)
    inherited = {key: value for key, value in project.settings.to_json().items() if key in _INHERITED}
    own = {"defaultAgent": agent.id, "directory": str(directory), "branch": planned.to_json(), "madeFrom": project.id}
    await asyncio.to_thread(chats.update, workspace, chat_id, inherited | own)
    here = await Repository.at(Git(workspace, hub.launcher), agent, agent.directory)
    left = await here.status("--", ".", ":!.clawmini")
    age = "existing" if planned.existed else "new"
    text = f"Opened the chat `{chat_id}`, on the {age} branch {quoted(name)}."
    way_back = f"/merge brings its work into {quoted(planned.into)}."
    note = f"It starts without the {counted(len(left), 'change')} that `{project.id}` has not committed."
    return chat_id, paragraphs(f"{text} {way_back}", note if left else "")


async def _branch_in(hub: Hub, agent: Agent, worktree: Path) -> str:
    """A worktree outlives a chat that is deleted."""
    return await (await Repository.at(Git(hub.workspace, hub.launcher), agent, worktree)).branch()


def _is_free(workspace: Workspace, chat_id: str, project_id: str) -> bool:
    """The chat of an earlier branch of that name is used again."""
    place = folders.place_of(workspace, chat_id)
    return not workspace.chat(chat_id).exists() or (place.made_from == project_id and not place.branch)
