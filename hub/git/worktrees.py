"""A git worktree for an agent: made before its turn, and removed afterwards unless it holds work."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

from hub.git.running import Git
from hub.runtime.errors import ClawError
from hub.sandbox.protected import SETTINGS
from hub.workspace.agents import Agent
from hub.workspace.files import storing, write_bytes

FOLDER = ".worktrees"  # not in `.clawmini`, which agents' file tools may not touch
GIT_SECONDS = 300


@dataclass(frozen=True)
class Worktree:
    origin: Path  # the directory that it is a copy of
    prefix: str  # where that lies in its repository
    base: str  # the commit it starts from


class Worktrees:
    def __init__(self, git: Git) -> None:
        self._runner = git
        self._folder = git.workspace.root / FOLDER
        self._lock = asyncio.Lock()  # git can't add and remove worktrees side by side

    async def plan(self, agent: Agent, origin: Path) -> Worktree:
        try:
            found = await self._git(agent, origin, "rev-parse", "HEAD", "--show-prefix")
        except ClawError as error:
            raise ClawError(f"A worktree needs {origin} to be in a git repository with a commit. {error}") from error
        base, _, prefix = found.partition("\n")
        return Worktree(origin=origin, prefix=prefix, base=base)

    async def enter(self, agent: Agent, name: str, plan: Worktree) -> Path:
        """The directory to work in. It is made again if it was removed after an earlier turn."""
        path = self._folder / name
        async with self._lock:
            if not _unlinked(path).is_dir():
                await asyncio.to_thread(write_bytes, _unlinked(self._folder / ".gitignore"), b"*\n")
                taken = await self._git(agent, plan.origin, "branch", "--list", branch_of(name))
                where = [str(path), branch_of(name)] if taken else ["-b", branch_of(name), str(path), plan.base]
                await self._git(agent, plan.origin, "worktree", "add", "--force", *where, managing=True)
        with storing(path):
            _unlinked(path / plan.prefix).mkdir(parents=True, exist_ok=True)
        return path / plan.prefix

    async def leave(self, agent: Agent, name: str, plan: Worktree) -> str:
        """Remove it if it is unchanged. Otherwise, or if git can't tell, keep it and say where it is."""
        path = self._folder / name
        kept = f"Its work is in the worktree {path}, on the branch {branch_of(name)}."
        async with self._lock:
            if not path.is_dir():
                return ""
            try:
                heads = await self._git(agent, _unlinked(path), "rev-parse", "HEAD", f"refs/heads/{branch_of(name)}")
                if set(heads.split()) != {plan.base} or await self._has_changes(agent, path):
                    return kept
                await self._git(agent, plan.origin, "worktree", "remove", "--force", str(path), managing=True)
                await self._git(agent, plan.origin, "update-ref", "-d", f"refs/heads/{branch_of(name)}", plan.base)
            except ClawError as error:
                return f"{kept} {error}" if path.is_dir() else str(error)
        return ""

    async def _has_changes(self, agent: Agent, path: Path) -> bool:
        """A new worktree has no ignored file, so one there now may be the result, or else is a placeholder."""
        status = await self._git(agent, path, "status", "--porcelain", "-z", "--ignored", "--untracked-files=normal")
        placeholders = SETTINGS | {".clawmini"} if agent.settings.sandbox else frozenset()
        entries = filter(None, status.split("\0"))
        return not all(entry.startswith("!! ") and Path(entry[3:]).name in placeholders for entry in entries)

    async def _git(self, agent: Agent, directory: Path, *args: str, managing: bool = False) -> str:
        # Even for a read-only sub-agent, git has to write: the parent, which asked for this, has full access.
        agent = replace(agent.overlaid({"access": "full"}), directory=directory)
        ran = await self._runner.run(agent, *args, seconds=GIT_SECONDS, writable=[self._folder] if managing else [])
        if ran.exit_code:
            raise ClawError(f"`git {args[0]}` failed: {ran.stderr.tail.strip()}")
        return ran.stdout.text.rstrip("\n")


def branch_of(name: str) -> str:
    return f"clawmini/{name}"


def _unlinked(path: Path) -> Path:
    """An agent may be able to write here, and a link would lead a sub-agent to where its parent can't write."""
    if path.resolve() != path:
        raise ClawError(f"{path} is behind a symbolic link, so it was not used for a worktree.")
    return path
