"""Knows every sub-agent, whose it is, and whether its parent is still owed a result."""

import asyncio
import logging
import re
import secrets
from collections.abc import Iterator

from hub.api import Chat, ClawError, Hub, Json, NotFound, Notice, Phase, parse, read_json
from hub.features.subagents.state import FILE, SavedState, Subagent

log = logging.getLogger(__name__)
KEPT = 100  # finished sub-agents in one chat's tree


def new_id() -> str:
    return f"sub-{secrets.token_hex(4)}"


def _half_made(chat: Chat) -> bool:
    """Whether it is what a crash left of a sub-agent that had not been given its task."""
    return not chat.log.end and (bool(chat.settings.parent) or not any(chat.folder.glob("[!.]*")))


class Tree:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.all: dict[str, Subagent] = {}
        self.open: set[Subagent] = set()  # given work, and not yet reported on
        self._children: dict[str, list[Subagent]] = {}

    def load(self) -> None:
        found = []
        for chat in [chat for chat in self.hub.chats.values() if re.fullmatch("sub-[0-9a-f]{8}", chat.id)]:
            try:
                if _half_made(chat):
                    self.hub.supervisor.spawn(self.hub.delete_chat(chat.id))
                elif parent := chat.settings.parent:
                    state = parse(SavedState, read_json(chat.folder / FILE), chat.folder / FILE)
                    found.append(Subagent(chat, self.hub.chat(parent), state))
            except ClawError as error:
                log.warning("%s", error)
        for sub in sorted(found, key=lambda sub: sub.state.created):
            self.add(sub)
            if sub.chat.pending or sub.chat.log.end > sub.state.report.end:
                self.open.add(sub)

    def add(self, sub: Subagent) -> None:
        self.all[sub.id] = sub
        self._children.setdefault(sub.parent.id, []).append(sub)

    def children(self, chat: Chat) -> list[Subagent]:
        return list(self._children.get(chat.id, ()))

    def below(self, chat: Chat) -> Iterator[Subagent]:
        for child in self.children(chat):
            yield child
            yield from self.below(child.chat)

    def above(self, chat: Chat) -> list[Chat]:
        """The chat and its ancestors, ending with the one that the owner sees."""
        sub = self.all.get(chat.id)
        return [chat, *self.above(sub.parent)] if sub else [chat]

    def root(self, chat: Chat) -> Chat:
        return self.above(chat)[-1]

    def tell_owner(self, chat: Chat, notice: Notice) -> None:
        self.hub.supervisor.spawn(self.root(chat).notify_or_wait(notice))

    def child(self, parent: Chat, sub_id: str) -> Subagent:
        """Another chat's sub-agent is as unknown as one that never was."""
        sub = self.all.get(sub_id)
        if not sub or sub.parent is not parent:
            raise NotFound(f'You have no sub-agent "{sub_id}". `clawmini-lite subagents list` shows yours.')
        return sub

    def at_work(self, sub: Subagent) -> bool:
        """One that still expects a result from its own sub-agent has not said its last word."""
        return bool(sub.chat.pending) or not self.open.isdisjoint(self.children(sub.chat))

    def status(self, sub: Subagent) -> str:
        if sub not in self.open:
            return sub.state.report.status
        if any(each.parked_until for each in sub.chat.pending):
            return "waiting for quota"
        phase = sub.chat.turn.phase if sub.chat.turn else Phase.RUNNING
        return {Phase.ASKING: "waiting for the owner", Phase.QUEUED: "queued"}.get(phase, "running")

    def describe(self, sub: Subagent) -> Json:
        about = {"id": sub.id, "agent": sub.state.agent, "status": self.status(sub), "task": sub.state.task}
        return about | ({"note": sub.state.report.note} if sub.state.report.note and sub not in self.open else {})

    async def stop(self, subs: list[Subagent]) -> None:
        """Stopping a chat stops its own sub-agents in turn. All are marked first, so that none wakes another."""
        for sub in subs:
            for each in (sub, *self.below(sub.chat)):
                each.stopped = each in self.open
        await asyncio.gather(*(self._stop(sub) for sub in subs if sub in self.open))

    async def _stop(self, sub: Subagent) -> None:
        async with sub.lock:  # what it is being given just now is stopped too
            await sub.chat.stop()

    async def delete(self, sub: Subagent) -> None:
        if not self._remove(sub.id):  # first, so that it is given no more work
            return
        if sub.chat.folder.is_dir():
            await self.hub.delete_chat(sub.id)

    async def forget(self, chat_id: str) -> None:
        """A chat was deleted, and its sub-agents go with it."""
        self._remove(chat_id)
        for child in list(self._children.get(chat_id, ())):
            async with child.lock:  # it may be tidying its worktree
                await self.delete(child)
        self._children.pop(chat_id, None)

    def _remove(self, sub_id: str) -> bool:
        sub = self.all.pop(sub_id, None)
        if sub:
            self.open.discard(sub)
            self._children[sub.parent.id].remove(sub)
            self.hub.changed.fire()
        return sub is not None

    async def prune(self, root: Chat) -> None:
        while sum(sub not in self.open for sub in self.below(root)) > KEPT:
            oldest = next((sub for sub in self.children(root) if sub not in self.open), None)
            if not oldest:
                return
            await self.delete(oldest)
