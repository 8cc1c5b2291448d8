"""Tells the owner when a sandboxed agent has changed a folder's settings files, and holds back what would run them."""

import asyncio
import logging
import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from hub.api import (
    Agent,
    Chat,
    ClawError,
    Conflict,
    Hub,
    Notice,
    Plan,
    Provision,
    Reply,
    Result,
    paragraphs,
    quoted,
    shown,
    spelt_out,
)
from hub.api.permissions import PROPOSAL, SettingsWatch, work_folders
from hub.features.permissions.folders import RECORD, Change, Folder, folder_id
from hub.features.permissions.review import review
from hub.features.permissions.turns import in_hubs_sandbox, in_own_sandbox

log = logging.getLogger(__name__)
MOST_NAMED = 5


def warning_of(changes: Sequence[Change]) -> str:
    if not changes:
        return ""
    names = ", ".join(quoted(spelt_out(change.path)) for change in changes[:MOST_NAMED])
    if len(changes) > MOST_NAMED:
        names += f" and {len(changes) - MOST_NAMED:,} more"
    return f"Warning: you have not kept the changes to {names}, which can run commands. `/mode changes` shows them."


def _is_watched(agent: Agent) -> bool:
    return agent.settings.access == "full" and (in_hubs_sandbox(agent) or in_own_sandbox(agent))


class Watch(SettingsWatch):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._store = hub.workspace.state / "settings-files"
        self._stored_ids = {record.parent.name for record in self._store.glob(f"*/{RECORD}")}
        self._folders: dict[str, Folder] = {}

    # Hooks

    async def starting(self, plan: Plan) -> None:
        if in_hubs_sandbox(plan.agent):
            return
        changes = await self.unkept(plan.agent.directory)
        if changes:
            raise Conflict(f'Agent "{plan.agent.id}" was not started. {warning_of(changes)}')

    @asynccontextmanager
    async def process(self, plan: Plan) -> AsyncIterator[Provision]:
        """A sandbox ends with its process, so this covers what the agent leaves running between turns."""
        if not _is_watched(plan.agent):
            yield Provision()
            return
        chat = self._hub.chat(plan.chat_id)
        folder = self._folder_at(plan.agent.directory)
        await folder.add_writer(self._hub.root_of(chat).id)
        try:
            yield Provision()
        finally:
            folder.remove_writer()
            await self._after_writer(folder, chat)

    @asynccontextmanager
    async def around_run(self, chat: Chat, plan: Plan) -> AsyncIterator[None]:
        """A warm CLI may read its settings again, so its turns are held back too."""
        root = self._hub.root_of(chat)
        reply = None if in_hubs_sandbox(plan.agent) else await self.review_at(root, plan.agent.directory)
        if reply:
            await _tell(root, replace(reply, silent=True))
            raise Conflict(
                f'Agent "{plan.agent.id}" runs outside the sandbox, so it was not started. '
                "Keep or revert the changed settings first, then try again."
            )
        yield

    async def finishing(self, chat: Chat, plan: Plan, result: Result) -> Result:
        if not _is_watched(plan.agent):
            return result
        root = self._hub.root_of(chat)
        await self._show_worktrees_proposal(root, plan.agent.directory)
        reply = await _unshown_changes(root, self._folder_at(plan.agent.directory))
        if not reply:
            return result
        extended = replace(
            result,
            footer=paragraphs(result.footer, reply.text),
            buttons=(*result.buttons, *reply.buttons),
            files=(*result.files, *reply.files),
        )
        if chat is root and shown(extended) != shown(result):
            return extended
        await _tell(root, reply)  # the owner sees no sub-agent's answer, and no footer of a job that says nothing
        return result

    async def recover(self) -> None:
        """Show what was changed before a crash, and forget the folders that have gone."""
        await self._hub.ready.wait()
        for stored_id in list(self._stored_ids):
            try:
                await self._recover(self._folder(stored_id))
            except ClawError as error:
                log.warning("%s", error)

    async def close(self) -> None:
        for folder in list(self._folders.values()):
            await self._close(folder)

    # For the owner's commands

    async def unkept(self, directory: Path) -> list[Change]:
        return [change for folder in self._folders_over(directory) for change in await folder.changes()]

    async def warning(self, directory: Path) -> str:
        return warning_of(await self.unkept(directory))

    async def review_at(self, chat: Chat, directory: Path) -> Reply | None:
        for folder in self._folders_over(directory):
            changes = await folder.changes()
            if changes:
                return await review(chat, folder, changes)
        return None

    async def decide(self, chat: Chat, which: str, keep: bool) -> Reply:
        stored_id, _, fingerprint = which.partition(" ")
        if stored_id not in self._stored_ids:
            raise ClawError("Press Keep or Revert under the change. `/mode changes` shows it.")
        folder = self._folder(stored_id)
        decided = await folder.decide(fingerprint, keep)
        if decided and keep:
            await self._keep_elsewhere(folder, decided)
        changes = await folder.changes()
        if changes:
            reply = await review(chat, folder, changes)
            why = "These could not be restored." if decided else "They have changed again, so nothing was done."
            return replace(reply, text=paragraphs(why, reply.text))
        if not decided:
            return Reply("No change to those settings is waiting any more.", silent=True)
        return Reply("The settings are kept." if keep else "The settings are as they were before.", silent=True)

    async def _keep_elsewhere(self, folder: Folder, changes: Sequence[Change]) -> None:
        for other in list(self._folders.values()):
            is_around = folder.directory.is_relative_to(other.directory)
            if other is not folder and (is_around or other.directory.is_relative_to(folder.directory)):
                await other.accept(folder.directory, changes)

    def _folder(self, stored_id: str) -> Folder:
        if stored_id not in self._folders:
            self._folders[stored_id] = Folder.load(self._hub.workspace, self._store / stored_id)
        return self._folders[stored_id]

    def _folder_at(self, directory: Path) -> Folder:
        real = Path(os.path.realpath(directory))
        stored_id = folder_id(self._hub.workspace, real)
        if stored_id not in self._stored_ids:
            self._stored_ids.add(stored_id)
            self._folders[stored_id] = Folder(self._hub.workspace, real, self._store / stored_id)
        return self._folder(stored_id)

    def _folders_over(self, directory: Path) -> list[Folder]:
        """A CLI also reads the settings of the folders above its own."""
        if not self._stored_ids:
            return []
        real = Path(os.path.realpath(directory))
        ids = (folder_id(self._hub.workspace, folder) for folder in (real, *real.parents))
        return [self._folder(each) for each in ids if each in self._stored_ids]

    async def _show_worktrees_proposal(self, chat: Chat, directory: Path) -> None:
        """A linked worktree's remotes are in the config of the repository's main folder."""
        for git in work_folders(Path(os.path.realpath(directory)))[1:]:
            if git.name == ".git" and os.path.lexists(git / PROPOSAL):
                reply = await _unshown_changes(chat, self._folder_at(git.parent))
                if reply:
                    await _tell(chat, reply)

    async def _after_writer(self, folder: Folder, chat: Chat) -> None:
        if not self._hub.running:
            await self._close(folder)
            return
        try:
            if await folder.changes() and not chat.turn:  # otherwise the turn's answer will say it
                await self._announce(folder)
        except ClawError as error:  # the answer must not be lost. The next look will find the same changes
            log.warning("%s", error)

    async def _recover(self, folder: Folder) -> None:
        if not (folder.in_use or folder.shown or folder.directory.exists()):
            self._stored_ids.remove(folder.id)
            del self._folders[folder.id]
            await asyncio.to_thread(shutil.rmtree, self._store / folder.id, ignore_errors=True)
        elif folder.in_use:
            await self._announce(folder)

    async def _announce(self, folder: Folder) -> None:
        chat = self._hub.chats.get(folder.chat_id) or self._hub.owner_chats()[0]
        if not folder.directory.is_dir():
            return
        reply = await _unshown_changes(chat, folder)
        if reply:
            await _tell(chat, reply)

    async def _close(self, folder: Folder) -> None:
        try:
            if folder.in_use:
                await folder.close()
        except ClawError as error:  # the next start treats it as a crash
            log.warning("%s", error)


async def _unshown_changes(chat: Chat, folder: Folder) -> Reply | None:
    changes = await folder.changes()
    if all(folder.shown.get(change.path) == change.new for change in changes):
        return None
    return await review(chat, folder, changes)


async def _tell(chat: Chat, reply: Reply) -> None:
    notice = Notice(reply.text, source="hub", buttons=tuple(reply.buttons), files=tuple(reply.files))
    reply_to = chat.turn.reply_to if chat.turn else ""
    await chat.notify(replace(notice, silent=reply.silent, reply_to=reply_to))
