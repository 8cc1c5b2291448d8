"""The workspace's worktrees. A sub-agent's is made before its turn, and removed afterwards unless it holds work."""

import asyncio
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from hub.git.checkout import locate, small_text
from hub.git.repository import Repository
from hub.git.running import Git
from hub.runtime.errors import ClawError
from hub.workspace.agents import Agent
from hub.workspace.files import storing, write_bytes

FOLDER = ".worktrees"  # not in `.clawmini`, which agents' file tools may not touch
_changing = asyncio.Lock()  # git can't add and remove worktrees side by side


@dataclass(frozen=True)
class Worktree:
    origin: Path  # the directory that it is a copy of
    prefix: str  # where that lies in its repository
    base: str  # the commit it starts from


class Worktrees:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._folder = git.workspace.root / FOLDER

    def path(self, name: str) -> Path:
        return _without_links(self._folder / name)

    def directory(self, name: str, prefix: str) -> Path:
        """The directory to work in. Git makes none that holds no file of the repository's."""
        directory = _without_links(self.path(name) / prefix)
        with storing(directory):
            directory.mkdir(parents=True, exist_ok=True)
        return directory

    async def plan(self, agent: Agent, origin: Path) -> Worktree:
        try:
            found = await (await Repository.at(self._git, agent, origin)).run("rev-parse", "HEAD", "--show-prefix")
        except ClawError as error:
            raise ClawError(f"A worktree needs {origin} to be in a git repository with a commit. {error}") from error
        base, _, prefix = found.partition("\n")
        return Worktree(origin=origin, prefix=prefix, base=base)

    async def add(self, agent: Agent, origin: Path, name: str, branch: str, base: str) -> None:
        """Unless it is there. A branch that exists is checked out as it is."""
        path = self.path(name)
        if _is_linked(path) and not _is_half_made(path):
            return
        async with _changing:
            if path.is_dir() and not _is_linked(path):
                await asyncio.to_thread(_link_again, origin, path)
            if path.is_dir() and not _is_half_made(path):
                return
            await asyncio.to_thread(write_bytes, _without_links(self._folder / ".gitignore"), b"*\n")
            repository = await Repository.at(self._git, agent, origin)
            with storing(path):
                if path.is_dir():
                    await asyncio.to_thread(shutil.rmtree, path)
            await asyncio.to_thread(write_bytes, _mark_of_making(path), b"")
            listed = await repository.run("worktree", "list", "--porcelain")
            was_deleted = f"worktree {path}" in listed.splitlines()
            options = ["--force", "--force"] if was_deleted else []  # git leaves one that was cut off locked
            if await repository.commit_of(f"refs/heads/{branch}"):
                options += ["--", str(path), branch]
            else:
                options += ["-b", branch, "--", str(path), base]
            await repository.run("worktree", "add", *options, writable=[self._folder])
            with storing(path):
                _mark_of_making(path).unlink(missing_ok=True)

    async def remove(self, agent: Agent, origin: Path, name: str, branch: str, delete_at: str) -> None:
        """Git refuses if it has changes, or a repository inside. The branch is deleted if it is at `delete_at`."""
        async with _changing:
            repository = await Repository.at(self._git, agent, origin)
            await repository.run("worktree", "remove", str(self.path(name)), writable=[self._folder])
            if delete_at:
                await repository.run("update-ref", "-d", f"refs/heads/{branch}", delete_at)

    async def enter(self, agent: Agent, name: str, plan: Worktree) -> Path:
        """A sub-agent's directory. It is made again if it was removed after an earlier turn."""
        await self.add(agent, plan.origin, name, branch_of(name), plan.base)
        return self.directory(name, plan.prefix)

    async def leave(self, agent: Agent, name: str, plan: Worktree) -> str:
        """Remove a sub-agent's if it is unchanged. Otherwise, or if git can't tell, keep it and say where it is."""
        path = self._folder / name
        kept = f"Its work is in the worktree {path}, on the branch {branch_of(name)}."
        if not path.is_dir():
            return ""
        try:
            work = await Repository.at(self._git, agent, self.path(name))
            heads = await work.run("rev-parse", "HEAD", f"refs/heads/{branch_of(name)}")
            # A new worktree has no ignored file, so one there now may be the result.
            if set(heads.split()) != {plan.base} or await work.status() or await ignored_files(work):
                return kept
            await self.remove(agent, plan.origin, name, branch_of(name), plan.base)
        except ClawError as error:
            return f"{kept} {error}" if path.is_dir() else str(error)
        return ""


async def ignored_files(work: Repository) -> list[str]:
    return [entry[3:] for entry in await work.status("--ignored") if entry.startswith("!! ")]


def branch_of(name: str) -> str:
    return f"clawmini/{name}"


def _is_linked(path: Path) -> bool:
    """Whether the worktree and its repository can find each other."""
    found = locate(path)
    return found is not None and found.top == path and (found.own / small_text(found.own / "gitdir").strip()).exists()


def _link_again(origin: Path, path: Path) -> None:
    """After the workspace has moved. `git worktree repair` can't do it: the sandbox keeps these files read-only."""
    found = locate(origin)
    if not found:
        return
    for link in found.common.resolve().glob("worktrees/*/gitdir"):
        old = Path(small_text(link).strip())
        if old.parts[-3:] == (FOLDER, path.name, ".git") and not old.exists():
            write_bytes(_without_links(path / ".git"), os.fsencode(f"gitdir: {link.parent}\n"))
            write_bytes(_without_links(link), os.fsencode(f"{path}/.git\n"))
            return


def _mark_of_making(path: Path) -> Path:
    """It is there until git has finished. What git itself leaves depends on which of its processes died first."""
    return _without_links(path.with_name(f".{path.name}.making"))


def _is_half_made(path: Path) -> bool:
    """Git writes a new worktree's index last."""
    found = locate(path)
    has_index = found is not None and found.top == path and (found.own / "index").exists()
    return _mark_of_making(path).exists() and not has_index


def _without_links(path: Path) -> Path:
    """An agent may be able to write here, and a link would lead a sub-agent to where its parent can't write."""
    if path.resolve() != path:
        raise ClawError(f"{path} is behind a symbolic link, so it was not used for a worktree.")
    return path
