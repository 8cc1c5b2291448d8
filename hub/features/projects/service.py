"""Joins `/project`, `/sessions`, `/branch` and `/merge` to the hub."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from hub.api import Chat, Command, Draft, Hub, Stage, chats
from hub.api.projects import WORKTREES
from hub.features.projects import branching, making, merging, opening, sessions, sharing, state
from hub.features.projects.listings import listings

GROUP = "Projects"


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    clones = making.Clones(hub)
    branch_chats = branching.BranchChats(hub)
    branch = branch_chats.command
    merge = partial(merging.merge, hub, branch_chats)
    hooks = hub.hooks
    with (
        hub.commands.using(
            Command("project", "Open, create or clone a project", partial(opening.project, hub, clones), switches=True),
            Command("sessions", "Continue a session, also a terminal's", partial(sessions.command, hub), group=GROUP),
            Command("branch", "Work on a branch, in a chat of its own", branch, group=GROUP, switches=True),
            Command("merge", "Bring a branch's work back", merge, group=GROUP, switches=True),
        ),
        hooks.adjust.using(_where_it_joined),
        hooks.prepare.using(branch_chats.before_turn, partial(sharing.before_turn, hub), order=Stage.ADMIT),
        hooks.settled.using(partial(sharing.after_turn, hub)),
        hooks.finishing.using(merging.offer_after_resolving),
        hooks.listings.using(*listings(hub), order=1),
        hooks.stopping.using(clones.stop),
        hooks.status.using(partial(state.status, hub), order=-1),
    ):
        if (hub.workspace.root / WORKTREES).is_dir():
            hub.supervisor.spawn(branch_chats.mend())
        try:
            yield
        finally:
            await clones.close()


def _where_it_joined(chat: Chat, draft: Draft) -> Draft:
    """In a chat that has no folder, an agent that /agent brought in works where the conversation was going on."""
    joined = chats.joined(chat.workspace, chat.id, draft.agent_id)
    if not (joined and joined.directory) or chat.settings.directory:
        return draft
    return replace(draft, overrides={"directory": joined.directory} | draft.overrides)
