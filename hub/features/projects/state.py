"""A folder and its repository, in words."""

import os
from pathlib import Path

from hub.api import Agent, Chat, ClawError, Git, Hub, counted, quoted
from hub.api.projects import Repository
from hub.features.projects.folders import short

SECONDS = 5
LONGEST_PATH = 300


def shown(folder: Path) -> str:
    return quoted(short(folder), LONGEST_PATH)


def is_in_repository(folder: Path) -> bool:
    return folder.is_dir() and any(os.path.exists(each / ".git") for each in (folder, *folder.parents))


async def uncommitted(repository: Repository) -> int:
    return len(await repository.status("--", ".", ":!.clawmini"))


async def _branch_line(hub: Hub, agent: Agent) -> str:
    """Empty if the agent's folder is in no repository."""
    if not is_in_repository(agent.directory):
        return ""
    try:
        repository = await Repository.at(Git(hub.workspace, hub.launcher), agent, agent.directory, SECONDS)
        branch = await repository.branch()
        changes = await uncommitted(repository)
    except ClawError as error:
        return f"Branch: unknown. {' '.join(str(error).split())}"
    state = f"{counted(changes, 'change')} not committed" if changes else "clean"
    return f"Branch: {quoted(branch) if branch else 'none'}, {state}"


async def status(hub: Hub, chat: Chat) -> str:
    try:
        agent = chat.plan().agent
    except ClawError:  # /status has said so already
        return ""
    missing = "" if agent.directory.is_dir() else ", which is not there"
    return f"Folder: {shown(agent.directory)}{missing}\n{await _branch_line(hub, agent)}"
