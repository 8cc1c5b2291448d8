"""A chat's project, branches and sessions, for a screen."""

import asyncio
from functools import partial

from hub.api import Chat, Hub, quoted
from hub.api.listings import Action, Argument, Contents, Form, Listing, Row
from hub.features.projects import folders, sessions, state
from hub.features.projects.branching import branches_of

_PROJECT_FORMS = (
    Form("Open a folder", "/project", [Argument("Name or path")]),
    Form("Create a project", "/project new", [Argument("Project name", is_one_word=True)]),
    Form("Clone a repository", "/project clone", [Argument("URL", is_one_word=True)]),
)
_BRANCH_FORM = Form("Make a branch", "/branch", [Argument("Branch name", is_one_word=True)])


def listings(hub: Hub) -> list[Listing]:
    return [
        Listing("projects", "Projects", partial(_projects, hub), _PROJECT_FORMS),
        Listing("branches", "Branches", _branches, [_BRANCH_FORM]),
        Listing("sessions", "Sessions", _sessions),
    ]


async def _projects(hub: Hub, chat: Chat) -> Contents:
    here = chat.plan().agent.directory.resolve()
    rows = [
        Row(folder.name, state.shown(folder), actions=[Action("Open", f"/project {folder}")])
        for folder in await asyncio.to_thread(folders.candidates, hub.workspace)
        if folder != here
    ]
    return Contents(await state.status(hub, chat), rows)


async def _branches(chat: Chat) -> Contents:
    own = folders.place_of(chat.workspace, chat.id).branch
    branches = {chat.id: own} if own else {}
    branches |= await asyncio.to_thread(branches_of, chat.workspace, chat.id)
    rows = [
        Row(
            branch.name,
            f"Merges into {quoted(branch.into)}",
            "this chat" if chat_id == chat.id else "",
            [Action("Changes", "/diff all", chat_id=chat_id), Action("Merge…", f"/merge {chat_id}")],
            chat_id,
        )
        for chat_id, branch in branches.items()
    ]
    return Contents("" if rows else "None. A branch gets a chat and a copy of this folder of its own.", rows)


async def _sessions(chat: Chat) -> Contents:
    plan = chat.plan()
    rows = []
    for entry in await asyncio.to_thread(sessions.entries_of, chat, plan.agent):
        where = f"{entry.terminal} in a terminal" if entry.terminal else f"with `{entry.agent_id}`"
        text = f"{sessions.age(entry.updated_at)}, {where}"
        if (entry.agent_id, entry.name) == (plan.agent.id, plan.session_id):
            rows.append(Row(entry.title, text, "current"))
        else:
            resume = Action("Continue", f"/sessions {entry.agent_id} {entry.name}")
            rows.append(Row(entry.title, text, actions=[resume]))
    return Contents("" if rows else "There is no session in this folder yet.", rows)
