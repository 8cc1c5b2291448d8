"""`/merge`: shows what a branch would bring in, and brings it in."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hub.api import (
    Agent,
    Button,
    Chat,
    ClawError,
    Hub,
    Invocation,
    Message,
    Plan,
    Reply,
    Result,
    chats,
    counted,
    fenced,
    paragraphs,
    quoted,
)
from hub.api.changes import FileDiff
from hub.api.commands import follow_up_key
from hub.api.projects import Branch, Branches, Incoming
from hub.api.snapshots import line_counts, summary
from hub.api.undo import Undo
from hub.features.projects import folders, state, switching
from hub.features.projects.branching import PATIENCE, BranchChats, branches_of

LISTED = 10
NO_BRANCH = "There is no such branch to merge here. `/branch NAME` makes one."
RESOLVING = "resolving"  # in the `extra` of the message that asks the agent to resolve a conflict
RESOLVE = (
    "Merge the branch `{into}` into this one, `{name}`, or finish that merge if it has begun. Commit your own changes "
    "first. Resolve each conflict so that the intent of both sides is kept, check the result, and commit it. "
    "Leave `{into}` itself as it is."
)


async def merge(hub: Hub, branch_chats: BranchChats, call: Invocation) -> Reply:
    """Its buttons send the branch's chat, then `now`, `close` or `resolve`, then the mark of what was shown."""
    name, verb, mark, *_ = [*call.args.split(), "", "", ""]
    found = await asyncio.to_thread(_meant, hub, call.chat, name)
    if not found:
        raise ClawError(NO_BRANCH)
    if len(found) > 1:
        return Reply("Which branch?", [Button(found[each].name[-40:], f"/merge {each}") for each in found])
    [(chat_id, branch)] = found.items()
    chat = hub.chat(chat_id)
    merging = _Merge(hub, branch_chats.branches, call, chat, chat.plan().agent, branch)
    if verb == "resolve":
        return await merging.have_resolved()
    # What follows a quick merge goes to the chat that it leads to. A preview leads to none.
    asyncio.get_running_loop().call_later(PATIENCE if verb else 0, call.step_aside)
    async with branch_chats.merging[chat_id]:
        if not folders.place_of(hub.workspace, chat_id).branch:  # an earlier press has merged it
            raise ClawError(NO_BRANCH)
        return await merging.run(verb, mark)


def _meant(hub: Hub, chat: Chat, name: str) -> dict[str, Branch]:
    own = folders.place_of(hub.workspace, chat.id).branch
    if own and name in ("", chat.id, own.name):
        return {chat.id: own}
    made = branches_of(hub.workspace, chat.id)
    return {chat_id: branch for chat_id, branch in made.items() if name in ("", chat_id, branch.name)}


@dataclass(frozen=True)
class _Merge:
    hub: Hub
    branches: Branches
    call: Invocation
    chat: Chat  # the branch's
    agent: Agent
    branch: Branch

    async def run(self, verb: str, mark: str) -> Reply:
        if self.chat.turn or self._has_message_ahead():
            raise _at_work(self.chat)
        self._require_idle(self.branches.path(self.branch))
        incoming = await self.branches.incoming(self.agent, self.branch)
        if not incoming:
            text = f"A merge in {quoted(self.branch.name)} has not been finished."
            return Reply(text, [self._button("Have the agent finish it", "resolve")])
        if verb not in ("now", "close"):
            return self._preview(incoming)
        if mark != _mark(incoming):
            return self._preview(incoming, "The branch has changed since you looked.")
        if verb == "close":
            return await asyncio.shield(self._put_aside(incoming))
        if incoming.conflicts:
            return self._preview(incoming)
        self._require_idle(self.branches.origin(self.branch))
        return await asyncio.shield(self._bring_in(incoming))

    def _has_message_ahead(self) -> bool:
        """One that came after the command waits for it."""
        return any(each.message.stored_at <= self.call.message.stored_at for each in self.chat.waiting)

    def _require_idle(self, folder: Path) -> None:
        for chat in self.hub.chats.values():
            plan = chat.turn.plan if chat.turn else None
            if plan and plan.agent.directory.resolve() in (folder, folder / self.branch.prefix):
                raise _at_work(self.hub.root_of(chat))

    def _button(self, label: str, words: str) -> Button:
        return Button(label, f"/merge {self.chat.id} {words}".strip())

    def _preview(self, incoming: Incoming, opening: str = "") -> Reply:
        name = quoted(self.branch.name)
        into = quoted(self.branch.into)
        ignored = ", ".join(_first([quoted(path) for path in incoming.ignored]))
        lost = f"Git ignores these, so they go with the worktree: {ignored}." if ignored else ""
        put_aside = self._button("Close without merging", f"close {_mark(incoming)}")
        if incoming.conflicts:
            text = f"{name} conflicts with {into}, so nothing was changed. The conflicts are in:"
            listing = _listed([quoted(path) for path in incoming.conflicts])
            resolve = self._button("Have the agent resolve it", "resolve")
            return Reply(paragraphs(opening, text, listing, lost), [resolve, put_aside])
        if not (incoming.commits or incoming.uncommitted):
            remove = self._button("Remove the worktree", f"now {_mark(incoming)}")
            return Reply(paragraphs(opening, f"{name} has nothing that {into} lacks.", lost), [remove])
        lines = [opening, f"Merging {name} into {into} changes {summary(incoming.files)}:"]
        lines.append(_listed([f"{quoted(file.path)} {_lines(file)}" for file in incoming.files]))
        if incoming.commits:
            lines.append(f"It has {counted(len(incoming.commits), 'commit')}:")
            lines.append(_listed([quoted(subject) for subject in reversed(incoming.commits)]))
        if incoming.uncommitted:
            lines.append(f"Merge also commits the {counted(incoming.uncommitted, 'file')} not committed yet.")
        buttons = [self._button("Merge", f"now {_mark(incoming)}"), put_aside]
        if self.call.chat.id == self.chat.id and self.hub.commands.immediate("diff"):
            buttons.insert(1, Button("Diff", "/diff all"))
        return Reply(paragraphs(*lines, lost), buttons)

    async def have_resolved(self) -> Reply:
        text = RESOLVE.format(name=self.branch.name, into=self.branch.into)
        key = follow_up_key(self.call.message.id)
        reply = await switching.switch(self.hub, self.call, self.chat.id, "The agent is resolving it.")
        await self.chat.submit(Message(text, key=key, reply_to=self.call.message.reply_to, extra={RESOLVING: True}))
        return reply

    async def _bring_in(self, incoming: Incoming) -> Reply:
        try:
            async with self._undoable():
                await self.branches.merge(self.agent, self.branch, incoming)
        except ClawError as error:
            text = f"Nothing was merged, and the work stays on {quoted(self.branch.name)}.\n{fenced(str(error))}"
            return Reply(text, [self._button("Try again", "")])
        done = f"Merged {quoted(self.branch.name)} into {quoted(self.branch.into)}: {summary(incoming.files)}."
        return await self._close(done if incoming.files else "", incoming.tip)

    def _undoable(self) -> AbstractAsyncContextManager[None]:
        """The merge counts as a turn of the project's chat, if that is still there."""
        project = self.hub.chats.get(self.branch.project)
        with suppress(ClawError):  # the feature that undoes is not running
            if project:
                return self.hub.get(Undo).covering(project)
        return nullcontext()

    async def _put_aside(self, incoming: Incoming) -> Reply:
        await self.branches.commit(self.agent, self.branch, incoming)
        return await self._close(f"The work stays on the branch {quoted(self.branch.name)}, which /branch opens again.")

    async def _close(self, done: str, merged_tip: str = "") -> Reply:
        """The chat keeps its history and its jobs, and from now on works where its project does."""
        workspace = self.hub.workspace
        origin = self.branches.origin(self.branch) / self.branch.prefix
        try:
            self._require_idle(self.branches.path(self.branch))
            await self.hub.sessions.release(self.chat.id)
            await self.branches.close(self.agent, self.branch, merged_tip)
        except ClawError as error:
            kept = f"The worktree {state.shown(self.branches.path(self.branch))} is kept.\n{fenced(str(error))}"
            return Reply(paragraphs(done, kept), [self._button("Try again", "")])
        closed = {"branch": None, "directory": workspace.portable(origin)}
        await asyncio.to_thread(chats.update, workspace, self.chat.id, closed)
        text = f"{done} The worktree is removed.".strip()
        project = self.branch.project
        if workspace.chat(project).is_dir() and await switching.lead_back(self.hub, self.call, self.chat.id, project):
            return Reply(f"{text} Work goes on in the chat `{project}`.", opens_chat=project)
        return Reply(f"{text} The chat `{self.chat.id}` now works in {state.shown(origin)}.")


async def offer_after_resolving(chat: Chat, plan: Plan, result: Result) -> Result:
    turn = chat.turn
    if not (turn and any(RESOLVING in message.extra for message in turn.messages)):
        return result
    return replace(result, buttons=(*result.buttons, Button("Merge…", f"/merge {chat.id}")))


def _at_work(chat: Chat) -> ClawError:
    return ClawError(f"The agent is still at work in `{chat.id}`. Merge once it is done.")


def _mark(incoming: Incoming) -> str:
    """It differs if a press would merge or remove anything that the owner was not shown."""
    return hashlib.sha256(repr((incoming.tree, incoming.commits, incoming.ignored)).encode()).hexdigest()[:12]


def _lines(file: FileDiff) -> str:
    return "binary" if file.is_binary else line_counts(file.added, file.removed)


def _first(items: Sequence[str]) -> list[str]:
    rest = [f"and {len(items) - LISTED:,} more"] if len(items) > LISTED else []
    return [*items[:LISTED], *rest]


def _listed(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in _first(items))
