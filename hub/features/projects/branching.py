"""`/branch`: a chat with a worktree and a branch of its own."""

import asyncio
import contextlib
import shutil
from collections import defaultdict
from dataclasses import replace

from hub.api import (
    Agent,
    Button,
    Chat,
    ClawError,
    Draft,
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
PATIENCE = 2  # seconds for which git's work holds up other commands
_INHERITED = ("agentModels", "routers", "approvals", "allowedCommands", "hosts")


def branches_of(workspace: Workspace, project_id: str) -> dict[str, Branch]:
    """Those that are open, by chat."""
    places = folders.places(workspace).items()
    return {chat_id: place.branch for chat_id, place in places if place.branch and place.branch.project == project_id}


class BranchChats:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._git = Git(hub.workspace, hub.launcher)
        self.branches = Branches(self._git)
        self.merging: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by the branch's chat

    async def before_turn(self, chat: Chat, draft: Draft) -> Draft:
        """Wait for a merge or a checkout that is under way. A worktree that was deleted is made again."""
        async with self.merging[chat.id]:
            branch = folders.place_of(chat.workspace, chat.id).branch
            if branch:
                await self.branches.open(chat.plan().agent, branch)
        return draft

    async def mend(self) -> None:
        """At a start, since the workspace may have moved. Git would prune a worktree that it can't find."""
        for chat_id, place in (await asyncio.to_thread(folders.places, self._hub.workspace)).items():
            with contextlib.suppress(ClawError):  # the chat's next turn says what is wrong
                if place.branch and self.branches.path(place.branch).is_dir():
                    await self.branches.open(self._hub.chat(chat_id).plan().agent, place.branch)

    async def command(self, call: Invocation) -> Reply:
        hub = self._hub
        opened = await asyncio.to_thread(branches_of, hub.workspace, call.chat.id)
        if not call.args:
            return Reply(USAGE, [Button(each.name[-40:], f"/branch {each.name}") for each in opened.values()])
        name = call.args.split()[0]
        task = call.args.removeprefix(name).strip()
        agent = call.chat.plan().agent
        existing = next((each for each in opened.values() if each.name == name), None)
        branch = existing or await self._plan(call.chat, agent, name)
        chat_id = branch.worktree
        checkout = hub.supervisor.spawn(self.branches.open(agent, branch))
        await asyncio.wait([checkout], timeout=PATIENCE)
        if checkout.done():
            checkout.result()  # if it has failed, no chat is made
        if existing:
            opening = f"Opened the chat `{chat_id}`, on the branch {quoted(name)}."
            reply = await switching.switch(hub, call, chat_id, "", opening=opening)
        else:
            await asyncio.to_thread(self._make_chat, call.chat, agent, branch)
            text = await self._about_new(agent, branch)
            reply = await switching.switch(hub, call, chat_id, text, switching.topic_offer(hub, call, chat_id))
        if task:
            chat = hub.chat(chat_id)
            files = await _copied(call, chat)
            await chat.submit(call.message.again(text=task, key=follow_up_key(call.message.id), files=files))
        call.step_aside()
        try:
            await checkout
        except ClawError as error:
            raise ClawError(f"{error}\n\nEach message in `{chat_id}` tries again. /project leads back.") from error
        return replace(reply, silent=bool(task))  # the task's answer is the news

    async def _plan(self, project: Chat, agent: Agent, name: str) -> Branch:
        """Its worktree has the name of its chat."""
        if not state.is_in_repository(agent.directory):
            raise ClawError(f"{state.shown(agent.directory)} is in no git repository. /project opens one.")
        names = folders.numbered(f"{project.id[:60]}-{folders.chat_name(name)}")
        chat_id = next(each for each in names if _is_free(project.workspace, each, project.id))
        branch = await self.branches.plan(agent, name, chat_id, project.id)
        path = self.branches.path(branch)
        if path.exists():  # a worktree outlives a chat that is deleted
            await self.branches.open(agent, branch)
            worktree = await Repository.at(self._git, agent, path)
            if await worktree.branch() != name:
                raise ClawError(f"{state.shown(path)} holds other work. Choose another name.")
        return branch

    def _make_chat(self, project: Chat, agent: Agent, branch: Branch) -> None:
        workspace = self._hub.workspace
        inherited = {key: value for key, value in project.settings.to_json().items() if key in _INHERITED}
        own = {
            "defaultAgent": agent.id,
            "directory": workspace.portable(self.branches.path(branch) / branch.prefix),
            "branch": branch.to_json(),
            "madeFrom": project.id,
        }
        chats.update(workspace, branch.worktree, inherited | own)

    async def _about_new(self, agent: Agent, branch: Branch) -> str:
        age = "existing" if branch.existed else "new"
        text = f"Opened the chat `{branch.worktree}`, on the {age} branch {quoted(branch.name)}. "
        text += f"/merge brings its work into {quoted(branch.into)}."
        left = await state.uncommitted(await Repository.at(self._git, agent, agent.directory))
        if not left:
            return text
        note = f"It starts without the {counted(left, 'change')} that `{branch.project}` has not committed."
        return paragraphs(text, note)


async def _copied(call: Invocation, to: Chat) -> tuple[File, ...]:
    """A message's files are in its chat's folder."""
    copies = []
    for file in call.message.files:
        target = await to.new_file(file.name)
        with storing(target):
            await asyncio.to_thread(shutil.copyfile, call.chat.folder / file.path, target)
        copies.append(await to.attachment(target, file.mime, file.voice))
    return tuple(copies)


def _is_free(workspace: Workspace, chat_id: str, project_id: str) -> bool:
    """The chat of an earlier branch of that name is used again."""
    place = folders.place_of(workspace, chat_id)
    return not workspace.chat(chat_id).exists() or (place.made_from == project_id and not place.branch)
