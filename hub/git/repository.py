"""Makes a repository, and works in one without running any program that its own config names."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from hub.git.diffs import printable
from hub.git.running import Git, GitFailed, plumbing, separated
from hub.processes.launcher import Finished, Launcher
from hub.runtime.errors import ClawError
from hub.runtime.timing import time_limit
from hub.workspace.agents import Agent

GIT_SECONDS = 300
CLONE_MINUTES = 60
_PROGRAMS = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$"
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",  # not `ext`, whose address is a command
}


@dataclass(frozen=True)
class Repository:
    """One working tree, in which git runs within an agent's limits."""

    git: Git
    agent: Agent
    seconds: int = GIT_SECONDS
    options: tuple[str, ...] = ()

    @classmethod
    async def at(cls, git: Git, agent: Agent, directory: Path, seconds: int = GIT_SECONDS) -> Self:
        # Even for a read-only agent, git has to write: whoever asked for this has full access.
        plain = cls(git, replace(agent.overlaid({"access": "full"}), directory=directory), seconds)
        listed = await plain.attempt("config", "--show-scope", "--name-only", "-z", "--get-regexp", _PROGRAMS)
        words = listed.stdout.text.split("\0")
        own = [key for scope, key in zip(words[::2], words[1::2], strict=False) if scope in ("local", "worktree")]
        return replace(plain, options=tuple(option for key in own for option in _disabling(key)))

    async def attempt(self, *args: str, writable: Sequence[Path] = ()) -> Finished:
        return await self.git.run(self.agent, *self.options, *args, seconds=self.seconds, writable=writable)

    async def run(self, *args: str, writable: Sequence[Path] = ()) -> str:
        ran = await self.attempt(*args, writable=writable)
        if ran.exit_code:
            reason = ran.stderr.tail.strip()
            if "filter" in reason:
                reason += " The hub runs no filter that a repository's own config names."
            raise ClawError(f"`git {args[0]}` failed: {reason}")
        return ran.stdout.text.rstrip("\n")

    async def read(self, *args: str) -> str:
        """For a command that only reads refs and objects. It starts no program, and so is spared a sandbox's cost."""
        directory = self.agent.directory
        async with time_limit(self.seconds, f"git took more than {self.seconds} seconds in {directory}."):
            return printable(await plumbing(self.git.launcher, directory, *args)).rstrip("\n")

    async def commit_of(self, name: str) -> str:
        """Empty if there is none."""
        try:
            return await self.read("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
        except GitFailed:
            return ""

    async def branch(self) -> str:
        """Empty if none is checked out."""
        return await self.read("branch", "--show-current")

    async def status(self, *options: str) -> list[str]:
        """Each entry is two letters, a space and a path."""
        usual = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty")
        return separated(await self.run("status", *usual, *options))

    async def changed_since(self, commit: str) -> set[str]:
        """The tracked files that git does not know to be as they are in the commit. It writes no index."""
        options = ("--name-only", "-z", "--relative", "--no-renames", "--ignore-submodules=all")
        ran = await self.attempt("diff-index", *options, commit, "--")
        if ran.exit_code:
            raise ClawError(f"`git diff-index` failed: {ran.stderr.tail.strip()}")
        return set(separated(os.fsdecode(bytes(ran.stdout.head))))  # a name need not be UTF-8


def _disabling(key: str) -> list[str]:
    """Git then reports a conflict, or refuses a file whose filter is `required`, as one that encrypts is."""
    if "=" in key:
        raise ClawError(f"The repository's config has the key {key!r}, which the hub can't turn off.")
    if key.startswith("merge."):
        return ["-c", f"{key}=false"]
    return ["-c", f"{key}="]


async def create(launcher: Launcher, folder: Path) -> None:
    """Make an existing folder a repository."""
    await _as_owner(launcher, folder, "init", "--quiet")


async def clone(launcher: Launcher, url: str, folder: Path) -> None:
    """With the owner's own keys and credential helpers, so outside any sandbox."""
    async with time_limit(CLONE_MINUTES * 60, f"It took more than {CLONE_MINUTES} minutes."):
        await _as_owner(launcher, folder.parent, "clone", "--quiet", "--", url, str(folder))


async def _as_owner(launcher: Launcher, cwd: Path, *args: str) -> None:
    ran = await launcher.run(["git", "-c", "core.hooksPath=/dev/null", *args], cwd, _UNATTENDED)
    if ran.exit_code:
        raise ClawError(f"`git {args[0]}` failed: {re.sub(r'(?m)^fatal: ', '', ran.stderr.tail.strip())}")
