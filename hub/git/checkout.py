"""The owner's checkout around a folder: where its branch stands, and moving that back and forth."""

import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from hub.git.running import Git, GitFailed, joined, plumbing, separated
from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.workspace.agents import Agent
from hub.workspace.files import stamp

_USUAL_BASES = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")


@dataclass(frozen=True)
class Location:
    top: Path  # of the working tree
    own: Path  # the git folder
    common: Path  # the one that all its worktrees share


@dataclass(frozen=True)
class Head:
    repository: str = ""  # the way from the folder to the top of its working tree; empty if there is none
    branch: str = ""  # the ref's whole name; empty if HEAD is detached
    commit: str = ""  # empty before the first


def small_text(path: Path) -> str:
    """Of a file that an agent may have replaced with a pipe. Empty if it can't be read."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            with path.open(errors="surrogateescape") as file:
                return file.read(1 << 20)
    return ""


def locate(folder: Path) -> Location | None:
    for top in (folder, *folder.parents):
        own = top / ".git"
        if own.is_file():
            own = top / small_text(own).removeprefix("gitdir:").strip()
        if (own / "HEAD").is_file():
            return Location(top, own, own / small_text(own / "commondir").strip())
    return None


class Checkout:
    def __init__(self, launcher: Launcher, folder: Path) -> None:
        self._launcher = launcher
        self._folder = folder
        self._head = Head()
        self._head_stamps: object = None

    async def _ask(self, *args: str) -> str:
        """Empty if git has no answer."""
        try:
            return (await plumbing(self._launcher, self._folder, *args)).removesuffix("\n")
        except GitFailed:
            return ""

    async def head(self) -> Head:
        """Git is asked only if a file that holds the answer has changed."""
        found = locate(self._folder)
        if not found:
            return Head()
        named = small_text(found.own / "HEAD").removeprefix("ref:").strip()
        shared = (named.replace("\0", ""), "packed-refs", "reftable/tables.list")
        stamps = [found, named, *(stamp(found.common / name) for name in shared)]
        if stamps != self._head_stamps:
            branch = await self._ask("symbolic-ref", "-q", "HEAD")
            self._head = Head(os.path.relpath(found.top, self._folder), branch, await self.resolve("HEAD"))
            self._head_stamps = stamps
        return self._head

    async def resolve(self, name: str) -> str:
        return await self._ask("rev-parse", "-q", "--verify", "--end-of-options", name)

    async def tree_of(self, commit: str) -> str:
        """What the commit has in this folder. Empty if nothing."""
        return await self.resolve(f"{commit}:./") if commit else ""

    async def tracked_but_ignored(self) -> list[str]:
        return separated(await self._ask("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))

    async def personal_ignore_file(self) -> Path:
        named = await self._ask("config", "--global", "--includes", "--path", "core.excludesFile")
        return Path(named or Path.home() / ".config/git/ignore")

    async def count_commits(self, old: str, new: str, unpushed: bool = False) -> int:
        """Those that `new` has and `old` lacks."""
        known = [old] if old else []
        if unpushed:
            known.append("--remotes")
        return int(await self._ask("rev-list", "--count", new, "--not", *known, "--") or 0)

    async def common_ancestor(self, name: str) -> str:
        return await self._ask("merge-base", "--end-of-options", "HEAD", name)

    async def base(self) -> str:
        """Where the branch left the main one or, on that, its upstream. Empty if there is no such place."""
        branch = (await self.head()).branch
        is_main = branch in _USUAL_BASES
        for name in ("@{upstream}",) if is_main else _USUAL_BASES:
            if commit := await self.common_ancestor(name):
                return commit
        return ""

    async def move(self, git: Git, agent: Agent, old: Head, new: Head, keep_as: str) -> None:
        """Move the branch, and the index entries of the files that differ. It is harmless to do this twice."""
        agent = replace(agent.overlaid({"access": "full"}), directory=self._folder)
        options = await self._without_filters()

        async def change(*args: str, stdin: bytes | None = None) -> None:
            ran = await git.run(agent, *options, *args, seconds=60, stdin=stdin)
            if ran.exit_code:
                raise GitFailed(f"`git {args[0]}` failed: {ran.stderr.tail.strip()}")

        if old.commit:
            await change("update-ref", keep_as, old.commit)
        if await self.head() != new:
            target = ("HEAD", new.commit) if new.commit else ("-d", "HEAD")
            await change("update-ref", "-m", "clawmini: undo or redo", *target, old.commit)
        if entries := await self._index_entries(old.commit, new.commit):
            await change("update-index", "-z", "--index-info", stdin=joined(entries))

    async def _index_entries(self, old: str, new: str) -> list[str]:
        empty = await self._ask("hash-object", "-t", "tree", "--no-filters", "/dev/null")
        fields = separated(await self._ask("diff-tree", "-r", "-z", "--no-renames", old or empty, new or empty))
        entries = []
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, blob, _ = about.split()
            entries.append(f"{mode} {blob}\t{path}")
        return entries

    async def _without_filters(self) -> list[str]:
        """Whenever git writes an index, it may pass a recently changed file through its filter."""
        keys = separated(await self._ask("config", "-z", "--name-only", "--get-regexp", r"^filter\."))
        if any("=" in key for key in keys):
            raise ClawError("The repository has a filter that can't be switched off.")
        return [word for key in keys for word in ("-c", f"{key}=")]
